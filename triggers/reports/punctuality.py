"""For a range of dates, and by trigger: the runs, and how many succeeded and were on time."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Count, F, Max, Q
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from core.csv_export import csv_response
from core.db.subqueries import Among
from tenants import clock
from tenants.access.actor import Actor
from tenants.models import Folder
from triggers.models import Deadline, Run, RunState, Trigger
from triggers.schedule.wall_clock import at_local

USUAL_DAYS = 30
COLUMNS = (
    *("folder", "trigger", "name", "runs", "succeeded", "failed", "running"),
    *("share_succeeded", "deadlines", "on_time", "share_on_time"),
)


@dataclass
class Line:
    folder: str = ""
    trigger: int = 0
    name: str = ""
    succeeded: int = 0
    failed: int = 0
    running: int = 0
    deadlines: int = 0  # that have been met or have passed, also if their run never began
    on_time: int = 0

    @property
    def runs(self) -> int:
        return self.succeeded + self.failed + self.running

    @property
    def share_succeeded(self) -> float | None:
        """Of those that have ended."""
        return _share(self.succeeded, self.succeeded + self.failed)

    @property
    def share_on_time(self) -> float | None:
        return _share(self.on_time, self.deadlines)


@dataclass(frozen=True)
class Report:
    date_from: date
    date_to: date
    lines: list[Line]


def report(
    actor: Actor, folders: Collection[Folder], date_from: date | None = None, date_to: date | None = None
) -> Report:
    """By when each run was due, in the tenant's zone. Both dates are included."""
    now, zone, names = clock.now(), actor.tenant.zone, {folder.pk: folder.name for folder in folders}
    date_to = date_to or now.astimezone(zone).date()
    date_from = date_from or date_to - timedelta(USUAL_DAYS - 1)
    if date_to < date_from:
        raise ValidationError({"date_to": _("The last date is before the first, %s.") % date_from})
    due = Q(due_at__gte=at_local(zone, date_from), due_at__lt=at_local(zone, date_to + timedelta(1)))
    by_state = {state: Count("pk", filter=Q(state=state)) for state in RunState.values}
    runs = Run.objects.filter(due, folder__in=names).values("trigger_id", "folder")
    decided = Deadline.objects.filter(due, Q(at__lte=now) | ~Q(met_at=None), trigger__folder__in=names)
    deadlines = decided.values("trigger_id", folder=F("trigger__folder"))
    found: list[Any] = [
        *runs.annotate(name=Max("trigger_name"), **by_state),
        *deadlines.annotate(deadlines=Count("pk"), on_time=Count("pk", filter=Q(met_at__lte=F("at")))),
    ]
    lines: dict[int, Line] = defaultdict(Line)
    for row in found:
        trigger_id = row.pop("trigger_id")
        vars(lines[trigger_id]).update(row, trigger=trigger_id, folder=names[row["folder"]])
    # Runs keep the name that their trigger had, and only a deleted trigger needs that.
    for pk, name in Trigger.objects.filter(Among("pk", lines), folder__in=names).values_list("pk", "name"):
        lines[pk].name = name
    ordered = sorted(lines.values(), key=lambda line: (line.folder.casefold(), line.name.casefold()))
    return Report(date_from, date_to, ordered)


def as_csv(made: Report) -> StreamingHttpResponse:
    rows = ([made.date_from, made.date_to, *(getattr(line, name) for name in COLUMNS)] for line in made.lines)
    return csv_response(
        f"runs-{made.date_from}-to-{made.date_to}.csv", ("date_from", "date_to", *COLUMNS), rows
    )


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
