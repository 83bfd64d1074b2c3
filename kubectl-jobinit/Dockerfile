# The image that pod-watch.yaml and pod-release.yaml run. Build it in the unpacked release archive:
#   docker build -f share/doc/kubectl-jobinit/Dockerfile -t registry.example.com/kubectl-jobinit:0.1.0 .
FROM scratch
COPY bin/kubectl-jobinit /kubectl-jobinit
# A numeric user lets the image start in a pod with runAsNonRoot.
USER 65534:65534
ENTRYPOINT ["/kubectl-jobinit"]
