# For .gitlab-ci.yml, on a runner with either GitLab recipe: a service that stays up for the job's clean-up.
# Way back: remove entrypoint, command, the variable, and the job's `touch` and `rm`.
test:
  services:
    - name: registry.example.com/my-service:1
      # Kubernetes fills in $(NAME). Put the image's own ENTRYPOINT and CMD in `command`.
      entrypoint: ["/scripts-$(CI_PROJECT_ID)-$(CI_JOB_ID)/dumb-init", "--"]
      command: [my-service]
      variables:
        # The service gets its TERM once this file is gone. Both containers see the folder.
        JOBINIT_HOLD_WHILE: $CI_BUILDS_DIR/hold-$CI_JOB_ID
  script:
    - touch "$CI_BUILDS_DIR/hold-$CI_JOB_ID"
    # Without `|| true`, a clean-up that fails would end the trap and leave the file.
    - trap 'my-clean-up || true; rm "$CI_BUILDS_DIR/hold-$CI_JOB_ID"' EXIT
    - my-tests
