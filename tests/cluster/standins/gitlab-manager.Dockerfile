# Laid out like the runner manager's image, with the scripts that its chart mounts.
FROM standin.invalid/debian:1
COPY dumb-init /usr/bin/
COPY gitlab-manager/ /
WORKDIR /home/gitlab-runner
# On QUIT the runner finishes its jobs; on TERM it aborts them.
STOPSIGNAL SIGQUIT
