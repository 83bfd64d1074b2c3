# shellcheck shell=bash disable=SC2034  # the variables are for the scripts that source this file
# Paths, the architecture table and error reporting, shared by the packaging scripts.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
umask 022

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
dist=$checkout/dist
release=$dist/release
cache=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/jobinit")
build_dir=$(realpath -m "${CARGO_TARGET_DIR:-$checkout/target}/packaging")
version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q}' "$checkout/Cargo.toml")

architectures=(x86_64 aarch64 armv7 s390x ppc64le riscv64)

# Sets arch, rust_target, debian_arch, qemu, platform (an image's), page_size (the largest that the
# binary loads with), and the paths archive and deb.
select_architecture() {
    local row
    case $1 in
    x86_64)  row='x86_64-unknown-linux-musl       amd64    x86_64   amd64    4096' ;;
    aarch64) row='aarch64-unknown-linux-musl      arm64    aarch64  arm64    65536' ;;
    armv7)   row='armv7-unknown-linux-musleabihf  armhf    arm      arm/v7   65536' ;;
    s390x)   row='s390x-unknown-linux-musl        s390x    s390x    s390x    4096' ;;
    ppc64le) row='powerpc64le-unknown-linux-musl  ppc64el  ppc64le  ppc64le  65536' ;;
    riscv64) row='riscv64gc-unknown-linux-musl    riscv64  riscv64  riscv64  4096' ;;
    *) die "unknown architecture '$1'; choose from: ${architectures[*]}" ;;
    esac
    arch=$1
    read -r rust_target debian_arch qemu platform page_size <<<"$row"
    archive=$release/jobinit-$version-$arch.tar.gz
    deb=$release/jobinit_${version}_$debian_arch.deb
}

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# need PROGRAM DEBIAN_PACKAGE
need() {
    command -v "$1" >/dev/null || die "$1 is missing; on Debian: apt-get install $2"
}

# Sets scratch to a folder that is removed on exit.
make_scratch() {
    scratch=$(mktemp -d)
    trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT # buildah leaves read-only folders
}
