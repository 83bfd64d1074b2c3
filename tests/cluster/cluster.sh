#!/bin/bash
# A real one-node Kubernetes in private net, mount, PID, IPC, UTS and cgroup namespaces.
#   cluster.sh up [api-only] | down | run COMMAND...
#   cluster.sh api-server PORT     inside the cluster: one more API server, in the foreground, on $K8S_ETCD if set
# K8S_BIN: folder with etcd, kubelet, kubectl and the kube-* servers.
# K8S_STATE: state folder (short: it holds sockets; not under /run, /var/lib or /var/log).
# `up` loads $K8S_STATE/images/*.tar, which build-images writes. Nothing can be pulled.
set -euo pipefail
self=$(realpath "$0")
K8S_BIN=$(realpath "${K8S_BIN:?}") K8S_STATE=$(realpath -m "${K8S_STATE:?}")
S=$K8S_STATE/cluster
export K8S_BIN K8S_STATE PATH=$K8S_BIN:$PATH KUBECONFIG=$S/kubeconfig KUBECACHEDIR=$S/cache
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
group=jobinit-cluster-$(cksum <<<"$S" | cut -d' ' -f1)
node_ip=192.0.2.1 # kubelet refuses a loopback address; this one exists only on our own lo
service_ip=198.51.100.1 # where pods look for the API server. With no kube-proxy, it is on lo too

