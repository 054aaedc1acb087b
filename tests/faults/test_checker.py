"""Each check can fail: sound evidence is spoilt in one way at a time."""

from datetime import UTC, datetime

import pytest

from tests.faults.checker import violations
from tests.faults.evidence import Approvals, Events, Evidence, Holds, Limits, Packages


def at(second):
    return datetime.fromtimestamp(second, UTC).isoformat()


def firing(outcome, first, last, jobs):
    span = {"scheduled_for": at(first), "last_scheduled_for": at(last), "count": last - first + 1}
    return {"id": first, "outcome": outcome, "jobs_created": jobs, **span}


def job(number, trigger, start):
    times = {
        "created_at": at(start),
        "started_at": at(start),
        "ended_at": at(start + 5),
        "scheduled_for": at(0),
    }
    ended = {"state": "successful", "outcome_unknown": False, "info": "", "exit_code": 0, "run": number}
    return {
        "id": number,
        "key": str(number),
        "trigger": trigger,
        "process": 1,
        "hostname": "h",
        **times,
        **ended,
    }


def attempt(number, previous, state):
    own = {"process": 5, "state": state, "attempt": 1 + bool(previous), "previous_attempt": previous}
    return job(number, trigger=7, start=number * 10) | own | {"exit_code": 75 if state == "faulted" else 0}


def alert(number, kind, about=None, message=""):
    return {
        "id": number,
        "kind": kind,
        "severity": "error",
        "message": message,
        "object_id": about,
        "count": 1,
    }


def opened(number, key):
    return {"type": "alert.opened", "data": {"id": number}, "key": key}


LOST = {"state": "faulted", "outcome_unknown": True, "info": "Outcome unknown: its agent restarted."}
STEPS = [("call", "c"), ("left", "c"), ("right", "c"), ("join", "c"), ("file", "0.csv")]


@pytest.fixture
def sound():
    item = {
        "id": 1,
        "reference": "a",
        "status": "successful",
        "retry_number": 0,
        "job": 2,
        "started_at": at(11),
    }
    return Evidence(
        limits=Limits(runtimes=1, queue_jobs=1, pending=0),
        until=datetime.fromtimestamp(4, UTC),
        time_triggers=[{"id": 1, "name": "t", "period": 1, "job_count": 1, "next_run_at": at(0)}],
        queue_trigger=2,
        capped_process=9,
        served_processes=[1],
        firings={1: [firing("started", 0, 0, jobs=1), firing("missed", 1, 3, jobs=0)]},
        jobs=[
            job(1, trigger=1, start=0),
            job(2, trigger=2, start=10),
            job(3, trigger=2, start=20),
            attempt(4, None, "faulted"),
            attempt(5, 4, "successful"),
        ],
        items=[item],
        alerts=[
            alert(1, "outage", message="Triggers could not fire from about noon"),
            alert(2, "request_waits", 1),
        ],
        messages=[opened(1, "a"), opened(2, "b"), opened(2, "b")],
        approvals=Approvals(
            {"May 1": "approved"}, [{"id": 1, "reason": "May 1", "state": "approved"}], ["May 1"]
        ),
        packages=Packages({"1.0": "sum"}, [{"version": "1.0", "sha256": "sum"}], {"sum"}),
        latest=4,
        acknowledged=["a"],
        ledger=["job 1", "job 2", "job 3", "job 4", "job 5", "item 1"],
        server_errors=[],
        holds=Holds(5, [at(0)], ["enter 4", "leave 4", "enter 5", f"did daily {at(0)}", "leave 5"]),
        events=Events(
            {"c": {"id"}},
            ["0.csv"],
            [
                f"{verb} {step} {cause} {n}"
                for n, (step, cause) in enumerate(STEPS, 1)
                for verb in ("begin", "end")
            ],
        ),
    )


