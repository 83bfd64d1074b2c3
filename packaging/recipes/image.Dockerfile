# jobinit built into an image of your own.
# Way back: remove the COPY and ENV lines, and restore your ENTRYPOINT.
FROM registry.example.com/my-job:1
COPY --from=registry.example.com/jobinit:0.1.0 /jobinit /usr/local/bin/jobinit
ENV JOBINIT_GRACE=30s
# With --parents-first a program stops its own workers, so it can still use them to save its work.
ENTRYPOINT ["/usr/local/bin/jobinit", "--parents-first", "--"]
# ENTRYPOINT clears an inherited CMD, so state it again.
CMD ["sh"]
