"""A queue's report. The database does the counting, so memory does not grow with the number of items."""

import math
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Avg, Case, Count, F, FloatField, Func, Max, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Greatest
from django.utils.translation import gettext_lazy as _

from queues.models import ErrorType, ItemStatus, Queue, QueueItem, has_later_attempt, shown_as
from queues.reports import reasons
from queues.reports.period import Period
from tenants import clock
from tenants.access.actor import Actor
from tenants.access.rights import Right

REASONS_SHOWN = 10
OUTCOMES = {
    "successful": _("Successful"),
    "failed": _("Failed"),
    "abandoned": _("Abandoned"),
    "retried": _("Retried"),
    "deleted": _("Deleted"),
}
COUNTS = ("added", *OUTCOMES, "missed_deadlines")


@dataclass
class Day:
    date: date
    counts: Counter[str] = field(default_factory=Counter)  # by the names in COUNTS
    mean_waiting_seconds: float | None = None
    mean_handling_seconds: float | None = None


@dataclass(frozen=True)
class Times:
    count: int
    mean_seconds: float | None
    median_seconds: float | None
    p95_seconds: float | None
    longest_seconds: float | None


@dataclass(frozen=True)
class Report:
    period: Period
    days: list[Day]
    failures: dict[str, int]  # the failed items, by error type
    deadlines: dict[str, int]  # met, late, unfinished and not_done
    waiting: Times
    handling: Times
    reasons: reasons.Grouping | None  # only for those who may read data
    incomplete_before: datetime | None  # if retention reaches into the period

    @property
    def totals(self) -> Counter[str]:
        return sum((day.counts for day in self.days), Counter())


class _Seconds(Func):
    """From the second instant to the first. Django's subtraction calls Python for each row on SQLite."""

    template, arg_joiner = "CAST(EXTRACT(EPOCH FROM %(expressions)s) AS double precision)", " - "
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s)) * 86400, 3)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=") - julianday(", **context)


_AVAILABLE_AT = Greatest("created_at", Coalesce("defer_until", "created_at"))
_WAITING = Case(When(started_at__isnull=False, then=Greatest(_Seconds("started_at", _AVAILABLE_AT), 0.0)))
# An abandoned attempt ends when it is given up, which says nothing of how long the work takes.
_HANDLING = Case(
    When(Q(status=ItemStatus.SUCCESSFUL) | ~Q(error_type=""), then=_Seconds("ended_at", "started_at"))
)


def report(actor: Actor, queue: Queue, date_from: date | None = None, date_to: date | None = None) -> Report:
    actor.require(Right.READ, queue)
    now = clock.now()
    period = Period.of(date_from, date_to, actor.tenant.zone, now)
    days = [Day(period.day(number)) for number in range(len(period))]
    ended = queue.items.filter(period.covers("ended_at")).order_by()
    kept_since = now - timedelta(days=queue.retention_days or actor.tenant.retention_days)
    _count_added(queue, period, days)
    return Report(
        period,
        days,
        failures=_count_ended(ended, period, days),
        deadlines=_count_deadlines(queue, period, days, now),
        waiting=_times(ended, _WAITING),
        handling=_times(ended, _HANDLING),
        reasons=_commonest_reasons(ended) if actor.can(Right.READ_DATA, queue) else None,
        incomplete_before=kept_since if period.start_of(0) < kept_since else None,
    )


def _count_added(queue: Queue, period: Period, days: list[Day]) -> None:
    added = queue.items.filter(period.covers("created_at"), retry_number=0).order_by()
    for row in added.values(day=period.day_number("created_at")).annotate(count=Count("*")):
        days[row["day"]].counts["added"] = row["count"]


def _count_ended(ended: QuerySet[QueueItem], period: Period, days: list[Day]) -> dict[str, int]:
    """Fill in each day's outcomes and mean times. Returns the counts of failed items by error type."""
    counts = {name: Count("pk", filter=shown_as(name)) for name in OUTCOMES}
    counts |= {
        name: Count("pk", filter=Q(status=ItemStatus.FAILED, error_type=name)) for name in ErrorType.values
    }
    rows = ended.values(day=period.day_number("ended_at"))
    failures = dict.fromkeys(ErrorType.values, 0)
    for row in rows.annotate(**counts, waiting=Avg(_WAITING), handling=Avg(_HANDLING)):
        day = days[row["day"]]
        day.counts.update({name: row[name] for name in OUTCOMES})
        day.mean_waiting_seconds, day.mean_handling_seconds = (
            _rounded(row["waiting"]),
            _rounded(row["handling"]),
        )
        failures = {name: count + row[name] for name, count in failures.items()}
    return failures


def _count_deadlines(queue: Queue, period: Period, days: list[Day], now: datetime) -> dict[str, int]:
    """Each item counts once, by its last attempt, on the day of its deadline."""
    in_time = Q(ended_at__isnull=False, ended_at__lte=F("deadline"))
    withdrawn = in_time & Q(status=ItemStatus.DELETED, started_at=None)
    due = queue.items.filter(period.covers("deadline"), ~withdrawn, ~has_later_attempt(), deadline__lte=now)
    verdict = Case(
        When(in_time, status=ItemStatus.SUCCESSFUL, then=Value("met")),
        When(status=ItemStatus.SUCCESSFUL, then=Value("late")),
        When(status__in=(ItemStatus.NEW, ItemStatus.IN_PROGRESS), then=Value("unfinished")),
        default=Value("not_done"),
    )
    verdicts = dict.fromkeys(("met", "late", "unfinished", "not_done"), 0)
    rows = due.order_by().values(day=period.day_number("deadline"), verdict=verdict)
    for row in rows.annotate(count=Count("*")):
        verdicts[row["verdict"]] += row["count"]
        if row["verdict"] != "met":
            days[row["day"]].counts["missed_deadlines"] += row["count"]
    return verdicts


def _times(ended: QuerySet[QueueItem], seconds: Case) -> Times:
    timed = ended.annotate(seconds=seconds).filter(seconds__isnull=False)
    whole = timed.aggregate(count=Count("*"), mean=Avg("seconds"), longest=Max("seconds"))
    count, longest_first = whole["count"], timed.order_by("-seconds").values_list("seconds", flat=True)

    def percentile(percent: int) -> float | None:
        """The shortest time that so many of the attempts did not exceed."""
        longer = count - math.ceil(count * percent / 100)
        return _rounded(next(iter(longest_first[longer : longer + 1]), None))

    return Times(count, _rounded(whole["mean"]), percentile(50), percentile(95), _rounded(whole["longest"]))


def _commonest_reasons(ended: QuerySet[QueueItem]) -> reasons.Grouping:
    return reasons.largest_groups(ended.filter(reasons.WENT_WRONG), REASONS_SHOWN)


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 3)
