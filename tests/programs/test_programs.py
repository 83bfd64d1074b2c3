import pytest
from harness.gitlab import MODES, NEWEST

from jobs import FURTHER_JOBS, JOBS
from trial import check_stop

# The oldest that is supported, set as the recipes set it, gives a job a pipe as stdin.
RUNNERS = {"oldest": "17.4 with FF_USE_NEW_BASH_EVAL_STRATEGY", "newest": NEWEST}


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("job", JOBS + FURTHER_JOBS, ids=lambda job: job.name)
def test_the_job_cleans_up_and_the_pod_ends(job, mode, runner):
    check_stop(job, mode, runner=RUNNERS[runner])
