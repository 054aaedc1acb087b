"""How late jobs are stored when many triggers are due in one second."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import seeding
from benchmarks.figures import Figure, medians
from benchmarks.rig import Database, Installation, Rig
from tests.support.server import BIN

ROUNDS, STOCK_ROUNDS = 5, 3
PERIOD = 30  # seconds, in which each of our installations has its turn
UNLIKE_YEARS = "(1970 + mod(n, 50)) || '-' || (2099 - n / 50)"


def lateness(rig: Rig) -> Iterator[Figure]:
    stock, peer = _stock(rig, 1000), "stock django-celery-beat"
    turns = _ours(rig, 1000, 0), _ours(rig, 1000, 7, year=UNLIKE_YEARS), _ours(rig, 10_000, 14)
    thousand, unlike, ten_thousand = medians(ROUNDS, *turns)
    yield Figure("1,000 triggers due in one second, p99", thousand, stock, peer, 1 / 15)
    yield Figure("the same, with 1,000 different cron expressions", unlike, stock, peer)
    yield Figure("10,000 triggers due in one second, p99", ten_thousand, thousand, "our 1,000", 12)


def _ours(rig: Rig, triggers: int, second: int, **schedule: str) -> Callable[[], float]:
    site = Installation(rig)
    seeding.time_triggers(site, triggers, f"{second}/{PERIOD} * * * * ?", **schedule)
    site.start("beat")
    return partial(_p99, site.database, "jobs_job", triggers, PERIOD, second)


def _stock(rig: Rig, tasks: int) -> float:
    database, peer = rig.database(), "benchmarks.peers.stock_beat"
    variables = {"DATABASE_URL": database.url, "CELERY_BROKER_URL": rig.broker}
    rig.run(sys.executable, "-m", peer, tasks, **variables)
    programs = [rig.start(BIN / "celery", "-A", peer, part, **variables) for part in ("worker", "beat")]
    [p99] = medians(STOCK_ROUNDS, partial(_p99, database, "job", tasks, 60))
    for program in programs:
        program.kill()
    return p99


def _p99(database: Database, table: str, jobs: int, period: int, second: int = 0) -> float:
    """Milliseconds from the next due instant to the commit of 99% of its jobs, by PostgreSQL's own record."""
    due = ((time.time() + 4 - second) // period + 1) * period + second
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
