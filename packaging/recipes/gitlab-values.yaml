# The same as gitlab-config.toml, as values of the gitlab-runner Helm chart. Helm replaces
# runners.config as a whole, so merge these lines into the one you have.
# Way back: helm rollback RELEASE
runners:
  config: |
    [[runners]]
      executor = "kubernetes"
      environment = ["JOBINIT_GRACE=30s"]
      [runners.feature_flags]
        FF_USE_DUMB_INIT_WITH_KUBERNETES_EXECUTOR = true
        FF_USE_NEW_BASH_EVAL_STRATEGY = true # before 19.1, a job's EXIT trap needs it
      [runners.kubernetes]
        helper_image = "registry.example.com/gitlab-runner-helper:x86_64-v19.4.0-jobinit"
        pod_termination_grace_period_seconds = 30 # the same as JOBINIT_GRACE
