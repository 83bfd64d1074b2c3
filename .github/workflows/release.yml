# Publishes a release when a tag such as v0.1.0 is pushed: see packaging/README.md.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

defaults:
  run:
    shell: bash

# A private repository has attestations only with GitHub Enterprise Cloud. There, set the variable ATTEST to true.
env:
  ATTEST: ${{ github.event.repository.visibility == 'public' || vars.ATTEST == 'true' }}

jobs:
  plugin-for-macos:
    runs-on: macos-15
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build for both processors, and run the machine's own
        working-directory: kubectl-jobinit
        run: |
          rustup toolchain install 1.95.0 --profile minimal --target aarch64-apple-darwin,x86_64-apple-darwin
          mkdir ../macos
          for arch in aarch64 x86_64; do
            cargo +1.95.0 build --locked --release --target "$arch-apple-darwin"
            cp "target/$arch-apple-darwin/release/kubectl-jobinit" "../macos/$arch"
          done
          ../macos/aarch64 --version
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: plugin-for-macos
          path: macos
          if-no-files-found: error

  build:
    needs: plugin-for-macos
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    container:
      image: rust:1.95.0-bookworm
      options: --privileged # the checks make PID namespaces
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the checks clone this checkout
          persist-credentials: false
      - name: Check that the tag names this version
        run: |
          # shellcheck source=/dev/null
          source packaging/lib/common.sh
          [[ $GITHUB_REF_NAME == "v$version" ]] || die "the tag is $GITHUB_REF_NAME, but Cargo.toml says $version"
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Install Debian's packages
        run: |
          apt-get update -qq
          apt-get install -qqy --no-install-recommends binutils buildah jq qemu-user-static
      - name: Build and check the release
        run: |
          chown "$(id -u)" . .git # git refuses another user's checkout
          packaging/release-check
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: plugin-for-macos
          path: dist/macos
      - name: Add the plugin's other archives, and its krew manifest
        run: |
          apt-get install -qqy --no-install-recommends gcc-aarch64-linux-gnu libc6-dev-arm64-cross
          packaging/build-plugin aarch64
          qemu-aarch64-static dist/aarch64/kubectl-jobinit --version
          for arch in aarch64 x86_64; do
            packaging/build-plugin "macos-$arch" "dist/macos/$arch"
          done
          packaging/krew-manifest "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >dist/release/jobinit.yaml
          cd dist/release
          sha256sum -- *jobinit* >SHA256SUMS
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: release
          path: dist/release
          if-no-files-found: error

  images:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: read
      id-token: write
      packages: write
    strategy:
      matrix:
        program: [jobinit, kubectl-jobinit]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: release
          path: dist/release
      - name: Push the image
        id: image
        env:
          PROGRAM: ${{ matrix.program }}
          REGISTRY: ghcr.io
          TOKEN: ${{ github.token }}
        run: |
          # buildah and the next step both read Docker's login.
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          name=$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/$PROGRAM
          digest=$(packaging/push-image "$PROGRAM" "docker://$name:${GITHUB_REF_NAME#v}")
          printf 'name=%s\ndigest=%s\n' "$name" "$digest" >>"$GITHUB_OUTPUT"
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        if: env.ATTEST == 'true'
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
          create-storage-record: false

  # Last, so that a release appears only once its images exist.
  publish:
    needs: images
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: release
      - uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        if: env.ATTEST == 'true'
        id: provenance
        with:
          subject-checksums: SHA256SUMS
      - name: Create the release
        env:
          BUNDLE: ${{ steps.provenance.outputs.bundle-path }}
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum --check --strict SHA256SUMS
          [[ -z $BUNDLE ]] || cp "$BUNDLE" provenance.sigstore.json
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
