# For .gitlab-ci.yml, on a runner with either GitLab recipe: one service under the job's jobinit.
# Way back: remove entrypoint, command and the variable.
test:
  services:
    - name: registry.example.com/my-service:1
      # Kubernetes fills in $(NAME). Put the image's own ENTRYPOINT and CMD in `command`.
      entrypoint: ["/scripts-$(CI_PROJECT_ID)-$(CI_JOB_ID)/dumb-init", "--"]
      command: [my-service]
      variables:
        JOBINIT_GRACE: 3s # a service that ignores TERM is killed within this time
  script:
    - echo testing
