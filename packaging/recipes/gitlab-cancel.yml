# For .gitlab-ci.yml: a step that can clean up when its job is cancelled. See docs/gitlab.md.
# Way back: remove `extends`, and the word `protect` with its quotes.
.jobinit:
  before_script:
    - |
      protect() {
        # The container's own jobinit runs the hook and the holds, and writes the report.
        # On a runner that sets no $JOBINIT, the step runs without jobinit.
        JOBINIT_PRE_STOP='' JOBINIT_HOLD_WHILE='' JOBINIT_STOP_DELAY='' \
          ${JOBINIT:+"$JOBINIT" --parents-first --termination-log=none --} \
          "${BASH:-sh}" -ec "if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi; $1"
      }

# A job uses it like this:
#
# deploy:
#   extends: .jobinit
#   script:
#     - protect 'tofu apply -auto-approve | grep -v Refreshing'
