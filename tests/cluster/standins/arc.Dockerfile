# Serves as three images of actions-runner-controller: a RunnerDeployment's runner (entrypoint.sh),
# a scale set's runner (/home/runner/run.sh), and dind (dockerd-entrypoint.sh).
FROM standin.invalid/debian:1
COPY busybox/bin/ /busybox/
COPY dumb-init /usr/bin/
COPY arc/ /
ENV PATH=/usr/bin:/busybox
USER 1001
