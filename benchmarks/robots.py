"""What waiting robots cost the server, and what the processes weigh."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from benchmarks import seeding
from benchmarks.figures import Figure, median_times
from benchmarks.rig import Installation, Rig
from tests.support.programs import wait_for
from tests.support.server import Program, Server

ROBOTS, LONG_POLL = 1000, 25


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

    def wait_until_the_server_goes(self, delay: float) -> None:
        time.sleep(delay)
        with suppress(OSError):
            self.next_job()


def page_beside_waiting_robots(rig: Rig) -> Iterator[Figure]:
    site = Installation(rig)
    seeding.time_triggers(site, 50, "0 0 9 1 1 ?")
    key = site.api.post("machines/", name="M", runtimes=ROBOTS)["key"]
    robots = [PlayedRobot(site, key, f"host{n}") for n in range(ROBOTS)]
    page = partial(site.browser.send, "GET", "/admin/triggers/trigger/")
    [alone] = median_times(100, page)
    for robot in robots:
        robot.client.connection.close()
        delay = random.uniform(0, LONG_POLL)
        threading.Thread(target=robot.wait_until_the_server_goes, args=[delay], daemon=True).start()
    time.sleep(LONG_POLL + 5)
    [beside] = median_times(100, page)
    heard = "SELECT count(*) FROM jobs_robot WHERE last_seen_at > now() - interval '30 seconds'"
    assert site.database.value(heard) == ROBOTS
    yield Figure("Triggers page with 1,000 robots waiting", beside, alone, "with none", 1.5)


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