cgroup_mounts() { awk '$3 ~ /^cgroup2?$/ {print $2, $3, $4}' /proc/self/mounts; }
join_cgroups() { while read -r dir _; do echo $$ >"$dir/$group/cgroup.procs"; done < <(cgroup_mounts); }
await() {
    local deadline=$((SECONDS + 120))
    while ((SECONDS < deadline)); do "$@" &>/dev/null && return; sleep 0.2; done
    echo "timed out: $*" >&2
    tail -n 5 "$S"/*.log >&2
    return 1
}
# Prints the host PID of the cluster's PID 1, unless that number now belongs to someone else.
leader() { local p; p=$(cat "$S/pid" 2>/dev/null) && grep -qs "/$group" "/proc/$p/cgroup" && echo "$p"; }

configure() {
    local new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
    openssl req -x509 "${new_key[@]}" -days 30 -subj /CN=authority -keyout "$S/ca.key" -out "$S/ca.crt" 2>/dev/null
    openssl req "${new_key[@]}" -subj /CN=lab -keyout "$S/key" \
        -addext "subjectAltName=IP:127.0.0.1,IP:$node_ip,IP:$service_ip" 2>/dev/null |
        openssl x509 -req -days 30 -copy_extensions copy -CA "$S/ca.crt" -CAkey "$S/ca.key" -out "$S/crt" 2>/dev/null
    # A client that asks for NAME.test gets a certificate that is its own authority.
    for name in self-signed:30 expired:-1; do
        openssl req "${new_key[@]}" -subj "/CN=${name%:*}" -keyout "$S/${name%:*}.key" -out "$S/request" \
            -addext "subjectAltName=DNS:${name%:*}.test" -addext basicConstraints=critical,CA:TRUE 2>/dev/null
        openssl x509 -req -in "$S/request" -days "${name#*:}" -copy_extensions copy -key "$S/${name%:*}.key" \
            -out "$S/${name%:*}.crt" 2>/dev/null
    done
    cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://127.0.0.1:443", certificate-authority: $S/ca.crt}}]
users: [{name: lab, user: {token: "$(openssl rand -hex 16 | tee "$S/token")"}}]
END
    echo "$(<"$S/token"),lab,lab,system:masters" >"$S/tokens.csv"
    cat >"$S/containerd.toml" <<END
version = 2
root = "$S/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "standin.invalid/pause:1"
restrict_oom_score_adj = true # lowering it needs CAP_SYS_RESOURCE
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
cni.conf_dir = "$S/cni"
END
    cat >"$S/cni/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "subnet": "203.0.113.0/24",
    "routes": [{"dst": "$node_ip/32"}, {"dst": "$service_ip/32"}]}}]}
END
    cat >"$S/audit.yaml" <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata, verbs: [create, delete], resources: [{resources: [pods, pods/eviction]}]}]
END
    cat >"$S/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: $S/volume-plugins
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100 # nothing could pull a collected image again
END
}

# api_server PORT [FLAG...]
api_server() {
    exec kube-apiserver --etcd-servers "${K8S_ETCD:-http://127.0.0.1:2379}" --advertise-address $node_ip \
        --tls-cert-file "$S/crt" --tls-private-key-file "$S/key" --token-auth-file "$S/tokens.csv" \
        --tls-sni-cert-key "$S/self-signed.crt,$S/self-signed.key:self-signed.test,misnamed.test" \
        --tls-sni-cert-key "$S/expired.crt,$S/expired.key" --client-ca-file "$S/ca.crt" \
        --service-account-key-file "$S/crt" --service-account-signing-key-file "$S/key" \
        --service-account-issuer lab --service-cluster-ip-range 198.51.100.0/24 \
        --authorization-mode RBAC --kubelet-preferred-address-types InternalIP --secure-port "$@"
}

# Runs under the new PID 1. No mount made here is visible outside.
boot() {
    hostname lab
    ip link set lo up
    for address in $node_ip $service_ip; do ip addr add "$address/32" dev lo; done
    # Remounted inside the cgroup namespace, each hierarchy shows only our subtree.
    local mounts; mounts=$(cgroup_mounts)
    umount -Rl /sys
    mount -t sysfs sysfs /sys
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while read -r dir type opts; do mkdir -p "$dir"; mount -t "$type" -o "$opts" cgroup "$dir"; done <<<"$mounts"
    for dir in /run /var/lib /var/log /dev/shm; do mount -t tmpfs tmpfs $dir; done
    # kubelet writes these host-wide settings unless it reads the values it wants.
    for kv in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        echo "${kv#*=}" >"/run/${kv//\//.}"
        mount --bind "/run/${kv//\//.}" "/proc/sys/${kv%=*}"
    done
    mount --make-rshared /
    etcd --data-dir /run/etcd &>"$S/etcd.log" &
    containerd -c "$S/containerd.toml" &>"$S/containerd.log" &
    api_server 443 --audit-policy-file "$S/audit.yaml" --audit-log-path /var/log/audit.log &>"$S/apiserver.log" &
    [[ ${1:-} != api-only ]] || wait
    await kubectl get --raw /readyz
    kubelet --config "$S/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$S/kubelet" \
        --node-ip $node_ip -v2 &>"$S/kubelet.log" &
    kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 &>"$S/scheduler.log" &
    # The short start-up grace lets a node that has no kubelet be found missing quickly.
    kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
        --controllers job,deployment,replicaset,garbagecollector,podgc,nodelifecycle,taint-eviction-controller \
        --controllers disruption,resourcequota,serviceaccount,root-ca-cert-publisher --root-ca-file "$S/ca.crt" \
        --node-startup-grace-period 1s &>"$S/controllers.log" &
    wait
}

up() {
    down
    mkdir -p "$S/cni"
    configure
    while read -r dir _; do
        mkdir "$dir/$group"
        for f in cpuset.cpus cpuset.mems; do # a new v1 cpuset is empty and takes no process
            if [[ -e $dir/$f ]]; then cat "$dir/$f" >"$dir/$group/$f"; fi
        done
    done < <(cgroup_mounts)
    setsid "$self" _unshare "$@" </dev/null &>"$S/boot.log" &
    local parent=$!
    await test -e "$S/etcd.log"
    tr -d ' ' <"/proc/$parent/task/$parent/children" >"$S/pid"
    await "$self" run kubectl get --raw /readyz
    [[ ${1:-} != api-only ]] || return 0
    await "$self" run ctr version
    for archive in "$K8S_STATE"/images/*.tar; do
        "$self" run ctr -n k8s.io images import "$archive" >/dev/null
    done
    await "$self" run kubectl wait --for condition=Ready node/lab
}

down() {
    local p
    if p=$(leader); then kill -KILL "$p"; fi # the kernel then ends the whole PID namespace
    while read -r dir _; do
        if [[ -d $dir/$group ]]; then await find "$dir/$group" -depth -type d -delete; fi
    done < <(cgroup_mounts)
    rm -rf --one-file-system "$S"
}

case ${1:-} in
up | down) "$@" ;;
run) p=$(leader) || { echo "the cluster is not up" >&2; exit 1; }
    join_cgroups; exec nsenter -t "$p" -n -m -p -i -u -C --wdns="$PWD" "${@:2}" ;;
api-server) api_server "${2:?}" --bind-address 127.0.0.1 --endpoint-reconciler-type none ;;
_unshare) join_cgroups; exec unshare -n -m -p -i -u -C --fork --kill-child --mount-proc catatonit -- "$self" _boot "${@:2}" ;;
_boot) boot "${@:2}" ;;
*) sed -n '2,7p' "$self" >&2; exit 2 ;;
esac
