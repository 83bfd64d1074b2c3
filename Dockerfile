# An image that holds only jobinit, for `COPY --from` and for `--install` in an init container.
ARG RUST_IMAGE=docker.io/library/rust:1.95-alpine

# The compiler runs natively and builds for --platform, so no emulator is needed. Docker's classic
# builder sets neither BUILDPLATFORM nor TARGETARCH.
FROM --platform=${BUILDPLATFORM:-linux} ${RUST_IMAGE} AS build
ARG TARGETARCH
ENV RUSTFLAGS="-C linker=rust-lld -C target-feature=+crt-static"
WORKDIR /source
COPY . .
RUN case "${TARGETARCH:-$(uname -m)}" in \
    amd64 | x86_64) target=x86_64-unknown-linux-musl ;; \
    arm64 | aarch64) target=aarch64-unknown-linux-musl ;; \
    *) echo "This builds for amd64 and arm64. For other platforms, see packaging/README.md." >&2; exit 1 ;; \
    esac \
    && rustup target add "$target" \
    && cargo build --release --locked --target "$target" \
    && cp "target/$target/release/jobinit" /jobinit

FROM scratch
COPY --from=build /jobinit /jobinit
# A numeric user lets the image start in a pod with runAsNonRoot.
USER 65534:65534
ENTRYPOINT ["/jobinit"]