SPOILT = {
    "instant 1 is lost": lambda e: e.firings[1].pop(),
    "instant 2 fired 2 times": lambda e: e.firings[1].append(firing("missed", 2, 2, jobs=0)),
    "instant -1 was never due": lambda e: e.firings[1].append(firing("missed", -1, -1, jobs=0)),
    "counts 9 runs": lambda e: e.firings[1][1].update(count=9),
    "has 2 jobs": lambda e: e.jobs[1].update(trigger=1),
    "has 0 jobs": lambda e: e.jobs.pop(0),
    "job 1 ran 2 times": lambda e: e.ledger.append("job 1"),
    "item 1 ran 2 times": lambda e: e.ledger.append("item 1"),
    "never ran": lambda e: e.ledger.remove("job 3"),
    "does not know it": lambda e: e.ledger.append("job 7"),
    "is still running": lambda e: e.jobs[0].update(state="running", ended_at=None),
    "unknown outcome": lambda e: e.jobs[0].update(state="faulted", outcome_unknown=True),
    "failed, but 0 were hit on h": lambda e: e.jobs[0].update(state="faulted"),
    "without Retry-After": lambda e: e.server_errors.append("GET jobs/: 500"),
    "item a is lost": lambda e: e.items.clear(),
    "never acknowledged": lambda e: e.acknowledged.clear(),
    "stored twice": lambda e: e.items.append(e.items[0] | {"id": 2}),
    "without cause": lambda e: e.items.append(e.items[0] | {"id": 2, "retry_number": 1}),
    "stranded: it is in_progress": lambda e: e.items[0].update(status="in_progress"),
    "2 jobs of the queue trigger": lambda e: e.jobs[2].update(created_at=at(12)),
    "2 jobs on the machine": lambda e: e.jobs[1].update(started_at=at(2), hostname="other"),
    "2 jobs on h": lambda e: e.jobs[1].update(started_at=at(2)),
    "1 pending jobs": lambda e: e.jobs[0].update(process=9),
    "held the lock together": lambda e: e.holds.ledger.sort(),
    "with 75, and has 0 retries": lambda e: e.jobs.pop(),
    "with -9, and has 1 retries": lambda e: e.jobs[3].update(exit_code=-9),
    "did not wait out its delay": lambda e: e.jobs[4].update(started_at=at(45)),
    "did not go oldest first": lambda e: e.jobs[4].update(attempt=1, scheduled_for=at(-86400)),
    "call c got 2 answers": lambda e: e.events.answers["c"].add("another"),
    "join never finished for d": lambda e: e.events.answers.update(d={"id"}),
    "file never finished for 1.csv": lambda e: e.events.files.append("1.csv"),
    "file has 2 runs for 0.csv": lambda e: e.events.ledger.append("begin file 0.csv 1"),
    "join ran for c+d, which nobody sent": lambda e: e.events.ledger.append("begin join c+d 4"),
    "join began for c before right had ended": lambda e: e.events.ledger.append(e.events.ledger.pop(5)),
    "00:00 2 times": lambda e: e.holds.ledger.append(f"did daily {at(0)}"),
    "was backfilled 2 times": lambda e: e.jobs[4].update(attempt=1),
    "was backfilled 0 times": lambda e: e.holds.backfilled.append(at(86400)),
    "was never done": lambda e: e.holds.ledger.pop(3),
    "no Error alert": lambda e: e.alerts.clear(),
    "instant 5 was settled early": lambda e: e.firings[1].append(firing("missed", 5, 5, jobs=0)),
    "lack their alert job_faulted": lambda e: e.jobs[0].update(state="faulted"),
    "lack their alert outcome_unknown": lambda e: e.jobs[0].update(LOST),
    "explains the alert housekeeping": lambda e: e.alerts.append(
        alert(3, "housekeeping", None, "OperationalError")
    ),
    "no fault explains": lambda e: e.alerts.append(alert(3, "trigger_broken")),
    "alert 1 was announced in 0 messages": lambda e: e.messages.pop(0),
    "alert 1 was announced in 2 messages": lambda e: e.messages.append(opened(1, "c")),
    "May 1 was approved 2 times": lambda e: e.approvals.requests.extend(list(e.approvals.requests)),
    "is not in the calendar": lambda e: e.approvals.dates.clear(),
    "without approval": lambda e: e.approvals.dates.append("May 2"),
    "request 1 raised no alert": lambda e: e.alerts.pop(),
    "version 1.0 is not stored": lambda e: e.packages.stored.clear(),
    "once and whole": lambda e: e.packages.intact.clear(),
    "was refused, but is stored": lambda e: e.packages.published.clear(),
}


@pytest.mark.parametrize("violation", SPOILT)
def test_the_checker_notices(sound, violation):
    assert violations(sound) == []

    SPOILT[violation](sound)

    assert any(violation in found for found in violations(sound))


def test_a_fault_excuses_one_bad_ending_on_its_own_robot_and_each_needs_its_alert(sound):
    sound.jobs[0].update(LOST)
    sound.alerts.append(alert(3, "outcome_unknown", about=1))
    sound.messages.append(opened(3, "c"))
    sound.agents_killed["another"] = 1
    assert len(violations(sound)) == 1

    sound.agents_killed["h"] = 1
    assert violations(sound) == []

    sound.jobs[2].update(LOST)
    assert len(violations(sound)) == 2


def test_times_are_not_compared_within_the_seconds_that_the_clock_repeated(sound):
    sound.jobs[1].update(started_at=at(2))

    sound.repeated_seconds = {1, 2, 3}
    assert violations(sound) == []
    sound.repeated_seconds = {7, 8, 9}
    assert violations(sound) != []
