"""What waiting robots cost the server, and what the processes weigh."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks import seeding
from benchmarks.figures import Figure, median_times, medians
from benchmarks.rig import Installation, Rig
from tests.support.programs import wait_for
from tests.support.server import Program, Server

ROBOTS, PAGES = 1000, 40
LONG_POLL, ARRIVING = 25, 10  # seconds


class PlayedRobot:
    """Speaks the agent's protocol, without running anything."""

    def __init__(self, site: Installation, key: str, hostname: str = "host") -> None:
        self.site, self.client, self.identity = site, site.client(key), {"session": str(uuid.uuid4())}
        self.identity |= self.say("connect", hostname=hostname, account="robot")

    def say(self, route: str, **body: Any) -> Any:
        return self.client.post(f"/api/robot/{route}/", **self.identity, **body)

    def next_job(self) -> Any:
        while True:
            answer = self.say("wait", seconds=LONG_POLL)
            if answer["work"] and (job := self.say("take")):
                return job
            time.sleep(answer["retry_after"])

    def work_off(self, job: Any, queue: int) -> None:
        script = self.site.client(job["token"])
        while item := script.post(f"queues/{queue}/claim/"):
            script.post(f"queue-items/{item['id']}/result/", status="successful")
        self.say(f"jobs/{job['id']}/finish", run=job["run"], exit_code=0)

    def wait_until(self, dismissed: threading.Event) -> None:
        """Its first poll is cut short, so that the robots' polls end at all moments."""
        self.client.connection.close()
        time.sleep(random.uniform(0, ARRIVING))
        seconds = random.uniform(0, LONG_POLL)
        while not dismissed.is_set():
            assert self.say("wait", seconds=seconds) == {"work": False, "retry_after": 0}
            seconds = LONG_POLL


def page_beside_waiting_robots(rig: Rig) -> Iterator[Figure]:
    site = Installation(rig)
    seeding.time_triggers(site, 50, "0 0 9 1 1 ?")
    key = site.api.post("machines/", name="M", runtimes=ROBOTS)["key"]
    robots = [PlayedRobot(site, key, f"host{n}") for n in range(ROBOTS)]

    def alone() -> float:
        return median_times(PAGES, partial(site.browser.send, "GET", "/admin/triggers/trigger/"))[0]

    def beside() -> float:
        dismissed = threading.Event()
        with ThreadPoolExecutor(ROBOTS) as pool:
            polls = [pool.submit(robot.wait_until, dismissed) for robot in robots]
            try:
                time.sleep(ARRIVING + 2)
                milliseconds = alone()
            finally:
                dismissed.set()
        for poll in polls:
            poll.result()
        return milliseconds

    yield Figure("Triggers page with 1,000 robots waiting", *medians(5, beside, alone), "with none", 1.5)


def memory(rig: Rig) -> Iterator[Figure]:
    server = Server(rig.folder / "up")
    rig.callback(server.close)
    robot = server.start().robot()
    wait_for(lambda: server.health().is_success and server.api.list("robots/"))
    time.sleep(30)
    yield Figure("`up`, idle", _megabytes(server), 200, "limit", 1, unit="MB")
    yield Figure("a robot, idle", _megabytes(robot), 50, "limit", 1, unit="MB")


def _megabytes(program: Program) -> float:
    return sum(process.memory_info().rss for process in program.family()) / 1e6
