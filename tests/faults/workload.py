"""What the product is asked to do while faults strike, all through its API."""

import random
import sys
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from tests.faults.checker import unfinished
from tests.faults.client import PatientApi
from tests.faults.event_work import EventWork
from tests.faults.evidence import Evidence, Limits
from tests.faults.held_work import HeldWork
from tests.faults.machinery import PATIENCE, slowly
from tests.faults.office_work import AlertWork, ApprovalWork, PackageWork
from tests.support.programs import wait_for

LIMITS = Limits(runtimes=3, queue_jobs=2, pending=20)
MOST_NEW_ITEMS = 30  # so that a slow machine can catch up in the end
NOTE_JOB = 'echo "job $UIPATH_JOB_KEY" >> "$0"'


class Workload:
    def __init__(self, deployment, seed):
        self.deployment, self.seed, self.random = deployment, seed, random.Random(seed)
        self.token = deployment.run("create_token", "admin")
        self.api = PatientApi(deployment.client_urls, self.token)
        self.ledger = deployment.folder / "ledger"
        self.ledger.touch()
        self.time_triggers, self.acknowledged = [], []
        self._enough = threading.Event()
        self._feeders, self._feeding_errors = [], []

    def start_what_was_released(self, robot_code):
        """The work that the first release can do, on two robots."""
        self.alerts = AlertWork(self.api, self.deployment)
        self.machine = self.api.post("machines/", name="m", runtimes=LIMITS.runtimes)
        for name in ("robot3", "robot4"):
            self.deployment.add_robot(self.machine["key"], name, "robot", robot_code)
        self._add_queue()
        self._add_time_triggers()
        self.gate = self.deployment.folder / "gate"
        self.gated = self.shell_process("gated", f'until [ -e "{self.gate}" ]; do sleep 0.2; done')
        self.deployment.callback(self._enough.set)
        self._repeat(self._add_items, 0.5, 3)

    def start_the_rest(self):
        """Two more robots get the work that needs today's agent and library."""
        account = self.api.post("accounts/", name="recent")["id"]
        for name in ("robot1", "robot2"):
            self.deployment.add_robot(self.machine["key"], name, "recent")
        self.alerts.ask_for_single_messages()
        self.held = HeldWork(self.api, self.ledger)
        self.approvals = ApprovalWork(self.api, self.deployment)
        self.packages = PackageWork(self.api, self.ledger, self.deployment.package_disk.folder)
        # A file trigger can name only a robot that has connected.
        wait_for(lambda: "robot1" in {each["hostname"] for each in self.api.list("robots/")}, PATIENCE)
        self.events = EventWork(self.api, self.ledger, self.machine["id"], account, self.seed)
        self.served += [self.events.process, self.packages.process]
        self._repeat(self.held.keep_going, 1, 3)
        self._repeat(self.events.keep_going, 2, 6)
        self._repeat(self.events.drop_file, 3, 12)
        self._repeat(self.approvals.keep_going, 3, 9)
        self._repeat(self.packages.keep_going, 15, 30)

    def check_supply(self):
        if self._feeding_errors:
            raise self._feeding_errors[0]

    def stop(self):
        """Stop the supply of work. Every instant up to now must be accounted for."""
        self._enough.set()
        for feeder in self._feeders:
            feeder.join()
        self.check_supply()
        self.until = datetime.fromtimestamp(self.deployment.clock.now(), UTC)
        for trigger in self.time_triggers:
            self.api.patch(f"time-triggers/{trigger['id']}/", enabled=False)

    def shell_process(self, name, then="true"):
        return self.api.post(
            "processes/", name=name, command=["sh", "-c", f"{NOTE_JOB}; {then}", str(self.ledger)]
        )

    @contextmanager
    def job_in_flight(self):
        """A job runs until `gate` is touched, and must have succeeded afterwards."""
        self.gate.unlink(missing_ok=True)
        job = self.api.post("jobs/", process=self.gated["id"], priority=100)
        wait_for(lambda: f"job {job['key']}" in self.ran(), PATIENCE)
        yield
        self.gate.touch()
        ended = wait_for(
            slowly(lambda: (now := self.api.get(f"jobs/{job['id']}/"))["ended_at"] and now), PATIENCE
        )
        assert ended["state"] == "successful", ended

    def ran(self):
        return self.ledger.read_text().splitlines()

    def has_doubled(self):
        jobs = self.api.list("jobs/", trigger=self.each_second["id"])
        return len({job["scheduled_for"] for job in jobs}) < len(jobs)

    def work_is_left(self):
        """What robots could still do. An item of a job that was given up waits 24 hours, by design."""
        jobs = [self.api.get("jobs/", state="running", page_size=1)]
        jobs += [self.api.get("jobs/", state="pending", process=each, page_size=1) for each in self.served]
        items = self.api.get(f"queues/{self.queue['id']}/items/", status="new", page_size=1)
        self.held.release_lost()
        self.events.restart_failed()
        return (
            any(page["results"] for page in [*jobs, items])
            or self.held.is_backfilling()
            or bool(unfinished(self.events.evidence()))
        )

    def evidence(self, **facts):
        """Read past the relays, and with more patience, since the lists are long."""
        api, clock = PatientApi(self.deployment.urls, self.token, PATIENCE), self.deployment.clock
        alerts, messages = self.alerts.evidence()
        return Evidence(
            limits=LIMITS,
            until=self.until,
            time_triggers=self.time_triggers,
            queue_trigger=self.queue_trigger["id"],
            capped_process=self.capped,
            served_processes=self.served,
            firings={
                each["id"]: api.list(f"time-triggers/{each['id']}/firings/") for each in self.time_triggers
            },
            jobs=api.list("jobs/"),
            items=api.list(f"queues/{self.queue['id']}/items/"),
            alerts=alerts,
            messages=messages,
            approvals=self.approvals.evidence(),
            packages=self.packages.evidence(),
            latest=max([clock.now(), *clock.repeated]),
            repeated_seconds=clock.repeated,
            acknowledged=self.acknowledged,
            ledger=self.ran(),
            server_errors=self.api.server_errors + api.server_errors,
            holds=self.held.evidence(),
            events=self.events.evidence(),
            **facts,
        )

    def _add_queue(self):
        api = self.api
        self.queue = api.post("queues/", name="work", max_retries=5, retry_abandoned=True)
        command = [sys.executable, str(Path(__file__).with_name("consumer.py"))]
        arguments = {"queue": "work", "ledger": str(self.ledger)}
        consumer = api.post("processes/", name="consumer", command=command, input_arguments=arguments)
        self.served = [consumer["id"]]
        scale = {"max_jobs": LIMITS.queue_jobs, "items_per_job": 1}
        self.queue_trigger = api.post(
            "queue-triggers/", name="consume", process=consumer["id"], queue=self.queue["id"], **scale
        )

    def _add_time_triggers(self):
        self.served.append(process := self.shell_process("quick", "sleep 0.5")["id"])
        self.steady = self._every(4, process, count_jobs_by="none", priority=70)
        self._every(10, process, count_jobs_by="none", missed_runs="run_all")
        # No robot has this account, so these jobs stay pending: they fill batches, and meet the limit.
        nobody = self.api.post("accounts/", name="nobody")["id"]
        parked, self.capped = (self.shell_process(name)["id"] for name in ("parked", "capped"))
        self.each_second = self._every(1, parked, account=nobody, count_jobs_by="none")
        self._every(2, parked, account=nobody, count_jobs_by="none", job_count=2, missed_runs="run_once")
        for job_count in (13, LIMITS.pending):
            self._every(1, self.capped, account=nobody, job_count=job_count)

    def _every(self, seconds, process, **options):
        name, cron = f"trigger {len(self.time_triggers) + 1}", f"*/{seconds} * * * * ?"
        trigger = self.api.post("time-triggers/", name=name, process=process, cron=cron, **options)
        self.time_triggers.append(trigger | {"period": seconds})
        return trigger

    def _repeat(self, action, *seconds):
        """Each supply has a thread, so that one which waits for the server holds up no other."""
        pauses = random.Random(f"{self.seed} {len(self._feeders)}")

        def feed():
            try:
                while True:
                    action()
                    if self._enough.wait(pauses.uniform(*seconds)):
                        return
            except Exception as error:
                self._feeding_errors.append(error)

        self._feeders.append(threading.Thread(target=feed, daemon=True))
        self._feeders[-1].start()

    def _add_items(self):
        path = f"queues/{self.queue['id']}/items/"
        if len(self.api.get(path, status="new", page_size=MOST_NEW_ITEMS)["results"]) == MOST_NEW_ITEMS:
            return
        if self.random.random() < 0.8:
            self.api.post(path, **(items := [self._item()])[0])
        else:
            self.api.post(f"{path}bulk/", items=(items := [self._item() for _ in range(4)]))
        self.acknowledged += [item["reference"] for item in items]

    def _item(self):
        return {"reference": uuid.uuid4().hex, "content": {"fails_once": self.random.random() < 0.2}}
