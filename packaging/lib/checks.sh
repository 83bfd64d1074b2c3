# shellcheck shell=bash disable=SC2154  # common.sh sets the variables
# What check and release-check ask of a binary or a package.

passed=0
failed=0

# check DESCRIPTION COMMAND...: runs COMMAND in a new folder outside the checkout, and counts it.
check() {
    local folder status
    folder=$(mktemp -d --tmpdir="$scratch")
    # Inside a condition, errexit would be off for the whole command.
    set +e
    (
        set -e
        cd "$folder"
        "${@:2}"
    )
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok      $1"
        passed=$((passed + 1))
    else
        echo "FAILED  $1"
        failed=$((failed + 1))
    fi
}

summarise() {
    echo "$passed passed, $failed failed"
    ((failed == 0))
}

# expect EXPECTED ACTUAL
expect() {
    [[ $1 == "$2" ]] || die "expected '$1', got '$2'"
}

# as_pid_1 COMMAND...: prints COMMAND's output, then its exit status.
as_pid_1() {
    local options=(--pid --fork --kill-child --mount-proc) status=0
    ((EUID == 0)) || options+=(--map-root-user)
    timeout --signal=KILL 20 unshare "${options[@]}" "$@" </dev/null || status=$?
    echo "status $status"
}

# shellcheck disable=SC2016  # the quoted scripts are the command's to expand
{
    # The next four take the words that start jobinit: its path, after an emulator if it needs one.
    starts_a_command() {
        expect $'parent 1: two words\nstatus 0' \
            "$(as_pid_1 "$@" -- sh -c 'echo "parent $PPID: $1"' sh 'two words')"
    }

    forwards_a_signal() {
        expect $'got USR1\nstatus 0' \
            "$(as_pid_1 "$@" -- sh -c 'trap "echo got USR1; exit" USR1; kill -USR1 1; while :; do :; done')"
    }

    # A zombie keeps its /proc entry. The orphan lives until its parent has ended.
    reaps_an_orphan() {
        expect $'reaped\nstatus 0' "$(as_pid_1 "$@" -- sh -c '
            orphan=$(sleep 60 >/dev/null & echo $!)
            kill "$orphan"
            while [ -e "/proc/$orphan" ]; do :; done
            echo reaped')"
    }

    keeps_the_exit_status() {
        expect 'status 7' "$(as_pid_1 "$@" -- sh -c 'exit 7')"
        expect 'status 143' "$(as_pid_1 "$@" -- sh -c 'kill -TERM 1; exec sleep 60')"
    }

    # The daemon has a session of its own, so only a reading of /proc finds it.
    waits_for_a_clean_up() {
        expect $'cleaned up\nstatus 0' "$(as_pid_1 "$@" --linger 10s -- sh -c '
            mkfifo ready
            setsid sh -c "trap \"sleep 0.3; echo cleaned up; exit\" TERM; : >ready; while :; do :; done" &
            : <ready
            rm ready')"
    }
}

# runs_as_pid_1 PATH
runs_as_pid_1() {
    expect "jobinit $version" "$("$1" --version)"
    starts_a_command "$1"
    keeps_the_exit_status "$1"
}

# loads_anywhere PATH: static, and no page of the selected size would hold two segments.
loads_anywhere() {
    local headers type offset address size last_page=-1
    headers=$(readelf --program-headers --wide "$1")
    while read -r type offset address _ _ size _; do
        [[ $type != INTERP && $type != DYNAMIC ]] || die "$1 is dynamically linked"
        [[ $type == LOAD ]] || continue
        (((address - offset) % page_size == 0)) || die "the segment at $address is not aligned"
        ((address / page_size > last_page)) || die "the segment at $address shares a page"
        last_page=$(((address + size - 1) / page_size))
    done <<<"$headers"
    ((last_page >= 0)) || die "$1 has no segment to load"
}

checksums_match() {
    cd "$release" || return
    sha256sum --check --quiet --strict SHA256SUMS
    expect "$(printf '%s\n' *jobinit*)" "$(cut -d ' ' -f 3 SHA256SUMS)"
}

