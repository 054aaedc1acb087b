"""The promises, checked against what the API tells and what jobs wrote down.

It imports nothing of the product.
No check depends on how fast anything ran: a slow machine gives more missed runs, never a violation.
"""

from collections import Counter, defaultdict
from datetime import datetime
from functools import partial
from itertools import islice
from signal import SIGKILL

from tests.faults.evidence import DIAMOND, RETRY_DELAY, TRY_AGAIN
from tests.faults.office_checks import alerts, approvals, bad_endings, messages, packages

CLOCK_ERROR = 0.25  # seconds by which two processes' readings of the database's clock may differ


def violations(evidence, most_of_a_kind=None):
    checks = (instants, job_counts, runs, failures, items, limits, alerts)
    checks += (lock, retries, backfill, causes, chains, bad_endings, messages, approvals, packages)
    return [violation for check in checks for violation in islice(check(evidence), most_of_a_kind)]


def instants(evidence):
    """Each due instant is in exactly one firing."""
    for trigger in evidence.time_triggers:
        period, name = trigger["period"], trigger["name"]
        recorded = Counter()
        for firing in evidence.firings[trigger["id"]]:
            first, last = (int(_seconds(firing[key])) for key in ("scheduled_for", "last_scheduled_for"))
            recorded.update(covered := range(first, last + 1, period))
            if len(covered) != firing["count"]:
                yield f"{name}: firing {firing['id']} counts {firing['count']} runs, but spans {len(covered)}"
        due = range(int(_seconds(trigger["next_run_at"])), int(evidence.until.timestamp()), period)
        yield from (f"{name}: instant {at} is lost" for at in due if at not in recorded)
        yield from (f"{name}: instant {at} fired {n} times" for at, n in recorded.items() if n > 1)
        yield from (f"{name}: instant {at} was never due" for at in recorded if at < due.start or at % period)
        yield from (f"{name}: instant {at} was settled early" for at in recorded if at > evidence.latest)


def job_counts(evidence):
    """An instant has the jobs that its firing claims, and no more than the trigger asks for."""
    for trigger in evidence.time_triggers:
        made = Counter(job["scheduled_for"] for job in evidence.jobs if job["trigger"] == trigger["id"])
        claimed = Counter()
        for firing in evidence.firings[trigger["id"]]:
            claimed[firing["scheduled_for"]] += firing["jobs_created"]
        for at in made | claimed:
            if made[at] != claimed[at] or made[at] > trigger["job_count"]:
                yield f"{trigger['name']}: {at} has {made[at]} jobs, and its firings claim {claimed[at]}"


def runs(evidence):
    """No job, and no attempt at an item, ran twice. What is called successful really ran."""
    ran = Counter(evidence.ledger)
    yield from (f"{what} ran {n} times" for what, n in ran.items() if n > 1)
    done = [f"job {job['key']}" for job in evidence.jobs if job["state"] == "successful"]
    done += [f"item {item['id']}" for item in evidence.items if item["status"] == "successful"]
    yield from (f"{what} is successful, but never ran" for what in done if what not in ran)
    known = {f"job {job['key']}" for job in evidence.jobs if job["started_at"]}
    known |= {f"item {item['id']}" for item in evidence.items if item["started_at"]}
    yield from (f"{what} ran, but the server does not know it" for what in ran if what not in known)


def failures(evidence):
    """Every job ended, and only a fault on its own robot made it fail."""
    served = [job for job in evidence.jobs if job["process"] in evidence.served_processes]
    yield from (f"job {job['id']} is still {job['state']}" for job in served if not job["ended_at"])
    unknown, others = defaultdict(list), defaultdict(list)
    for job in served:
        excused = _was_silent(job) and evidence.silences[job["hostname"]]
        if job["ended_at"] and job["state"] != "successful" and not excused:
            (unknown if job["outcome_unknown"] else others)[job["hostname"]].append((job["id"], job["info"]))
    for host, jobs in unknown.items():
        if len(jobs) > (killed := evidence.agents_killed[host]):
            yield f"jobs {jobs} have an unknown outcome, but {killed} agents were killed on {host}"
    for host, jobs in others.items():
        if len(jobs) > (hit := evidence.jobs_hit[host]):
            yield f"jobs {jobs} failed, but {hit} were hit on {host}"
    yield from (f"{error} without Retry-After" for error in evidence.server_errors)


def items(evidence):
    """An acknowledged item is stored once, and ends successful unless a lost job may still hold it."""
    attempts = defaultdict(list)
    for item in sorted(evidence.items, key=lambda each: each["id"]):
        attempts[item["reference"]].append(item)
    lost_jobs = {job["id"] for job in evidence.jobs if job["outcome_unknown"]}
    yield from (f"item {each} is lost" for each in evidence.acknowledged if each not in attempts)
    yield from (
        f"item {each} was never acknowledged" for each in attempts.keys() - set(evidence.acknowledged)
    )
    for reference, (*earlier, last) in attempts.items():
        if [each["retry_number"] for each in (*earlier, last)] != list(range(len(earlier) + 1)):
            yield f"item {reference} is stored twice"
        if any(each["status"] not in {"retried", "abandoned"} for each in earlier):
            yield f"item {reference} was tried again without cause"
        if last["status"] != "successful" and not (
            last["status"] == "in_progress" and last["job"] in lost_jobs
        ):
            yield f"item {reference} is stranded: it is {last['status']}"


