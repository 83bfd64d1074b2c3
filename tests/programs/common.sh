# shellcheck shell=bash
# Sourced by the entry scripts here and in tests/platforms. It checks the machine for the caller's
# debian-packages.txt, makes JOBINIT_BINARY an absolute path, and moves to the caller's folder.
set -euo pipefail

fail() { echo "$0: cannot run: $*" >&2; exit 1; }

folder=$(realpath "$(dirname "$0")")
checkout=$(realpath "$folder/../..")

((EUID == 0)) || fail "it needs root"
[[ $(uname -m) == x86_64 ]] || fail "it tests the x86_64 binary"
missing=$(xargs -a "$folder/debian-packages.txt" -I{} sh -c 'dpkg -s {} 2>&1 | grep -q "ok installed" || echo {}')
[[ -z $missing ]] || fail "apt-get install ${missing//$'\n'/ }"

if [[ -z ${JOBINIT_BINARY:-} ]]; then
    "$checkout/packaging/build-release" x86_64 >&2
    JOBINIT_BINARY=$checkout/dist/x86_64/jobinit
fi
[[ -f $JOBINIT_BINARY && -x $JOBINIT_BINARY ]] || fail "JOBINIT_BINARY is not a program: $JOBINIT_BINARY"
JOBINIT_BINARY=$(realpath "$JOBINIT_BINARY")
# GitLab's stage scripts come from the cluster test's harness.
export PYTHONPATH=$checkout/tests/programs:$checkout/tests/cluster
export JOBINIT_BINARY PYTHONDONTWRITEBYTECODE=1
cd "$folder"