# is_complete PREFIX: it has the binary, the licences, and each option in the manual and completions.
is_complete() {
    local share=$1/share component option options file
    cmp "$dist/$arch/jobinit" "$1/bin/jobinit"
    for component in musl rust-std clap libc; do
        grep --quiet --recursive 'Permission is hereby granted' "$share/doc/jobinit/third-party/$component" ||
            die "no licence for $component"
    done
    options=$("$1/bin/jobinit" --help | sed -En 's/^ {2,6}(-., )?--([a-z-]+).*/\2/p')
    [[ $options ]] || die "--help lists no option"
    for file in "$share"/{man/man1/jobinit.1*,{bash-completion,fish,zsh}/*/*jobinit*}; do
        zcat --force "$file" | sed 's/\\-/-/g' >text
        for option in $options; do
            grep --quiet -E -- "(--|-l )$option" text || die "$file lacks --$option"
        done
    done
}

installs_from_the_archive() {
    tar --extract --file="$archive" --strip-components=1
    is_complete "$PWD"
    runs_as_pid_1 "$PWD/bin/jobinit"
}

installs_from_the_deb() {
    mkdir -p var/lib/dpkg
    touch var/lib/dpkg/status
    # Slim images tell dpkg to leave out manuals, and it looks for tools in the sbin folders.
    PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD" --log=/dev/null --force-not-root \
        --path-include='*' --install "$deb" >/dev/null
    is_complete "$PWD/usr"
    runs_as_pid_1 "$PWD/usr/bin/jobinit"
}

# image_holds PROGRAM ARCH...: its image has just these platforms, each with its own binary.
image_holds() {
    local program=$1 digest entries name
    digest=$("$checkout/packaging/push-image" "$program" "oci:$PWD/image")
    entries=$(jq --compact-output '.manifests[]' "image/blobs/${digest/://}")
    expect $(($# - 1)) "$(wc -l <<<"$entries")"
    for name in "${@:2}"; do
        select_architecture "$name"
        digest=$(jq --raw-output --arg wanted "$platform" '
            select([.platform | .architecture, .variant | values] | join("/") == $wanted).digest' <<<"$entries")
        [[ $digest ]] || die "the image has no $platform"
        digest=$(jq --raw-output '.layers[0].digest' "image/blobs/${digest/://}")
        tar --extract --file="image/blobs/${digest/://}"
        cmp "$dist/$arch/$program" "$program"
        [[ -x $program ]] || die "the $platform binary cannot be run"
    done
}

reports_a_failed_push() {
    touch file
    if "$checkout/packaging/push-image" jobinit "oci:$PWD/file" 2>errors; then die "the push succeeded"; fi
    grep --quiet 'not a directory' errors || die "$(<errors)"
}

check_x86_64_packages() {
    select_architecture x86_64
    check 'SHA256SUMS covers every package' checksums_match
    check 'installed from the archive, it runs a command as PID 1' installs_from_the_archive
    check 'installed from the .deb, it runs a command as PID 1' installs_from_the_deb
    check 'an image that cannot be pushed is an error' reports_a_failed_push
}

# check_binary [EMULATOR...]: the selected architecture's.
check_binary() {
    local binary=$dist/$arch/jobinit behaviour
    check "$arch: static, and laid out for pages of $page_size bytes" loads_anywhere "$binary"
    for behaviour in starts_a_command forwards_a_signal reaps_an_orphan keeps_the_exit_status \
        waits_for_a_clean_up; do
        check "$arch: ${behaviour//_/ }" "$behaviour" "$@" "$binary"
    done
}

need_check_tools() {
    [[ $(uname -m) == x86_64 ]] || die "the checks run on an x86_64 machine"
    need readelf binutils
    need unshare util-linux
    need jq jq
    need buildah buildah
    [[ $(as_pid_1 true) == 'status 0' ]] || die "cannot make a PID namespace: run as root, or allow user namespaces"
}
