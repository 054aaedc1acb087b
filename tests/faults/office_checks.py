"""The checks of what people rely on: alerts, approvals and packages."""

from collections import Counter, defaultdict

from tests.faults.evidence import TRY_AGAIN


def alerts(evidence):
    """Missed runs and long outages are never silent."""
    missed = any(each["outcome"] == "missed" for firings in evidence.firings.values() for each in firings)
    raised = [
        each
        for each in evidence.alerts
        if each["severity"] == "error" and "could not fire from" in each["message"]
    ]
    if len(raised) < max(evidence.long_outages, missed):
        yield "an outage raised no Error alert"


def bad_endings(evidence):
    """Alerts count every job that faulted for good, by process, and every one that was lost, by host."""
    jobs = {job["id"]: job for job in evidence.jobs}
    shared = {"job_faulted": "process", "outcome_unknown": "hostname"}
    due, told = Counter(), Counter()
    for job in evidence.jobs:
        if "unknown" in job["info"]:
            due["outcome_unknown", job["hostname"]] += 1
        if job["state"] == "faulted" and not job["outcome_unknown"] and job["exit_code"] != TRY_AGAIN:
            due["job_faulted", job["process"]] += 1
    for alert in evidence.alerts:
        if alert["kind"] in shared:
            told[alert["kind"], jobs[alert["object_id"]][shared[alert["kind"]]]] += alert["count"]
    for (kind, key), number in (due - told).items():
        yield f"{number} jobs of {shared[kind]} {key} lack their alert {kind}"
    for alert in evidence.alerts:
        # Housekeeping that meets a full disk says so, if there is just room for the alert.
        if (
            alert["kind"] == "housekeeping"
            and evidence.full_database_disks
            and "OperationalError" in alert["message"]
        ):
            continue
        if alert["kind"] in {"trigger_broken", "housekeeping", "audit_broken", "job_unstartable"}:
            yield f"no fault explains the alert {alert['kind']}: {alert['message']}"


def messages(evidence):
    """Each alert reached the receiver. A message that came twice can be told by its id."""
    keys = defaultdict(set)
    for message in evidence.messages:
        if message["type"] == "alert.opened":
            keys[message["data"]["id"]].add(message["key"])
    for alert in evidence.alerts:
        if len(keys[alert["id"]]) != 1:
            yield f"alert {alert['id']} was announced in {len(keys[alert['id']])} messages"


def approvals(evidence):
    """The calendar has just the dates that were approved, each by one request, and each request alerted."""
    given = evidence.approvals
    states = Counter((request["reason"], request["state"]) for request in given.requests)
    for date, decision in given.decided.items():
        if states[date, decision] != 1:
            yield f"{date} was {decision} {states[date, decision]} times"
    approved = {date for date, decision in given.decided.items() if decision == "approved"}
    yield from (f"the approved {date} is not in the calendar" for date in approved - set(given.dates))
    yield from (f"{date} is in the calendar without approval" for date in set(given.dates) - approved)
    alerted = {alert["object_id"] for alert in evidence.alerts if alert["kind"] == "request_waits"}
    yield from (
        f"request {each['id']} raised no alert" for each in given.requests if each["id"] not in alerted
    )


def packages(evidence):
    """Just the versions that were acknowledged are stored, and their files are whole."""
    given = evidence.packages
    stored = Counter((each["version"], each["sha256"]) for each in given.stored)
    for version, checksum in given.published.items():
        if stored.pop((version, checksum), 0) != 1 or checksum not in given.intact:
            yield f"version {version} is not stored once and whole"
    yield from (f"version {version} was refused, but is stored" for version, _checksum in stored)
