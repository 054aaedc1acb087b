"""The part of the workload with repeated calls, a diamond of after triggers behind them, and files."""

import random
import sys
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from tests.faults.checker import unfinished
from tests.faults.evidence import DIAMOND, Events

MOST_UNFINISHED = 2  # chains or files, so that they leave the robots time for the other work


class EventWork:
    def __init__(self, api, ledger, machine, account, seed):
        self.api, self.account, self.random = api, account, random.Random(seed)
        self.ledger, self.inbox = ledger.with_name("steps"), ledger.with_name("inbox")
        self.ledger.touch()
        self.inbox.mkdir()
        command = [sys.executable, str(Path(__file__).with_name("step.py"))]
        arguments = {"ledger": str(ledger), "steps": str(self.ledger)}
        self.process = api.post("processes/", name="step", command=command, input_arguments=arguments)["id"]
        watch = {"directory": str(self.inbox), "pattern": "*.csv", "stable_seconds": 1}
        self.triggers = {
            "call": self._trigger("api", "call"),
            "file": self._trigger(
                "file", "file", machine=machine, hostname="robot1", include_existing=True, **watch
            ),
        }
        for name, upstreams in DIAMOND.items():
            if upstreams:
                after = [self.triggers[each]["id"] for each in upstreams]
                self.triggers[name] = self._trigger("after", name, after=after)
        self.answers, self.files = defaultdict(set), []

    def keep_going(self):
        """Repeat an old call, and make a new one twice at once."""
        self.restart_failed()
        calls = [self.random.choice(list(self.answers))] if self.answers else []
        if len({cause for step, cause in unfinished(self.evidence()) if step in DIAMOND}) < MOST_UNFINISHED:
            calls += [uuid.uuid4().hex] * 2
        with ThreadPoolExecutor() as callers:
            for call, answer in zip(calls, callers.map(self._call, calls), strict=True):
                self.answers[call].add(answer["id"])

    def drop_file(self):
        """It needs no server, so files also arrive while that is down."""
        if sum(step == "file" for step, _cause in unfinished(self.evidence())) > MOST_UNFINISHED:
            return
        part = self.inbox / f"{len(self.files)}.part"
        part.write_text("amount\n1\n")
        self.files.append(part.rename(part.with_suffix(".csv")).name)

    def restart_failed(self):
        """As an operator would, when a step's job or agent was killed. Its chain must then go on."""
        ours = {trigger["id"] for trigger in self.triggers.values()}
        for run in self.api.list("runs/", state="failed"):
            if run["trigger"] in ours:
                sure = {"accept_unknown_outcome": True}
                self.api.call("POST", f"runs/{run['id']}/restart/", accept=409, json=sure)

    def evidence(self):
        return Events(dict(self.answers), list(self.files), self.ledger.read_text().split("\n")[:-1])

    def _trigger(self, kind, name, **settings):
        settings["priority"] = 55  # or each step would wait behind the queue's jobs, and few chains would run
        return self.api.post(
            f"{kind}-triggers/", name=name, process=self.process, account=self.account, **settings
        )

    def _call(self, call):
        return self.api.call(
            "POST", urlsplit(self.triggers["call"]["url"]).path, key=call, json={"call": call}
        )
