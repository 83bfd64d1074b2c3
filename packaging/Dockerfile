# The release's image: like the one from ../Dockerfile, with the small binary that build-release makes.
# The context is a folder that holds that binary: docker build -f packaging/Dockerfile dist/x86_64
FROM scratch
COPY jobinit /jobinit
# A numeric user lets the image start in a pod with runAsNonRoot.
USER 65534:65534
ENTRYPOINT ["/jobinit"]
