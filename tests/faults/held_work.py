"""The part of the workload with a lock, retries and a backfill."""

import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.faults.evidence import RETRY_DELAY, TRY_AGAIN, Holds

DAYS = 6
SURELY_OVER = 10  # seconds


class HeldWork:
    def __init__(self, api, ledger):
        self.api, self.ledger = api, ledger.with_name("guarded")
        self.ledger.touch()
        self.lock = api.post("locks/", name="login")["id"]
        command = [sys.executable, str(Path(__file__).with_name("guarded.py")), str(ledger), str(self.ledger)]
        retries = {"retries": 2, "retry_delay_seconds": RETRY_DELAY, "retry_exit_codes": [TRY_AGAIN]}
        process = api.post("processes/", name="guarded", command=command, locks=[self.lock], **retries)
        self.process = process["id"]
        daily = {"cron": "0 0 9 * * ?", "timezone": "UTC", "enabled": False}
        daily["priority"] = 60  # or its jobs would wait behind all others, and seldom meet at the lock
        self.daily = api.post("time-triggers/", name="daily", process=self.process, **daily)["id"]
        self.days, self._lost_since = [], {}

    def keep_going(self):
        """As an operator would: free the lock of a lost job, and backfill more days once these are done."""
        self.release_lost()
        if not self.is_backfilling():
            days = [datetime(2020, 1, 1, 9, tzinfo=UTC) + timedelta(len(self.days) + n) for n in range(DAYS)]
            dates = {"date_from": str(days[0].date()), "date_to": str(days[-1].date())}
            self.api.post(f"time-triggers/{self.daily}/backfill/", at_once=3, **dates)
            self.days += [f"{day:%Y-%m-%dT%H:%M:%SZ}" for day in days]

    def release_lost(self):
        for job in (self.api.get(f"jobs/{pk}/") for pk in self.api.get(f"locks/{self.lock}/")["holders"]):
            if job["outcome_unknown"] and self._is_over(job):
                self.api.call("POST", f"jobs/{job['id']}/release-locks/", accept=409)

    def is_backfilling(self):
        return bool(self.api.get("backfills/", state="running")["results"])

    def evidence(self):
        return Holds(self.process, self.days, self.ledger.read_text().splitlines())

    def _is_over(self, job):
        since = self._lost_since.setdefault(job["id"], time.monotonic())
        return f"leave {job['key']}" in self.ledger.read_text() or time.monotonic() - since > SURELY_OVER
