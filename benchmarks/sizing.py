"""What `up` carries on SQLite, and what a second scheduler and a second web process add on PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks import firing, items
from benchmarks.client import Client
from benchmarks.figures import Figure, medians
from benchmarks.rig import Installation, Rig
from tests.support.server import Server

TRIGGERS, PERIOD = 1000, 10


class Up(Installation):
    """`orchestrator up`, on SQLite."""

    def __init__(self, rig: Rig) -> None:
        self.server = Server(rig.folder / "up")
        rig.callback(self.server.close)
        self.port, self.token = self.server.start().port, self.server.token
        self.api: Client = self.client()


def sizes(rig: Rig) -> Iterator[Figure]:
    up, one, two = Up(rig), Installation(rig, workers=1), Installation(rig)
    rates = medians(3, *map(_adding, (up, one, two)))
    yield Figure("single adds on `up`", rates[0], rates[2], "PostgreSQL", unit="/s")
    yield Figure("single adds with two web processes", rates[2], rates[1], "with one", unit="/s")
    on_up = _lateness_on(up)
    up.server.close()
    turns = [firing.ours(rig, 10_000, second, beats=beats) for second, beats in ((0, 1), (10, 2))]
    alone, together, thousand = medians(2, *turns, firing.ours(rig, TRIGGERS, 20))
    yield Figure("1,000 triggers due in one second on `up`", on_up, thousand, "PostgreSQL")
    yield Figure("10,000 due in one second, with two schedulers", together, alone, "with one")


def _adding(site: Installation) -> partial[float]:
    queue = site.queue_with_trigger(max_jobs=3, items_per_job=100_000)
    return partial(items.posts_a_second, site, f"/api/v1/queues/{queue}/items/")


def _lateness_on(up: Up) -> float:
    """Milliseconds until all the jobs can be read. SQLite keeps no time of commit."""
    process, cron = up.process("Timed"), f"0/{PERIOD} * * * * ?"
    for n in range(TRIGGERS):
        up.api.post("time-triggers/", name=f"T{n}", process=process, cron=cron, count_jobs_by="none")

    def lateness(database: sqlite3.Connection) -> float:
        due = (time.time() // PERIOD + 1) * PERIOD
        time.sleep(max(0, due - 0.5 - time.time()))
        [(last,)] = database.execute("SELECT max(id) FROM jobs_job")
        while database.execute("SELECT max(id) FROM jobs_job").fetchone()[0] < last + TRIGGERS:
            time.sleep(0.01)
        return 1000 * (time.time() - due)

    with closing(sqlite3.connect(up.server.home / "orchestrator.sqlite3")) as database:
        return medians(3, partial(lateness, database))[0]
