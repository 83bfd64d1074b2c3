#!/bin/sh
# config.sh remove --token TOKEN: deregisters at $REGISTRY_URL, unless a job is running.
set -e
if [ -e /runner/busy ]; then
    echo "the runner is still running a job"
    exit 1
fi
wget -qO /dev/null "$REGISTRY_URL/$1?token=$3"
rm /runner/.runner
