import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import httpx

from tests.faults import checker, upgrade
from tests.faults.cluster import Cluster
from tests.faults.crashes import Crashes
from tests.faults.embedded import Embedded
from tests.faults.evidence import Evidence
from tests.faults.machinery import PATIENCE, slowly
from tests.faults.storm import Storm
from tests.faults.surroundings import Surroundings
from tests.faults.workload import Workload
from tests.support.programs import ROOT, wait_for

DEPLOYMENTS = {"cluster": Cluster, "up": Embedded}
LEAST_WORK = 6  # lines in the ledger: a run in which nothing ran would prove nothing
PACE = 2.0  # seconds from one fault to the next


@dataclass
class Plan:
    faults: int | None = None  # None for one of each kind
    seed: int = 1
    pace: float = PACE
    long: bool = True  # with the faults that the product needs long to get over
    only: tuple[str, ...] = ("",)  # the kinds that have one of these in their name
    unguarded: bool = False

    def wants(self, name):
        return self.faults != 0 and any(word in name for word in self.only)


@dataclass
class Outcome:
    evidence: Evidence
    struck: Counter
    impossible: dict[str, str]  # the kinds that could not be injected, each with the reason


def run(kind, folder, plan, say=print):
    """A fault that the product does not recover from raises AssertionError."""
    began, struck, impossible, code = time.monotonic(), Counter(), {}, ROOT
    facts = {"agents_killed": Counter(), "jobs_hit": Counter(), "silences": Counter(), "long_outages": 0}
    facts["full_database_disks"] = 0

    def tell(text):
        say(f"{kind} {time.monotonic() - began:4.0f} s, {len(workload.ran()):4} jobs and items run  {text}")

    def note(name):
        workload.check_supply()
        struck[name] += 1
        tell(f"{struck.total():3}. {name}")

    if plan.long and plan.wants(upgrade.NAME) and not plan.unguarded:
        if why_not := upgrade.check_out(folder / "release"):
            impossible[upgrade.NAME] = why_not
        else:
            code = folder / "release"
    with DEPLOYMENTS[kind](folder, code=code, unguarded=plan.unguarded) as deployment:
        deployment.start()
        if plan.unguarded:
            deployment.execute("DROP INDEX occurrence_runs_once")
        workload = Workload(deployment, plan.seed)
        workload.start_what_was_released(code)
        if code != ROOT:
            wait_for(lambda: len(workload.ran()) >= LEAST_WORK, PATIENCE)
            note(upgrade.NAME)
            upgrade.upgrade(deployment, workload)
        workload.start_the_rest()
        wait_for(lambda: len(workload.ran()) >= LEAST_WORK, PATIENCE)
        if plan.unguarded:  # whether two beats meet in any one second is chance
            wait_for(slowly(workload.has_doubled), PATIENCE)
            wait_for(lambda: any(checker.lock(SimpleNamespace(holds=workload.held.evidence()))), PATIENCE)
        surroundings = Surroundings(deployment, workload, facts)
        kinds = Crashes(deployment, workload, facts).kinds(long=plan.long) | surroundings.kinds(
            long=plan.long
        )
        kinds = {name: each for name, each in kinds.items() if plan.wants(name)}
        impossible |= {name: why for name, why in surroundings.impossible.items() if plan.wants(name)}
        for name, why in impossible.items():
            tell(f"NOT INJECTED: {name}, because {why}")
        number = len(kinds) if plan.faults is None else plan.faults - struck.total()
        storm = Storm(kinds, plan.seed, plan.pace)
        deployment.callback(storm.wait, 30)  # or a fault might start a process after the clean-up
        storm.blow(number, note)
        tell("the faults are over")
        _recover(deployment, workload)
        tell("the work is over")
        return Outcome(workload.evidence(**facts), struck, impossible)


def summary(evidence):
    outcomes = Counter()
    for firings in evidence.firings.values():
        for firing in firings:
            outcomes[firing["outcome"]] += firing["count"]
    jobs = Counter(job["state"] for job in evidence.jobs)
    items = Counter(item["status"] for item in evidence.items)
    counts = {"instants": outcomes, "jobs": jobs, "attempts at items": items}
    retries = sum(job["attempt"] > 1 for job in evidence.jobs)
    counts["causes"] = {
        "backfilled days": len(evidence.holds.backfilled),
        "calls": len(evidence.events.answers),
        "files": len(evidence.events.files),
        "retries and restarts": retries,
        "decided requests": len(evidence.approvals.decided),
        "versions": len(evidence.packages.published),
    }
    counts["alerts"] = Counter(alert["kind"] for alert in evidence.alerts)
    return "\n".join(
        f"{what}: {', '.join(f'{n} {name}' for name, n in sorted(each.items()))}"
        for what, each in counts.items()
    )


def verdict(evidence):
    found, shown = checker.violations(evidence), checker.violations(evidence, most_of_a_kind=5)
    return "\n".join([f"FAILED, with {len(found)} violations:", *shown]) if found else "passed"


def _recover(deployment, workload):
    """Nothing here helps the product: it only waits."""
    deployment.wait()
    deployment.wait_for_heartbeats()
    for url in deployment.urls:
        wait_for(
            slowly(lambda url=url: httpx.get(f"{url}/healthz", trust_env=False, timeout=60).is_success),
            PATIENCE,
        )
    workload.stop()
    with suppress(AssertionError):  # the checker says what is left
        # Twice, since the looks at jobs and items are not one snapshot.
        wait_for(slowly(lambda: not (workload.work_is_left() or workload.work_is_left())), PATIENCE)