def limits(evidence):
    """A job that was given up for lost is not counted."""
    jobs, allowed = [job for job in evidence.jobs if not _was_silent(job)], evidence.limits
    peak_of = partial(_peak, unclear=evidence.repeated_seconds)
    own = [job for job in jobs if job["trigger"] == evidence.queue_trigger]
    peaks = {
        "jobs of the queue trigger": (peak_of(own, "created_at"), allowed.queue_jobs),
        "jobs on the machine": (peak_of(jobs, "started_at"), allowed.runtimes),
        "pending jobs": (sum(job["process"] == evidence.capped_process for job in jobs), allowed.pending),
    }
    for host in {job["hostname"] for job in jobs} - {""}:
        peaks[f"jobs on {host}"] = peak_of([job for job in jobs if job["hostname"] == host], "started_at"), 1
    yield from (f"{peak} {what} at once, over {most}" for what, (peak, most) in peaks.items() if peak > most)


def lock(evidence):
    """By the jobs' own word, no two were inside the lock at once."""
    lines = [line.split(" ", 1) for line in evidence.holds.ledger]
    left, inside = {key for verb, key in lines if verb == "leave"}, set()
    for verb, key in lines:
        if verb == "enter" and key in left:
            yield from (f"jobs {other} and {key} held the lock together" for other in inside)
            inside.add(key)
        elif verb == "leave":
            inside.discard(key)


def retries(evidence):
    """The chosen exit code gets one retry, after its delay, unless it came late. Nothing else gets any."""
    jobs = [job for job in evidence.jobs if job["process"] == evidence.holds.process]
    followed = Counter(job["previous_attempt"] for job in jobs)
    ended = {job["id"]: job["ended_at"] for job in jobs}
    for job in jobs:
        due = job["exit_code"] == TRY_AGAIN and "unknown" not in job["info"]
        if followed[job["id"]] != due:
            yield f"job {job['id']} exited with {job['exit_code']}, and has {followed[job['id']]} retries"
        if job["previous_attempt"] and job["started_at"]:
            start, end = _seconds(job["started_at"]), _seconds(ended[job["previous_attempt"]])
            comparable = evidence.repeated_seconds.isdisjoint({int(start), int(end)})
            if comparable and start - end < RETRY_DELAY - CLOCK_ERROR:
                yield f"job {job['id']} did not wait out its delay"
    done = Counter(line for line in evidence.holds.ledger if line.startswith("did "))
    yield from (f"the jobs {line} {n} times" for line, n in done.items() if n > 1)


def backfill(evidence):
    """Each date has one run, oldest first, and its work was done unless its job was lost or killed."""
    holds = evidence.holds
    jobs = [job for job in evidence.jobs if job["process"] == holds.process]
    days = [job["scheduled_for"] for job in sorted(jobs, key=lambda job: job["id"]) if job["attempt"] == 1]
    if days != sorted(days):
        yield "the backfill did not go oldest first"
    runs_of, asked, notes = Counter(days), Counter(holds.backfilled), set(holds.ledger)
    hit = [job for job in jobs if job["exit_code"] == -SIGKILL or "No space left" in job["info"]]
    lost = {job["scheduled_for"] for job in hit + [job for job in jobs if "unknown" in job["info"]]}
    for day in sorted({*holds.backfilled, *runs_of}):
        if runs_of[day] != asked[day]:
            yield f"{day} was backfilled {runs_of[day]} times"
        elif day not in lost and f"did daily {day}" not in notes:
            yield f"the work of {day} was never done"


def causes(evidence):
    """Each step has one run for each call or file, however often the call was repeated."""
    events = evidence.events
    yield from (f"call {call} got {len(ids)} answers" for call, ids in events.answers.items() if len(ids) > 1)
    yield from (f"{step} never finished for {cause}" for step, cause in sorted(unfinished(events)))
    run_of, runs_for, expected = (
        {job["key"]: job["run"] for job in evidence.jobs},
        defaultdict(set),
        _steps(events),
    )
    for _verb, step, cause, key in _notes(events):
        runs_for[step, cause].add(run_of.get(key))
    for (step, cause), its_runs in runs_for.items():
        if (step, cause) not in expected:
            yield f"{step} ran for {cause}, which nobody sent"
        if len(its_runs) > 1:
            yield f"{step} has {len(its_runs)} runs for {cause}"


def chains(evidence):
    """By the jobs' own word, no step began before its upstreams had ended."""
    ended = set()
    for verb, step, cause, _key in _notes(evidence.events):
        if verb == "end":
            ended.add((step, cause))
        elif early := [each for each in DIAMOND.get(step, []) if (each, cause) not in ended]:
            yield f"{step} began for {cause} before {early[0]} had ended"


def unfinished(events):
    return _steps(events) - {(step, cause) for verb, step, cause, _key in _notes(events) if verb == "end"}


def _steps(events):
    """Each step that must run, with its cause."""
    of_calls = {(step, call) for step in DIAMOND for call in events.answers}
    return of_calls | {("file", name) for name in events.files}


def _notes(events):
    return [line.split(" ") for line in events.ledger]


def _was_silent(job):
    return "silent for 2 minutes" in job["info"] or "arrived late" in job["info"]


def _peak(jobs, since, unclear):
    """The most that overlapped, outside the seconds in which times do not tell what came first."""
    spans = [
        (_seconds(job[since]) + CLOCK_ERROR, _seconds(job["ended_at"]))
        for job in jobs
        if job[since] and job["ended_at"]
    ]
    steps = [step for start, end in spans if start < end for step in ((start, 1), (end, -1))]
    peak = at_once = 0
    for at, step in sorted(steps):
        at_once += step
        if unclear.isdisjoint({int(at), int(at - CLOCK_ERROR)}):
            peak = max(peak, at_once)
    return peak


def _seconds(instant):
    return datetime.fromisoformat(instant).timestamp()
