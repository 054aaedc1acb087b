"""The parts of the workload that people do: approving changes, publishing packages and hearing of alerts."""

import hashlib
import json
from contextlib import suppress
from datetime import date, timedelta

from tests.faults.client import PatientApi
from tests.faults.evidence import Approvals, Packages
from tests.faults.machinery import PATIENCE, slowly
from tests.support.packages import package
from tests.support.programs import wait_for

SCRIPT = """
import os
with open({ledger!r}, "a") as ledger:
    ledger.write(f"job {{os.environ['UIPATH_JOB_KEY']}}\\n")
"""


class ApprovalWork:
    def __init__(self, api, deployment):
        self.api, self.decided = api, {}
        user = api.post("users/", username="approver")["id"]
        api.post("roles/", user=user, role="operator")
        token = api.post("tokens/", user=user, name="approvals")["token"]
        self.approver = PatientApi(deployment.client_urls, token)
        self.approver.server_errors = api.server_errors
        self.calendar = api.post("calendars/", name="guarded", needs_approval=True)["id"]

    def keep_going(self):
        """Ask for one more date. Every third is rejected."""
        day = str(date(2040, 1, 1) + timedelta(len(self.decided)))
        request = self.api.post(f"calendars/{self.calendar}/days/", date=day, reason=day)
        verb, state = ("reject", "rejected") if len(self.decided) % 3 == 1 else ("approve", "approved")
        # 409 answers a repeat whose first try got through.
        self.approver.call(
            "POST", f"calendar-requests/{request['id']}/{verb}/", accept=409, json={"comment": day}
        )
        self.decided[day] = state

    def evidence(self):
        dates = [day["date"] for day in self.api.list(f"calendars/{self.calendar}/days/")]
        return Approvals(self.decided, self.api.list("calendar-requests/"), dates)


class PackageWork:
    def __init__(self, api, ledger, folder):
        self.api, self.script, self.folder = api, SCRIPT.format(ledger=str(ledger)), folder
        self.published = {}
        self._publish()
        [self.process] = [each["id"] for each in api.list("processes/", name="greeter")]

    def keep_going(self):
        """A robot has to fetch and build each version."""
        self._publish()
        self.api.post("jobs/", process=self.process)

    def evidence(self):
        intact = {hashlib.sha256(file.read_bytes()).hexdigest() for file in self.folder.rglob("*.zip")}
        return Packages(self.published, self.api.list("packages/"), intact)

    def _publish(self):
        version = f"1.{len(self.published)}"
        content = package(self.script, version=version).read()
        self.api.call("POST", "packages/", files={"file": ("package.zip", content)})
        self.published[version] = hashlib.sha256(content).hexdigest()


class AlertWork:
    def __init__(self, api, deployment):
        self.api, self.receiver = api, deployment.receiver
        hook = {"kind": "webhook", "url": f"{deployment.receiver_url}/hook", "min_severity": "info"}
        self.path = f"alert-destinations/{api.post('alert-destinations/', name='hook', **hook)['id']}/"

    def ask_for_single_messages(self):
        self.api.patch(self.path, events=["alert.opened", "alert.resolved"])

    def send_a_test(self):
        self.api.post(f"{self.path}test/")

    def evidence(self):
        """The alerts so far, and the messages once they have had time to come."""
        alerts = self.api.list("alerts/")

        def all_came():
            told = {each["data"]["id"] for each in self._messages() if each["type"] == "alert.opened"}
            return told >= {alert["id"] for alert in alerts} or self._hurry()

        with suppress(AssertionError):  # the checker says which are missing
            wait_for(slowly(all_came), PATIENCE)
        return alerts, self._messages()

    def _hurry(self):
        """As an operator would press "Retry now": after a fault the next attempt can be hours away."""
        for delivery in self.api.list("alert-deliveries/", state="pending"):
            self.api.call("POST", f"alert-deliveries/{delivery['id']}/retry/", accept=409)

    def _messages(self):
        whole = [each for each in self.receiver.received if len(each[0]) == int(each[1]["Content-Length"])]
        return [json.loads(body) | {"key": headers["webhook-id"]} for body, headers in whole]
