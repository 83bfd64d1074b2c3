# An image that holds only jobinit, for `COPY --from` and for `--install` in an init container.
# It takes the binary from dist/: run `packaging/build-release ARCH` first.

# --platform sets this, except in Docker's classic builder. buildah 1.28 needs the line, and a
# bare ARG could hide the value that Docker sets.
ARG TARGETARCH=${TARGETARCH}

# These stages turn TARGETARCH into a folder of dist/.
FROM scratch AS amd64
ENV ARCH=x86_64
FROM scratch AS arm64
ENV ARCH=aarch64
FROM scratch AS arm
ENV ARCH=armv7
FROM scratch AS s390x
ENV ARCH=s390x
FROM scratch AS ppc64le
ENV ARCH=ppc64le
FROM scratch AS riscv64
ENV ARCH=riscv64

FROM ${TARGETARCH:-amd64} AS binary
# The file keeps its mode: the classic builder has no --chmod.
COPY dist/${ARCH}/jobinit /jobinit

FROM scratch
COPY --from=binary /jobinit /jobinit
# A numeric user lets the image start in a pod with runAsNonRoot.
USER 65534:65534
ENTRYPOINT ["/jobinit"]
