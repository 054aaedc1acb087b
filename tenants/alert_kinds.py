"""Every kind of alert. docs/alerts.md has the same table, and a test keeps the two alike."""

from enum import Enum

from django.utils.translation import gettext_lazy as _

INFO, WARN, ERROR = "info", "warn", "error"


class Kind(Enum):
    """Each has the beginning of its topics, its severity, its cause, and what resolves it."""

    JOB_FAULTED = (
        "faulted",
        ERROR,
        _("A job faulted and is not retried, or its agent killed it"),
        _("a later job of the process succeeds, or its run is marked done"),
    )
    OUTCOME_UNKNOWN = (
        "unknown",
        ERROR,
        _("Jobs on one host were given up as lost"),
        _("each has a late result, is restarted, or has its run marked done"),
    )
    TIME_LIMIT = (
        "time-limit",
        ERROR,
        _("A job was stopped at its time limit"),
        _("a later job of the process succeeds, or its run is marked done"),
    )
    JOB_PENDING = (
        "stuck-pending",
        WARN,
        _("A job has been pending for too long"),
        _("no job of the trigger is still pending from then"),
    )
    JOB_RUNNING = (
        "stuck-running",
        WARN,
        _("A job has been running for too long"),
        _("no job of the trigger is still running from then"),
    )
    JOB_UNSTARTABLE = (
        "unstartable",
        ERROR,
        _("The server could not hand a job out"),
        _("the job starts or is stopped"),
    )
    LOCKS_KEPT = (
        "locks-kept",
        ERROR,
        _("A lost job keeps its locks"),
        _("they are released, or its result arrives"),
    )
    ITEM_FAILED = (
        "item-failed",
        WARN,
        _("Items of a queue failed for good"),
        _("each is retried or deleted"),
    )
    ITEM_OVERDUE = (
        "item-overdue",
        WARN,
        _("Items of a queue passed their deadline"),
        _("no unfinished item is past its deadline"),
    )
    ROBOT_LOST = ("lost", ERROR, _("The robots of a host fell silent"), _("each is connected again"))
    ROBOT_REFUSED = (
        "refused",
        ERROR,
        _("An agent was refused, because its machine does not list its account or hostname"),
        _("the machine's lists are changed, or a day has passed"),
    )
    ROBOT_PROBLEM = ("robot-problem", ERROR, _("A robot cannot start jobs"), _("it takes jobs again"))
    FOLDER_UNWATCHED = (
        "unwatched",
        ERROR,
        _("A file trigger's folder is missing, or no agent watches it"),
        _("an agent reads it again"),
    )
    AT_RISK = (
        "at-risk",
        WARN,
        _("A run will miss its deadline"),
        _("it is expected on time again, succeeds, or is late"),
    )
    LATE = (
        "deadline",
        ERROR,
        _("A run had not succeeded by its deadline"),
        _("that run or a later one succeeds"),
    )
    RUN_DROPPED = ("dropped", WARN, _("A trigger was due, and made no job"), _("it makes one"))
    RUN_OVERLAPPED = (
        "overlap",
        INFO,
        _("A run was skipped, because an earlier one was still running"),
        _("the trigger makes a job"),
    )
    RUN_REPLACED = (
        "replaced",
        WARN,
        _("A run was stopped for the next one"),
        _("a later run of the trigger succeeds"),
    )
    RUN_MISSED = ("late", ERROR, _("A broken trigger missed a run"), _("a later run of the trigger succeeds"))
    RUN_MOVED = (
        "moved",
        ERROR,
        _("A change moved a run into the past"),
        _("a later run of the trigger succeeds"),
    )
    RUNS_CROWDED = (
        "crowded",
        ERROR,
        _("More runs were due than can be made at once"),
        _("a later run of the trigger succeeds"),
    )
    AT_MAXIMUM = (
        "maximum",
        INFO,
        _("A queue trigger has its most jobs"),
        _("it starts a job, or has none open"),
    )
    TRIGGER_DISABLED = (
        "disabled",
        ERROR,
        _("A trigger was disabled, because its jobs kept faulting"),
        _("it is enabled"),
    )
    TRIGGER_ENDED = (
        "ended",
        INFO,
        _("A trigger reached its “Disable at” time"),
        _("it is enabled, or a day has passed"),
    )
    TRIGGER_BROKEN = ("broken", ERROR, _("A trigger cannot fire"), _("it fires or is disabled"))
    TRIGGER_HELD_UP = ("held_up", ERROR, _("Triggers wait for a lock in the database"), _("they have fired"))
    TRIGGER_UNDECLARED = (
        "undeclared",
        WARN,
        _("A package no longer declares its trigger"),
        _("the process gets a new trigger"),
    )
    WINDOW_BROKEN = ("broken-window", ERROR, _("A maintenance window cannot be read"), _("it is mended"))
    CALENDAR_RUNS_OUT = (
        "runs-out",
        WARN,
        _("A calendar in use is about to have no more dates"),
        _("it gets later dates, or is no longer used"),
    )
    SOURCE_FAILED = (
        "source",
        ERROR,
        _("A calendar's source failed, or came back empty"),
        _("it is read again, or is no longer followed"),
    )
    REQUEST_WAITS = (
        "request",
        WARN,
        _("A change to a calendar waits for approval"),
        _("the request is decided"),
    )
    REQUEST_URGENT = (
        "request-urgent",
        ERROR,
        _("A request still waits, a day before a run that it would change"),
        _("the request is decided"),
    )
    TOKEN_EXPIRES = (
        "expires",
        WARN,
        _("A token that is in use expires within two weeks"),
        _("it is revoked, or expires later"),
    )
    GROUPS_UNKNOWN = (
        "groups",
        WARN,
        _("The identity provider did not list a user's groups"),
        _("it lists them at a later sign-in, or the user is deactivated or unlinked"),
    )
    OUTAGE = (
        "outage",
        ERROR,
        _("Runs were missed while no scheduler could fire them"),
        _("a day has passed"),
    )
    CLOCK_SET_BACK = (
        "clock",
        ERROR,
        _("The server's clock was set back, and time triggers wait for it"),
        _("no enabled trigger waits for it"),
    )
    RESTORED = ("restored", ERROR, _("A backup was restored"), _("the triggers are resumed"))
    AUDIT_BROKEN = (
        "audit",
        ERROR,
        _("The audit log fails its daily verification"),
        _("a later daily one finds it intact"),
    )
    UNDELIVERED = (
        "undelivered",
        ERROR,
        _("A message could not be delivered"),
        _("a later one reaches that destination"),
    )
    HOUSEKEEPING = (
        "housekeeping",
        ERROR,
        _("Housekeeping fails on a row"),
        _("it has not failed for three hours"),
    )
    OTHER = ("other", ERROR, _("A program raised it on a topic of its own"), _("nothing; acknowledge it"))

    def __init__(self, prefix: str, severity: str, cause: str, resolution: str) -> None:
        self.prefix, self.severity, self.cause, self.resolution = prefix, severity, cause, resolution

    @property
    def code(self) -> str:
        """As it is stored, and as the API gives it."""
        return self.name.lower()

    def topic(self, key: object) -> str:
        return f"{self.prefix}:{key}"[:100]

    @classmethod
    def of_topic(cls, topic: str) -> "Kind":
        return next((kind for kind in cls if kind.prefix == topic.partition(":")[0]), cls.OTHER)
