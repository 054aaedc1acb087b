"""How late jobs are stored when many triggers are due in one second."""

import sys
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import seeding
from benchmarks.figures import Figure, medians
from benchmarks.rig import Database, Installation, Rig
from tests.support.server import BIN

ROUNDS = 3


def lateness(rig: Rig) -> Iterator[Figure]:
    stock, thousand, ten_thousand = _stock(rig, 1000), _ours(rig, 1000, 10), _ours(rig, 10_000, 30)
    yield Figure("1,000 triggers due in one second, p99", thousand, stock, "stock django-celery-beat", 1 / 15)
    unlike = _ours(rig, 1000, 10, year="(1970 + mod(n, 50)) || '-' || (2099 - n / 50)")
    yield Figure(
        "the same, each with another cron expression", unlike, stock, "stock django-celery-beat", 1 / 15
    )
    yield Figure("10,000 triggers due in one second, p99", ten_thousand, thousand, "our 1,000", 12)


def _ours(rig: Rig, triggers: int, period: int, **schedule: str) -> float:
    site = Installation(rig)
    seeding.time_triggers(site, triggers, f"0/{period} * * * * ?", **schedule)
    beat = site.start("beat")
    [p99] = medians(ROUNDS, partial(_p99, site.database, "jobs_job", triggers, period))
    beat.kill()
    return p99


def _stock(rig: Rig, tasks: int) -> float:
    database, peer = rig.database(), "benchmarks.peers.stock_beat"
    variables = {"DATABASE_URL": database.url, "CELERY_BROKER_URL": rig.broker}
    rig.run(sys.executable, "-m", peer, tasks, **variables)
    programs = [rig.start(BIN / "celery", "-A", peer, part, **variables) for part in ("worker", "beat")]
    [p99] = medians(ROUNDS, partial(_p99, database, "job", tasks, 60))
    for program in programs:
        program.kill()
    return p99


def _p99(database: Database, table: str, jobs: int, period: int) -> float:
    """Milliseconds from the next due instant to the commit of 99% of its jobs, by PostgreSQL's own record."""
    due = ((time.time() + 4) // period + 1) * period
    time.sleep(due - 2 - time.time())
    database.execute(f"DELETE FROM {table}")  # or the pending limit would make no more
    time.sleep(max(0, due + 1 - time.time()))
    while database.value(f"SELECT count(*) FROM {table}") < jobs:
        assert time.time() < due + period, "the jobs were not all stored before the next ones fell due"
        time.sleep(0.5)
    stored = "extract(epoch FROM pg_xact_commit_timestamp(xmin))::float"
    return 1000 * (
        database.value(f"SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY {stored}) FROM {table}") - due
    )
