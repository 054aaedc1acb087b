"""Adding items over HTTP, and how soon a robot has their job."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import procrastinate

from benchmarks.figures import Figure, median_times, medians, milliseconds
from benchmarks.peers import deferring
from benchmarks.rig import Database, Installation, Rig
from benchmarks.robots import PlayedRobot

CONTENT = {"invoice": "INV-000123", "supplier": "Example Ltd", "amount": "1234.50"}
BULK = 15_000
CLIENTS, ADDS_EACH = 8, 150
SETTLE = 0.1  # seconds for a robot or a worker to be waiting again


def latency(rig: Rig) -> Iterator[Figure]:
    site, database = Installation(rig), rig.database()
    queue, robot = site.queue_with_trigger(), PlayedRobot(site, site.api.post("machines/", name="M")["key"])
    task = _procrastinate(rig, database).tasks["start"]
    work = "from benchmarks.peers.deferring import work; work()"
    worker = rig.start(sys.executable, "-c", work, DATABASE_URL=database.url)
    waiting = rig.enter_context(ThreadPoolExecutor(1))

    def ours() -> float:
        taken = waiting.submit(lambda: (robot.next_job(), time.time()))
        time.sleep(SETTLE)
        posted = time.time()
        site.api.post(f"queues/{queue}/items/", content=CONTENT)
        job, started = taken.result()
        robot.work_off(job, queue)
        return 1000 * (started - posted)

    def theirs() -> float:
        time.sleep(SETTLE)
        before, deferred = worker.output, time.time()
        task.defer(**CONTENT)
        while worker.output == before:
            time.sleep(SETTLE)
        return 1000 * (float(worker.output.split()[-1]) - deferred)

    yield Figure("item POSTed until a robot has its job, p50", *medians(60, ours, theirs), "procrastinate", 3)


def bulk_add(rig: Rig) -> Iterator[Figure]:
    site, database = Installation(rig), rig.database()
    queue, task = site.queue_with_trigger(), _procrastinate(rig, database).tasks["start"]
    database.execute("CREATE TABLE copied (id bigserial PRIMARY KEY, content jsonb)")

    def copy() -> None:
        with database.connection.cursor().copy("COPY copied (content) FROM STDIN") as rows:
            for _row in range(BULK):
                rows.write_row([json.dumps(CONTENT)])

    add = partial(site.api.post, f"queues/{queue}/items/bulk/", items=[{"content": CONTENT}] * BULK)
    ours, theirs, raw = median_times(5, add, lambda: task.batch_defer(*[CONTENT] * BULK), copy)
    yield Figure("bulk add of 15,000 over HTTP", ours, theirs, "procrastinate", 1)
    yield Figure("bulk add of 15,000 over HTTP", ours, raw, "raw COPY", 8)


def single_adds(rig: Rig) -> Iterator[Figure]:
    site = _with_bare_view(rig)
    # It has one job and room for more, so every add must count the backlog.
    queue = site.queue_with_trigger(max_jobs=3, items_per_job=100_000)
    paths = f"/api/v1/queues/{queue}/items/", "/bare/"
    ours, bare = medians(5, *(partial(_adds_a_second, site, path) for path in paths))
    yield Figure("single adds over HTTP, 8 clients", ours, bare, "bare DRF view", at_least=0.6, unit="/s")


def claims(rig: Rig) -> Iterator[Figure]:
    site = _with_bare_view(rig)
    queue = site.queue_with_trigger(max_jobs=CLIENTS, items_per_job=1)
    key = site.api.post("machines/", name="M")["key"]
    add = partial(site.api.post, f"queues/{queue}/items/bulk/")
    add(items=[{"content": CONTENT}] * CLIENTS)
    tokens = [PlayedRobot(site, key, f"host{n}").next_job()["token"] for n in range(CLIENTS)]

    def consume(token: str) -> None:
        script = site.client(token)
        while item := script.post(f"queues/{queue}/claim/"):
            script.post(f"queue-items/{item['id']}/result/", status="successful", output={"posted": True})

    def ours() -> float:
        site.database.execute("TRUNCATE queues_queueitem CASCADE")
        add(items=[{"content": CONTENT}] * CLIENTS * ADDS_EACH)
        return _a_second(consume, tokens)

    rates = medians(5, ours, partial(_adds_a_second, site, "/bare/"))
    yield Figure("claim and result, 8 consumers", *rates, "bare DRF view", at_least=0.25, unit="/s")


def _with_bare_view(rig: Rig) -> Installation:
    site = Installation(rig, DJANGO_SETTINGS_MODULE="benchmarks.peers.bare_settings")
    site.database.execute("CREATE TABLE bare (id bigserial PRIMARY KEY, content jsonb)")
    return site


def _adds_a_second(site: Installation, path: str) -> float:
    site.database.execute("TRUNCATE queues_queueitem, bare CASCADE")
    return posts_a_second(site, path)


def posts_a_second(site: Installation, path: str) -> float:
    body = json.dumps({"content": CONTENT}).encode()

    def add_many(token: str) -> None:
        client = site.client(token)
        for _add in range(ADDS_EACH):
            client.send("POST", path, body)

    return _a_second(add_many, [site.token] * CLIENTS)


def _a_second(work: Callable[[str], None], tokens: list[str]) -> float:
    """Items a second, when a client for each token handles its share."""
    with ThreadPoolExecutor(CLIENTS) as pool:
        return 1000 * CLIENTS * ADDS_EACH / milliseconds(lambda: list(pool.map(work, tokens)))


def _procrastinate(rig: Rig, database: Database) -> procrastinate.App:
    app = rig.enter_context(
        deferring.make_app(procrastinate.SyncPsycopgConnector(conninfo=database.url)).open()
    )
    app.schema_manager.apply_schema()
    return app
