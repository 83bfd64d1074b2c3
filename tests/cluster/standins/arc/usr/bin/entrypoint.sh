#!/bin/bash
# A RunnerDeployment's entry script. The runner lives below an inner dumb-init in this script's
# group, and TERM here asks for an orderly stop.
listener=/home/runner/bin/Runner.Listener

listeners() { pidof Runner.Listener; }

stop() {
    echo "entrypoint: stopping"
    # This waits for ever if something else has deregistered the runner.
    until [[ -e .runner ]]; do sleep 1; done
    if ! $listener remove; then
        for ((left = ${RUNNER_GRACEFUL_STOP_TIMEOUT:-15}; left > 0; left--)); do
            sleep 1
            listeners >/dev/null || break
        done
    fi
    if pid=$(listeners); then kill "$pid"; fi
    wait
}

cd /runner || exit
trap stop TERM
dumb-init bash -c "$listener configure && /home/runner/run.sh" &
wait
rm -f .runner
