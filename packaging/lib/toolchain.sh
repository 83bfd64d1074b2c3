# shellcheck shell=bash disable=SC2154  # common.sh sets the variables
# Finds or downloads the compiler and musl. Nothing is installed outside the cache.

# Building the standard library takes unstable flags, which hold for one compiler version.
rust_version=1.95.0
# The first Debian release with musl for all six architectures.
debian_suite=trixie

# cached NAME FILL: prints the cache folder NAME, after `FILL FOLDER` has succeeded once.
cached() {
    local folder=$cache/$1
    need flock util-linux
    mkdir -p "$cache"
    (
        flock 9
        if [[ ! -e $folder/.complete ]]; then
            say "preparing $1 in $cache"
            rm -rf "$folder"
            "$2" "$folder"
            touch "$folder/.complete"
        fi
    ) 9>"$folder.lock" >&2
    echo "$folder"
}

# Prints the root of a Rust installation that has the standard library's source.
rust_root() {
    local toolchain root
    for toolchain in "$rust_version" "${RUSTUP_TOOLCHAIN:-}"; do
        root=$(RUSTUP_AUTO_INSTALL=0 RUSTUP_TOOLCHAIN=$toolchain rustc --print sysroot 2>/dev/null) ||
            continue
        if [[ -d $root/lib/rustlib/src/rust/library && -e $root/share/doc/rust/COPYRIGHT-library.html &&
            $("$root/bin/rustc" --version) == "rustc $rust_version "* ]]; then
            echo "$root"
            return
        fi
    done
    cached "rust-$rust_version" download_rust
}

# pinned_cargo ARG...: cargo from the installation that the variable rust names.
pinned_cargo() {
    RUSTC=$rust/bin/rustc "$rust/bin/cargo" "$@"
}

download_rust() {
    command -v micromamba >/dev/null ||
        die "Rust $rust_version with its source is missing. Either install micromamba, or run:" \
            "rustup toolchain install $rust_version --component rust-src"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
        "rust=$rust_version" "rust-src=$rust_version"
}

# Prints the folder with the selected architecture's musl: VERSION/lib and VERSION/copyright.
musl_root() {
    local folder
    folder=$(cached "musl-$debian_suite-$debian_arch" download_musl)
    echo "$folder/$(<"$folder/version")"
}

debian_mirror() {
    # shellcheck disable=SC2016  # apt expands the field
    apt-get indextargets --no-release-info --format '$(REPO_URI)' |
        grep -E '/debian/?$|/debian\.list/?$' | sed -n 1p
}

# debian_download FOLDER SUITE DEBIAN_ARCH PACKAGE...: leaves the .deb files in FOLDER. A PACKAGE may be an apt pattern.
# Private lists let apt fetch another release and architecture without root, and check signatures.
debian_download() {
    local folder=$1 suite=$2 architecture=$3 package=$4
    local apt=$folder/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror
    command -v apt-get >/dev/null ||
        die "apt-get is missing: $package comes from Debian, so build on Debian or Ubuntu, or in a container"
    [[ -e $keyring ]] || die "$keyring is missing: apt-get install debian-archive-keyring"
    mirror=${DEBIAN_MIRROR:-$(debian_mirror)} ||
        die "apt's sources name no Debian mirror; set DEBIAN_MIRROR to the URL of one"

    mkdir -p "$apt/lists/partial" "$apt/empty"
    echo "deb [signed-by=$keyring target=Packages] $mirror $suite main" >"$apt/sources.list"
    local options=(
        -qq -o Acquire::Retries=3 -o "APT::Sandbox::User=$(id -un)"
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/empty"
        -o "Dir::State::Lists=$apt/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$apt"
    )
    # The machine's hooks would act on its own package cache.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$apt/no-hooks.conf"
    apt-get -c "$apt/no-hooks.conf" "${options[@]}" --error-on=any update
    (cd "$folder" && apt-get "${options[@]}" download "${@:4}")
    rm -r "$apt"
}

download_musl() {
    local folder=$1 musl
    debian_download "$folder" "$debian_suite" "$debian_arch" musl-dev
    dpkg-deb --extract "$folder"/*.deb "$folder/files"
    dpkg-deb --field "$folder"/*.deb Version >"$folder/version"
    musl=$folder/$(<"$folder/version")
    mkdir -p "$musl/lib"
    cp "$folder"/files/usr/lib/*-linux-musl*/{crt1.o,libc.a} "$musl/lib"
    cp "$folder/files/usr/share/doc/musl-dev/copyright" "$musl"
    # The standard library asks for an unwinder, but a build that aborts on panic calls none.
    printf '!<arch>\n' >"$musl/lib/libunwind.a"
    rm -r "$folder/files" "$folder"/*.deb
}
