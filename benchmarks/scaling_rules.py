"""`python -m benchmarks.scaling_rules [RULE ...]`: one workload, in the simulator and with real robots."""

import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.support.programs import wait_for
from tests.support.server import Api, Server

RULES = ("backlog", "claims", "arrivals")
TRIGGER = {"min_items": 1, "items_per_job": 4, "max_jobs": 6}
JOB = {"handling_seconds": 6, "startup_seconds": 15}
BURST, EVERY, BURSTS, ROBOTS = 6, 25, 4, 6
CONSUMER = Path(__file__).parent / "peers" / "slow_consumer.py"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            _connect_robots(server.start())
            print("| Rule | Run | Jobs | Idle jobs | Last claim | Wait p50 | Wait p95 |\n" + "|---" * 7 + "|")
            for rule in sys.argv[1:] or RULES:
                trigger = _trigger(server.api, rule)
                _show(rule, "simulated", _simulated(server.api, trigger))
                _show(rule, "live", _live(server.api, trigger))
        finally:
            server.close()


def _connect_robots(server: Server) -> None:
    key = server.machine()["key"]
    for _robot in range(ROBOTS):
        server.robot(key)
    wait_for(lambda: len(server.api.list("robots/")) == ROBOTS, 300)


def _trigger(api: Api, rule: str) -> dict[str, Any]:
    queue = api.post("queues/", name=rule)["id"]
    command, arguments = [sys.executable, str(CONSUMER)], JOB | {"queue": queue}
    process = api.post("processes/", name=rule, command=command, input_arguments=arguments)["id"]
    return api.post("queue-triggers/", name=rule, queue=queue, process=process, scaling=rule, **TRIGGER)


def _simulated(api: Api, trigger: dict[str, Any]) -> list[float]:
    arrivals = {"arrivals": "rate", "items": BURST, "every_seconds": EVERY, "for_seconds": EVERY * BURSTS}
    path = f"queue-triggers/{trigger['id']}/simulate/"
    [run] = api.post(path, robots=ROBOTS, settings=[{}], **arrivals, **JOB)["results"]
    names = ("jobs_started", "idle_jobs", "drain_seconds", "wait_p50_seconds", "wait_p95_seconds")
    return [run[name] for name in names]


def _live(api: Api, trigger: dict[str, Any]) -> list[float]:
    path, began = f"queues/{trigger['queue']}/items/", time.time() - EVERY
    for burst in range(1, BURSTS + 1):
        time.sleep(max(0, began + burst * EVERY - time.time()))
        api.post(f"{path}bulk/", items=[{"content": {}}] * BURST)
    while not all(job["ended_at"] for job in api.list("jobs/", trigger=trigger["id"])):
        time.sleep(2)
    jobs, items = api.list("jobs/", trigger=trigger["id"]), api.list(path)
    assert {item["status"] for item in items} == {"successful"}, items
    waits = sorted(_at(item["started_at"]) - _at(item["created_at"]) for item in items)
    idle = len(jobs) - len({item["job"] for item in items})
    last_claim = max(_at(item["started_at"]) for item in items) - began
    return [len(jobs), idle, last_claim, waits[(len(waits) - 1) // 2], waits[(len(waits) * 95 - 1) // 100]]


def _at(instant: str) -> float:
    return datetime.fromisoformat(instant).timestamp()


def _show(rule: str, run: str, figures: list[float]) -> None:
    cells = [*map(str, figures[:2]), *(f"{seconds:.0f} s" for seconds in figures[2:])]
    print(f"| `{rule}` | {run} | {' | '.join(cells)} |", flush=True)


main()
