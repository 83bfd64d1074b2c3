# Laid out like GitLab's helper image.
FROM standin.invalid/debian:1
COPY dumb-init steps /usr/bin/
COPY gitlab/ /
ENTRYPOINT ["/usr/bin/dumb-init", "/entrypoint"]
CMD ["sh", "-c", "echo the base CMD ran"]
