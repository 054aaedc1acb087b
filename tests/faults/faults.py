"""The faults. A seed fixes their order and the pauses between them."""

import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import httpx
import psutil

from tests.faults.deployments import PATIENCE, Cluster
from tests.support.programs import wait_for

LONG_OUTAGE = 75  # seconds: past the minute after which a run counts as missed
LINES_IN_AN_OUTAGE = 40  # per process


class Faults:
    def __init__(self, deployment, workload, seed):
        self.deployment, self.workload, self.api = deployment, workload, workload.api
        self.random = random.Random(seed)
        self.facts = Counter()

    def plan(self, number, *, long):
        """Every kind strikes once before any strikes again. The long ones are extra."""
        kinds, plan = list(self._kinds().items()), []
        while len(plan) < number:
            plan += self.random.sample(kinds, len(kinds))
        plan = plan[:number]
        for fault in self._long_kinds().items() if long else ():
            plan.insert(self.random.randrange(len(plan) + 1), fault)
        return [(name, partial(strike, self.random.random())) for name, strike in plan]

    def _kinds(self):
        site = self.deployment
        kinds = {
            "kill -9 an agent": self.kill_agent,
            "kill -9 a job": self.kill_job,
            "kill -9 a scheduler mid-batch": self.kill_mid_batch,
            "freeze a scheduler mid-batch": self.freeze_mid_batch,
            "database down briefly": self.short_outage,
        }
        if not isinstance(site, Cluster):
            return kinds | {"kill -9 up": partial(self.kill, site.up)}
        kinds |= {"kill -9 PostgreSQL": self.kill_postgres, "kill -9 Redis": self.kill_redis}
        return kinds | {
            f"kill -9 {each.name}": partial(self.kill, each)
            for each in (*site.webs, *site.beats, site.worker)
        }

    def _long_kinds(self):
        kinds = {f"database down for {LONG_OUTAGE} s": self.long_outage}
        if isinstance(self.deployment, Cluster):
            kinds["freeze a beat until the other takes over"] = self.freeze_for_good
        return kinds

    # Each takes a number from 0 to 1, which chooses its victim or its timing.

    def kill(self, service, chance):
        service.wait()
        time.sleep(2 * chance)
        service.restart()

    def kill_agent(self, chance):
        """Only the agent: its job works on, and may give a late result."""
        robot = self._busy_robot(chance)
        for orphan in robot.program.family()[1:]:
            self.deployment.callback(_kill, orphan)
        robot.program.process.kill()
        robot.restart()
        self.facts["agents_killed"] += 1

    def kill_job(self, chance):
        for process in self._busy_robot(chance).program.family()[1:]:
            _kill(process)
        self.facts["jobs_killed"] += 1

    def kill_mid_batch(self, chance):
        self.deployment.freeze_mid_batch().restart()

    def freeze_mid_batch(self, chance):
        frozen = self.deployment.freeze_mid_batch()
        time.sleep(1 + 2 * chance)
        frozen.thaw()

    def freeze_for_good(self, chance):
        self.deployment.wait()
        frozen = self.deployment.freeze_mid_batch()
        self._see_a_fresh_job_run()
        frozen.thaw()

    def kill_postgres(self, chance):
        self.deployment.kill_postgres()
        time.sleep(2 * chance)
        self.deployment.postgres.start()

    def kill_redis(self, chance):
        redis = self.deployment.redis
        redis.wait()
        redis.program.kill()
        self._see_a_fresh_job_run()
        redis.start()
        self.deployment.wait_for_heartbeats()  # now, or a later kill of the worker would mend it

    def short_outage(self, chance):
        with self.deployment.database_down():
            time.sleep(1 + 2 * chance)

    def long_outage(self, chance):
        """A job ends in the middle of it, and its result must get through afterwards."""
        self.deployment.wait()
        gate = self.deployment.folder / "gate"
        job = self._running_job(f'until [ -e "{gate}" ]; do sleep 0.5; done')
        lines_before = self._log_lines()
        with self.deployment.database_down():
            over = time.monotonic() + LONG_OUTAGE
            gate.touch()
            self._see_503()
            time.sleep(max(0, over - time.monotonic()))
            logged = self._log_lines() - lines_before
        assert max(logged.values(), default=0) <= LINES_IN_AN_OUTAGE, f"the logs were flooded: {logged}"
        ended = wait_for(lambda: (now := self.api.get(f"jobs/{job['id']}/"))["ended_at"] and now, PATIENCE)
        assert ended["state"] == "successful", ended
        self.facts["long_outages"] += 1

    def _busy_robot(self, chance):
        def busy():
            return [robot for robot in self.deployment.robots if robot.ready() and robot.program.family()[1:]]

        robots = wait_for(busy, PATIENCE)
        return robots[int(chance * len(robots))]

    def _see_a_fresh_job_run(self):
        """From a firing that is due after now, to the end of its job on a robot."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))

        def fresh():
            time.sleep(0.5)
            page = self.api.get("jobs/", trigger=self.workload.steady["id"], state="successful", page_size=5)
            return any(job["scheduled_for"] >= now for job in page["results"])

        wait_for(fresh, PATIENCE)

    def _running_job(self, script):
        process = self.workload.shell_process("gated", script)
        job = self.api.post("jobs/", process=process["id"], priority=100)
        wait_for(lambda: f"job {job['key']}" in self.workload.ran(), PATIENCE)
        return job

    def _see_503(self):
        url, node = self.deployment.urls[0], self.api.nodes[0]
        answers = [node.post("accounts/", json={"name": "never stored"}, timeout=PATIENCE)]
        if isinstance(self.deployment, Cluster):  # a locked SQLite file can still be read
            answers.append(
                httpx.get(f"{url}/admin/", cookies={"sessionid": "x" * 32}, timeout=PATIENCE, trust_env=False)
            )
            assert "database" in node.get(f"{url}/healthz").json()["problems"]
        for answer in answers:
            assert (answer.status_code, "Retry-After" in answer.headers) == (503, True), answer.text

    def _log_lines(self):
        return Counter(
            {name: each.program.output.count("\n") for name, each in self.deployment.services.items()}
        )


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
