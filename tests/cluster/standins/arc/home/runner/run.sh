#!/bin/bash
# The runner's start script. A scale set's image sets the variable: the listener then gets a group
# of its own, and TERM here goes to that group as INT.
listener=/home/runner/bin/Runner.Listener

if [[ ! ${RUNNER_MANUALLY_TRAP_SIG:-} ]]; then
    $listener run
    exit 0
fi

set -m
$listener run &
trap 'kill -INT -- -$!' TERM
wait $!
status=$?
wait
exit $status
