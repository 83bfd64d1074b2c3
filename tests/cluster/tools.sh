# shellcheck shell=bash
# Fetches Kubernetes and the Python packages, and starts and ends what runs on them. Source it in this folder.

kubernetes=1.34.3 etcd=3.4.16
cache=${XDG_CACHE_HOME:-$HOME/.cache}/jobinit/cluster
tools=$cache/kubernetes-$kubernetes-etcd-$etcd
venv=$cache/venv-$(cksum <requirements.txt | cut -d' ' -f1)
export K8S_BIN=$tools/bin

install_tools() {
    if [[ ! -e $tools/complete ]]; then
        rm -rf "$tools"
        micromamba create -qy -p "$tools" --override-channels -c conda-forge \
            kubernetes-{server,node,client}="$kubernetes" etcd="$etcd"
        touch "$tools/complete"
    fi
    if [[ ! -e $venv/complete ]]; then
        python3 -m venv --clear "$venv"
        "$venv/bin/pip" install -q --disable-pip-version-check -r requirements.txt
        touch "$venv/complete"
    fi
}

# An API server and etcd alone: nothing acts on what is written there.
start_api_server() {
    K8S_STATE=$(mktemp -d /tmp/jobinit.XXXXXX)
    export K8S_STATE
    mkdir -p "$cache"
    { flock 9 && install_tools; } 9>"$cache/lock"
    ./cluster.sh up api-only
}

tear_down() {
    ./cluster.sh down
    rm -rf --one-file-system "$K8S_STATE"
}
