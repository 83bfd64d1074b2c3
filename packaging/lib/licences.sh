# shellcheck shell=bash disable=SC2154  # the caller sets rust and selects the architecture
# Gathers the licences of everything in the static binary.

# collect_licences FOLDER: a subfolder for each component, and INDEX, which lists them.
collect_licences() {
    local folder=$1 musl notices=$rust/share/doc/rust
    need jq jq
    musl=$(musl_root)

    add_component "$folder" musl "${musl##*/}" MIT "$musl/copyright"
    add_component "$folder" rust-std "$rust_version" '(MIT OR Apache-2.0) AND Unicode-3.0' \
        "$notices/COPYRIGHT-library.html" "$notices"/licenses/{Apache-2.0,MIT,Unicode-3.0}.txt
    add_component "$folder" compiler-builtins "$rust_version" 'MIT AND Apache-2.0 WITH LLVM-exception' \
        "$rust"/lib/rustlib/src/rust/library/compiler-builtins/LICENSE.txt

    local crates name crate_version licence manifest texts
    crates=$(linked_crates)
    while IFS=$'\t' read -r name crate_version licence manifest; do
        mapfile -t texts < <(find "${manifest%/*}" -maxdepth 1 -type f \
            \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \))
        # This licence names no holder, so any copy of it will do.
        if ((!${#texts[@]})) && [[ $licence == Apache-2.0 ]]; then
            texts=("$notices/licenses/Apache-2.0.txt")
        fi
        ((${#texts[@]})) || die "the crate $name $crate_version ships no licence text"
        add_component "$folder" "$name" "$crate_version" "$licence" "${texts[@]}"
    done <<<"$crates"
}

# add_component FOLDER NAME VERSION LICENCE TEXT...
add_component() {
    install -D --mode=644 --target-directory="$1/$2" "${@:5}"
    printf '%-20s %-20s %s\n' "$2" "$3" "$4" >>"$1/INDEX"
}

# Prints name, version, licence and manifest path of each dependency that reaches the binary
# of the folder that the variable crate names (default: the init's).
linked_crates() {
    local options=(--quiet --locked --manifest-path "${crate:-$checkout}/Cargo.toml") linked
    linked=$(pinned_cargo tree "${options[@]}" --target "$rust_target" \
        --edges normal,no-proc-macro --prefix none --no-dedupe)
    pinned_cargo metadata "${options[@]}" --filter-platform "$rust_target" --format-version 1 |
        jq --raw-output --arg linked "$linked" '
            .packages | sort_by(.name)[]
            | select("\(.name) v\(.version)" | IN($linked | split("\n")[]))
            | [.name, .version, .license, .manifest_path] | @tsv'
}
