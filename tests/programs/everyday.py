"""Jobs that are also run as the container's command, and in an image whose shell is busybox ash."""

from jobs import APPLY, SLEEP, Job, prints, terraform_faults

SAVED_ONCE = prints("all is saved", never="a second signal")
REDIS = f"""
redis-server --port 0 --unixsocket redis.sock --save '' &
until redis-cli -s redis.sock set result 'before the stop' 2>/dev/null; do sleep 0.05; done
# ash runs no EXIT trap when a signal ends it.
[ "${{BASH_VERSION:-}}" ] || trap 'exit 1' TERM
trap 'sleep 0.3; redis-cli -s redis.sock save' EXIT
{SLEEP}
"""
TERRAGRUNT = f"terragrunt run --no-color --no-auto-init --tf-path tofu -- {APPLY}"


def terragrunt_faults(folder, output):
    [copy] = folder.glob(".terragrunt-cache/*/*/")
    return terraform_faults(copy, output)


def saved_in_file(folder, _):
    log = folder / "careful.log"
    return SAVED_ONCE(folder, log.read_text() if log.exists() else "")


def redis_faults(folder, output):
    dump = folder / "dump.rdb"
    if not dump.exists() or b"before the stop" not in dump.read_bytes():
        yield "the trap did not get to save the data"
    if "ready to exit" not in output:
        yield "the server did not shut down cleanly"


EVERYDAY_JOBS = [
    Job("uv", "launchers", "uv run ./careful", SAVED_ONCE),
    Job("uv, script with a trap", "launchers", 'uv run "$JOB_SHELL" trapping', SAVED_ONCE),
    Job("uv, Python with threads", "python", "uv run python3 threaded.py", SAVED_ONCE),
    Job("Python with threads", "python", "python3 threaded.py", SAVED_ONCE),
    Job("make, script with a trap, careful", "launchers", "make scripted", SAVED_ONCE),
    Job("yarn 1, node", "launchers", "yarn start", SAVED_ONCE),
    Job("just", "launchers", "just deploy", SAVED_ONCE),
    Job("task, tofu", "terraform", "task deploy", terraform_faults),
    Job("terragrunt, tofu", "terraform", TERRAGRUNT, terragrunt_faults),
    Job("Redis, saved by a trap", None, REDIS, redis_faults, parents_first=True),
]
