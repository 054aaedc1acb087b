"""What a run hands to the checker."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

TRY_AGAIN = 75  # the one exit code that is retried
RETRY_DELAY = 1  # seconds
DIAMOND = {"call": [], "left": ["call"], "right": ["call"], "join": ["left", "right"]}  # with their upstreams


@dataclass
class Limits:
    runtimes: int
    queue_jobs: int
    pending: int


@dataclass
class Holds:
    process: int  # It needs a lock with one place, and has retries.
    backfilled: list[str]
    ledger: list[str]


@dataclass
class Events:
    answers: dict[str, set[str]]  # for each call, the ids that it and its repeats were given
    files: list[str]
    ledger: list[str]  # "begin" or "end", the trigger, the call or file, and the job's key


@dataclass
class Approvals:
    decided: dict[str, str]  # for each date that was asked for, "approved" or "rejected"
    requests: list[dict]  # each has its date as its reason
    dates: list[str]  # of the calendar


@dataclass
class Packages:
    published: dict[str, str]  # each version's checksum
    stored: list[dict]
    intact: set[str]  # the checksums of the files on the packages' disk


@dataclass
class Evidence:
    limits: Limits
    until: datetime
    time_triggers: list[dict]
    queue_trigger: int
    capped_process: int
    served_processes: list[int]
    firings: dict[int, list[dict]]
    jobs: list[dict]
    items: list[dict]
    alerts: list[dict]
    acknowledged: list[str]  # references
    ledger: list[str]
    server_errors: list[str]
    holds: Holds
    events: Events
    approvals: Approvals
    packages: Packages
    messages: list[dict]  # what the alerts' receiver got, each with its `webhook-id` as "key"
    latest: float  # the latest time that the product's clock has shown
    repeated_seconds: set[int] = field(default_factory=set)  # that clock showed them twice
    # By robot:
    agents_killed: Counter = field(default_factory=Counter)
    jobs_hit: Counter = field(default_factory=Counter)  # by a kill or a full disk
    silences: Counter = field(default_factory=Counter)
    long_outages: int = 0
    full_database_disks: int = 0
