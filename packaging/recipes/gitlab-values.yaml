# The same as gitlab-config.toml, as values of the gitlab-runner Helm chart. Helm replaces
# runners.config as a whole, so merge these lines into the one you have.
# Way back: helm rollback RELEASE
runners:
  config: |
    [[runners]]
      executor = "kubernetes"
      environment = ["JOBINIT=/scripts-$CI_PROJECT_ID-$CI_JOB_ID/jobinit"] # where a job finds jobinit
      # The runner copies jobinit as dumb-init, and under that name it would take dumb-init's options.
      # The `eval` is the cancel guard. Keep this one line, and put lines of your own after it.
      pre_build_script = 'ln -s dumb-init "$JOBINIT" 2>/dev/null || true; eval "$("$JOBINIT" --gitlab-stage $$ 2>/dev/null)"'
      [runners.feature_flags]
        FF_USE_DUMB_INIT_WITH_KUBERNETES_EXECUTOR = true
        FF_USE_NEW_BASH_EVAL_STRATEGY = true # before 19.1, a job's EXIT trap needs it
      [runners.kubernetes]
        helper_image = "registry.example.com/gitlab-runner-helper:x86_64-v19.4.0-jobinit"
        pod_termination_grace_period_seconds = 30 # the time that a job has to clean up
