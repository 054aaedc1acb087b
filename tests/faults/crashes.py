"""The faults that end, freeze or stop a process."""

import time
from collections import Counter
from contextlib import suppress
from functools import partial

import httpx
import psutil

from tests.faults.client import PatientApi
from tests.faults.cluster import Cluster
from tests.faults.machinery import PATIENCE, slowly
from tests.faults.storm import EVERYTHING, Kind
from tests.support.programs import wait_for

LONG_OUTAGE = 75  # seconds: past the minute after which a run counts as missed
LINES_IN_AN_OUTAGE = 40  # per process


class Crashes:
    def __init__(self, deployment, workload, facts):
        self.deployment, self.workload, self.facts = deployment, workload, facts
        self.api = PatientApi(deployment.urls, workload.token)

    def kinds(self, *, long):
        site = self.deployment
        batch = {"database", "beat1", "beat2"}
        kinds = {
            "kill -9 an agent": Kind(self.kill_agent, {"agents"}),
            "kill -9 a job": Kind(self.kill_job, {"jobs"}),
            "kill -9 a scheduler mid-batch": Kind(self.kill_mid_batch, batch),
            "freeze a scheduler mid-batch": Kind(self.freeze_mid_batch, batch),
            "database down briefly": Kind(self.short_outage, {"database"}),
        }
        if long:
            kinds[f"database down for {LONG_OUTAGE} s"] = Kind(self.long_outage, {EVERYTHING}, once=True)
        if not isinstance(site, Cluster):
            return kinds | {"kill -9 up": Kind(partial(self.kill, site.up), {"database"})}
        if long:
            kinds["freeze a beat until the other takes over"] = Kind(self.freeze_for_good, batch, once=True)
        kinds["kill -9 PostgreSQL"] = Kind(self.kill_postgres, {"database"})
        kinds["kill -9 Redis"] = Kind(self.kill_redis, {"worker"})
        return kinds | {
            f"kill -9 {each.name}": Kind(partial(self.kill, each), {each.name}) for each in site.servers
        }

    def kill(self, service, chance):
        service.wait()
        service.restart()

    def kill_agent(self, chance):
        """Only the agent: its job works on, and may give a late result."""
        robot = self._busy_robot(chance)
        for orphan in robot.program.family()[1:]:
            self.deployment.callback(_kill, orphan)
        robot.program.process.kill()
        self.facts["agents_killed"][robot.name] += 1
        robot.restart()

    def kill_job(self, chance):
        robot = self._busy_robot(chance)
        self.facts["jobs_hit"][robot.name] += 1
        for process in robot.program.family()[1:]:
            _kill(process)

    def kill_mid_batch(self, chance):
        self.deployment.freeze_mid_batch().restart()

    def freeze_mid_batch(self, chance):
        frozen = self.deployment.freeze_mid_batch()
        time.sleep(1 + 2 * chance)
        frozen.thaw()

    def freeze_for_good(self, chance):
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
        with self.workload.job_in_flight():
            lines_before = self._log_lines()
            with self.deployment.database_down():
                over = time.monotonic() + LONG_OUTAGE
                self.workload.gate.touch()
                self._see_503()
                time.sleep(max(0, over - time.monotonic()))
                logged = self._log_lines() - lines_before
        assert max(logged.values(), default=0) <= LINES_IN_AN_OUTAGE, f"the logs were flooded: {logged}"
        self.facts["long_outages"] += 1

    def _busy_robot(self, chance):
        def busy():
            return [robot for robot in self.deployment.robots if robot.program.family()[1:]]

        robots = wait_for(busy, PATIENCE)
        return robots[int(chance * len(robots))]

    def _see_a_fresh_job_run(self):
        """From a firing that is due after now, to the end of its job on a robot."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.deployment.clock.now() + 1))

        def fresh():
            page = self.api.get("jobs/", trigger=self.workload.steady["id"], state="successful", page_size=5)
            return any(job["scheduled_for"] >= now for job in page["results"])

        wait_for(slowly(fresh), PATIENCE)

    def _see_503(self):
        url, node = self.deployment.urls[0], self.api.nodes[0]
        answers = [node.post("accounts/", json={"name": "never stored"}, timeout=PATIENCE)]
        if isinstance(self.deployment, Cluster):  # a locked SQLite file can still be read
            answers.append(
                httpx.get(f"{url}/admin/", cookies={"sessionid": "x" * 32}, timeout=PATIENCE, trust_env=False)
            )
            assert "database" in node.get(f"{url}/healthz", timeout=PATIENCE).json()["problems"]
        for answer in answers:
            assert (answer.status_code, "Retry-After" in answer.headers) == (503, True), answer.text

    def _log_lines(self):
        return Counter(
            {name: each.program.output.count("\n") for name, each in self.deployment.services.items()}
        )


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
