"""How late jobs are stored when many triggers are due in one second."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import seeding
from benchmarks.figures import Figure, medians
from benchmarks.rig import Database, Installation, Rig
from tests.support.programs import ROOT, wait_for
from tests.support.server import BIN

ROUNDS, STOCK_ROUNDS = 5, 3
PERIOD = 30  # seconds, in which each of our installations has its turn
BURST, BURST_PERIOD = 100_000, 120
QUARTZ_THREADS = QUARTZ_BATCH = 50
JARS = [Path(f"/usr/share/java/{name}.jar") for name in ("quartz2", "postgresql", "HikariCP", "slf4j-nop")]
UNLIKE_YEARS = "(1970 + mod(n, 50)) || '-' || (2099 - n / 50)"


def lateness(rig: Rig) -> Iterator[Figure | str]:
    stock, peer = _stock(rig, 1000), "stock django-celery-beat"
    turns = ours(rig, 1000, 0), ours(rig, 1000, 4, unlike=True), ours(rig, 10_000, 8)
    thousand, unlike, ten_thousand, *quartz = medians(ROUNDS, *turns, *_quartz(rig, 1000, 18))
    work = "1,000 triggers due in one second, p99"
    if quartz:
        yield Figure(work, thousand, quartz[0], "Quartz", 1 / 20)
    else:
        yield f"| {work} | | not run: it needs a JDK, libquartz2-java and libpostgresql-jdbc-java | | | |"
    yield Figure(work, thousand, stock, peer, 1 / 15)
    yield Figure("the same, each with its own cron and a calendar", unlike, thousand, "our 1,000", 1.5)
    yield Figure("10,000 triggers due in one second, p99", ten_thousand, thousand, "our 1,000", 12)


def burst(rig: Rig) -> Iterator[Figure]:
    site = Installation(rig)
    seeding.time_triggers(site, BURST, "0 0/2 * * * ?")
    # Seeding may outlast the first run, which is then missed. Only the timed one counts.
    scheduler = site.start("beat")
    wait_for(lambda: site.database.value("SELECT min(next_fire_at) > now() FROM triggers_trigger"), 300)
    site.database.execute("TRUNCATE triggers_firing")
    many = _p99(site.database, "jobs_job", BURST, BURST_PERIOD)
    fired = site.database.value("SELECT count(*) FROM triggers_firing WHERE outcome = 'started'")
    scheduler.kill()
    sizes = _megabytes_of_a_million(site.database)
    [thousand] = medians(STOCK_ROUNDS, ours(rig, 1000, 0))
    yield Figure("100,000 triggers due in one second, p99", many, thousand, "our 1,000", 100)
    yield Figure("of those, started and not missed", fired, BURST, "all", at_least=1, unit="runs")
    yield Figure(
        "disk for a million jobs, with their runs and firings", sum(sizes), sizes[0], "jobs", unit="MB"
    )


def _megabytes_of_a_million(database: Database) -> list[float]:
    """With their indexes, and without the room that dead rows took."""
    tables = ("jobs_job", "triggers_run", "triggers_firing")
    database.execute(f"VACUUM FULL {', '.join(tables)}")
    database.settle()
    return [
        database.value(f"SELECT pg_total_relation_size('{each}')::float / count(*) FROM {each}")
        for each in tables
    ]


def ours(
    rig: Rig, triggers: int, second: int, *, unlike: bool = False, beats: int = 1
) -> Callable[[], float]:
    site = Installation(rig)
    cron = f"{second}/{PERIOD} * * * * ?"
    seeding.time_triggers(site, triggers, cron, year=UNLIKE_YEARS if unlike else "year")
    if unlike:
        site.database.execute("UPDATE triggers_trigger SET calendar_id = %s", [_calendar(site)])
        site.database.settle()
    for _beat in range(beats):
        site.start("beat")
    return partial(_p99, site.database, "jobs_job", triggers, PERIOD, second)


def _calendar(site: Installation) -> int:
    """It has 50 days off, none of them within two days of today."""
    calendar = site.api.post("calendars/", name="Holidays", weekly_days_off=[])["id"]
    for week in range(50):
        day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + (3 + 7 * week) * 86_400))
        site.api.post(f"calendars/{calendar}/days/", date=day)
    return calendar


def _quartz(rig: Rig, triggers: int, second: int) -> list[Callable[[], float]]:
    """Empty where Java or Quartz is missing."""
    if not (shutil.which("javac") and all(jar.exists() for jar in JARS)):
        return []
    database, classes = rig.database(), ":".join(map(str, [*JARS, rig.folder]))
    rig.run("javac", "-cp", classes, "-d", rig.folder, ROOT / "benchmarks/peers/Quartz.java")
    url = f"jdbc:postgresql://{database.url.partition('@')[2]}?user=postgres"
    settings = triggers, f"{second}/{PERIOD} * * * * ?", QUARTZ_THREADS, QUARTZ_BATCH
    quartz = rig.start("java", "-cp", classes, "Quartz", url, *settings)
    wait_for(lambda: "started" in quartz.output or not quartz.running)
    assert quartz.running, quartz.output
    return [partial(_p99, database, "job", triggers, PERIOD, second)]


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
    due = ((time.time() + 2.5 - second) // period + 1) * period + second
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
