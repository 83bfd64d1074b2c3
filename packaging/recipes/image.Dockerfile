# jobinit built into an image of your own.
# Way back: remove the COPY line, and restore your ENTRYPOINT.
FROM registry.example.com/my-job:1
COPY --from=registry.example.com/jobinit:0.1.0 /jobinit /usr/local/bin/jobinit
ENTRYPOINT ["/usr/local/bin/jobinit", "--"]
# ENTRYPOINT clears an inherited CMD, so state it again.
CMD ["sh"]
