"""Programs that would lose work to a plain signal for all, or to a short deadline. None has a setting."""

from everyday import SAVED_ONCE, saved_in_file
from jobs import APPLY, PYTEST, Job, postgres_faults, pytest_faults, terraform_faults

SLOW_TOFU = f"""TF_VAR_program='["./slow-to-cancel"]' exec tofu {APPLY}"""
CELERY = """
redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' --daemonize yes
until [ -e redis.sock ]; do sleep 0.05; done
exec celery --app tasks worker --concurrency 2 --without-mingle --without-gossip
"""
RUNUSER = "chmod 777 .; exec runuser -u nobody -- ./careful 3"
# On TERM, the server would wait for this client, which is as idle as a pool's connection and outlives it.
POSTGRES_WITH_A_CLIENT = """
export PGHOST=@jobinit PGUSER=postgres
runuser -u postgres -- pg_ctl -D data -l data/server.log start
trap 'pg_dump >dump.sql' EXIT
psql -c 'create table results as select generate_series(1, 1000)'
(trap '' TERM; exec setsid -f psql -c '\\! touch at-work; while [ -e data/postmaster.pid ]; do sleep 0.1; done')
sleep 600
"""


def celery_faults(folder, _):
    if not (folder / "task-done").exists():
        yield "the task was lost"


def coverage_faults(folder, output):
    yield from pytest_faults(folder, output)
    if not (folder / ".coverage").exists():
        yield "there is no coverage data"


def ninja_faults(folder, _):
    if (folder / "half-written").exists():
        yield "a half-written target is left"


SLOW_CLEAN_UPS = [
    Job("sh -c 'migrate && server'", "server", "exec sh -c 'true && node server.js'", SAVED_ONCE, least_seconds=3),
    Job("pnpm start", "server", "exec pnpm start", SAVED_ONCE, least_seconds=3),
    Job("tofu, slow to cancel", "terraform", SLOW_TOFU, terraform_faults, least_seconds=3),
    Job("celery", "workers", CELERY, celery_faults, least_seconds=3, succeeds=True),
    Job("PyTorch's stand-in", "workers", "exec python3 train.py", SAVED_ONCE, least_seconds=3),
    Job("runuser", "launchers", RUNUSER, SAVED_ONCE, least_seconds=3),
]
KNOWN_LAUNCHERS = [
    Job("tox", "launchers", "tox", SAVED_ONCE),
    Job("ansible-playbook", "launchers", "ansible-playbook playbook.yml", saved_in_file),
    Job("ninja", "launchers", "ninja half-written", ninja_faults),
    Job("bats", "launchers", "bats teardown.bats", saved_in_file),
    Job("tsx", "launchers", "tsx app.js", SAVED_ONCE),
]
# As a GitLab job, their workers wait for them until 10 s before the usual period is over.
FLAG_SETTERS = [
    Job("multiprocessing under a flag", "workers", "python3 flag.py", SAVED_ONCE),
    Job("Node's cluster under a flag", "workers", "node cluster.js", SAVED_ONCE),
]
# They get INT, unless they descend from the command, or ignore INT as a job in attach mode does.
INTERRUPTED = [
    Job("pytest", "python", PYTEST, pytest_faults),
    Job("python3 -m pytest", "python", f"python3 -m {PYTEST}", pytest_faults),
    Job("pytest-xdist", "python", f"{PYTEST} -n 1", pytest_faults),
    Job("coverage", "python", f"coverage run -m {PYTEST}", coverage_faults),
    Job("PostgreSQL with a client", "postgres", POSTGRES_WITH_A_CLIENT, postgres_faults),
]
