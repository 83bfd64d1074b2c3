# Laid out like GitLab's helper image. It also serves as the runner manager's.
FROM standin.invalid/debian:1
COPY dumb-init /usr/bin/
COPY gitlab/ /
ENTRYPOINT ["/usr/bin/dumb-init", "/entrypoint"]
CMD ["sh", "-c", "echo the base CMD ran"]
