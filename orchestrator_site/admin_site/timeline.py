"""One day's runs on a time line, by folder and trigger: done, running, and still to come."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.core.paginator import Page, Paginator
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils.translation import gettext as _

from core.db.subqueries import Among
from tenants import clock
from tenants.admin.display import addresses_of, tone_of
from tenants.admin.workspace import Workspace
from triggers.chains.graph import Graph, Link
from triggers.deadlines.plans import Plans
from triggers.deadlines.risks import warned_deadlines
from triggers.deadlines.rules import DAY, SECOND
from triggers.deadlines.situation import Situation
from triggers.engine import loading
from triggers.models import Deadline, MaintenanceWindow, Run, RunState, Trigger
from triggers.runs.latest import first_of_each
from triggers.schedule import Schedule
from triggers.schedule.periods import periods_between
from triggers.schedule.progress import Progress
from triggers.schedule.wall_clock import at_local

LINES_PER_PAGE = 25
MARKS_OF_A_KIND = 24  # A line shows so many past runs, and so many to come.
EARLIER_RUNS = 100  # on one page


@dataclass(frozen=True)
class Mark:
    shape: str  # run, expected, deadline or window
    tone: str
    left: str  # as percentages of the day
    width: str
    words: str


@dataclass
class Line:
    name: str
    url: str
    folder: str = ""
    marks: list[Mark] = field(default_factory=list)
    tone: str = "plain"
    state: str = ""  # the same in words, for those who cannot make out the marks
    note: str = ""
    run_url: str = ""  # of its last run


class Timeline:
    def __init__(self, workspace: Workspace, day: date | None, page: str | None) -> None:
        self.workspace, self.now, self.zone = workspace, clock.now(), workspace.actor.tenant.zone
        self.today = self.now.astimezone(self.zone).date()
        self.day = day or self.today
        self.earlier, self.later = self.day - timedelta(1), self.day + timedelta(1)
        self.start, self.end = at_local(self.zone, self.day), at_local(self.zone, self.later)
        self._trigger_url, self._run_url = map(
            addresses_of, ("triggers_trigger_detail", "triggers_run_change")
        )
        self._states, self._to_come = {state.value: str(state.label) for state in RunState}, _("To come")
        self.page: Page[Any] = Paginator(self._triggers_of_the_day(), LINES_PER_PAGE).get_page(page)

    def hours(self) -> list[tuple[str, str]]:
        times = (at_local(self.zone, self.day, time(hour)) for hour in range(0, 24, 3))
        return [(self._percent(at), self._time(at)[:2]) for at in times]

    def now_at(self) -> str:
        return self._percent(self.now) if self.day == self.today else ""

    def all_lines(self) -> list[Line]:
        return [*self._windows(), *self.lines()]

    def _windows(self) -> Iterator[Line]:
        seen = self.workspace.actor.visible(MaintenanceWindow.objects.all())
        for window in seen.exclude(ends_at__lte=self.start).exclude(starts_at__gte=self.end):
            with suppress(ValidationError):  # The banner tells of one that cannot be read.
                periods = list(islice(periods_between(window.timing, self.start, self.end), MARKS_OF_A_KIND))
                marks = [
                    self._mark("window", "warn", each.start, each.end or self.end, _("Window"))
                    for each in periods
                ]
                if marks:
                    url = reverse("admin:triggers_maintenancewindow_change", args=[window.pk])
                    times = self._times(periods[0].start, periods[0].end or self.end)
                    yield Line(window.name, url, _("Maintenance windows"), marks, "warn", _("Window"), times)

    def lines(self) -> list[Line]:
        ids = list(self.page.object_list)
        if not ids:
            return []
        situation = Situation(loading.load(ids), self.now)
        runs = self._latest(Run.objects.filter(self._due("due_at")), ids)
        deadlines = self._latest(Deadline.objects.filter(self._due("at")), ids)
        # Given the plain column, SQLite would read each trigger's whole history.
        earlier = self._from_earlier_days().alias(owner=F("trigger_id") + 0).filter(owner__in=ids)
        for run in earlier.order_by("-pk")[:EARLIER_RUNS]:
            runs[run.trigger_id].insert(0, run)
        plans, at_risk = Plans(situation, self.start, self.end, MARKS_OF_A_KIND), warned_deadlines(ids)
        lines = (
            self._line(situation.triggers[pk], runs[pk], deadlines[pk], plans, at_risk[pk])
            for pk in ids
            if pk in situation.triggers
        )
        return [line for line in lines if line.marks]

    def _from_earlier_days(self) -> QuerySet[Run]:
        """The runs that were due before the day, and went on into it."""
        if self.start > self.now:
            return Run.objects.none()
        # Two searches, so that each has its index.
        still_open = Run.objects.filter(ended_at=None)
        overnight = Run.objects.filter(
            due_at__gte=self.start - DAY, due_at__lt=self.start, ended_at__gt=self.start
        )
        return Run.objects.filter(
            pk__in=still_open.values("pk").union(overnight.values("pk")), due_at__lt=self.start
        )

    def _triggers_of_the_day(self) -> QuerySet[Trigger, int]:
        """Those that have a run or a deadline on the day, or whose next run, or its chain, may fall on it."""
        ran = Run.objects.filter(self._due("due_at"), trigger_id=OuterRef("pk"))
        busy = Run.objects.filter(ended_at=None, trigger_id=OuterRef("pk"))
        owed = Deadline.objects.filter(self._due("at"), trigger=OuterRef("pk"))
        wanted = Q(Exists(ran)) | Q(Exists(owed)) | Q(pk__in=self._from_earlier_days().values("trigger_id"))
        if self.end > self.now:
            starts = Trigger.objects.filter(
                folder__tenant=self.workspace.actor.tenant, next_run_at__lt=self.end
            )
            if self.start > self.now:
                starts = Trigger.objects.filter(Among("pk", self._running_on_the_day(starts)))
            under_way = Trigger.objects.filter(Exists(busy), folder__tenant=self.workspace.actor.tenant)
            followed = (starts | under_way).filter(Exists(Link.objects.filter(to_trigger=OuterRef("pk"))))
            graph = Graph.around(leads := list(followed.values_list("pk", flat=True)))
            behind = set().union(*map(graph.behind, leads))
            wanted |= Q(pk__in=starts.values("pk")) | Q(Among("pk", behind), enabled=True)
        triggers = Trigger.objects.filter(wanted, folder__in=self.workspace.folder_ids())
        return triggers.order_by(Lower("folder__name"), "folder", Lower("name")).values_list("pk", flat=True)

    def _running_on_the_day(self, triggers: QuerySet[Trigger]) -> list[int]:
        """For a future day. A run on the day before counts if its deadline or chain may pass midnight."""
        followed = set(Link.objects.filter(to_trigger__in=triggers).values_list("to_trigger", flat=True))

        @cache
        def runs_from(schedule: Schedule, start: datetime) -> bool:
            first = Progress.starting(schedule, start - SECOND).next_run(schedule)
            return first is not None and first < self.end

        found = []
        for trigger in loading.load(list(triggers.values_list("pk", flat=True))):
            reaches = trigger.has_deadline or trigger.pk in followed
            with suppress(ValidationError):  # A damaged schedule has its alert.
                if runs_from(trigger.schedule, self.start - DAY if reaches else self.start):
                    found.append(trigger.pk)
        return found

    def _due(self, column: str) -> Q:
        return Q(**{f"{column}__gte": self.start, f"{column}__lt": self.end})

    def _latest(self, rows: QuerySet[Any], ids: list[int]) -> dict[int, list[Any]]:
        """The last few of each trigger, oldest first, without reading the others."""
        own = rows.filter(trigger_id=OuterRef("pk")).order_by("-due_at", "-pk")
        found = defaultdict(list)
        for row in first_of_each(ids, own, MARKS_OF_A_KIND, rows.model.objects.order_by("due_at", "pk")):
            found[row.trigger_id].append(row)
        return found

    def _line(
        self, trigger: Trigger, runs: list[Run], deadlines: list[Deadline], plans: Plans, at_risk: set[int]
    ) -> Line:
        line = Line(trigger.name, self._trigger_url(trigger.pk), trigger.folder.name, state=self._to_come)
        for run in runs:
            line.tone, line.state = tone_of(run.state), self._states[run.state]
            line.marks.append(
                self._mark("run", line.tone, run.created_at, run.ended_at or self.now, line.state)
            )
            line.note = _("at %s") % self._time(run.ended_at) if run.ended_at else ""
            if run.ended_at is None and (end := plans.situation.end_of(run)):
                line.note = (
                    _("until about %s") % self._time(end) if end > self.now else _("longer than usual")
                )
                line.marks.append(self._mark("expected", "busy", self.now, end, _("Expected")))
        if runs:
            line.run_url = self._run_url(runs[-1].pk)
        planned = plans.coming(trigger, deadlines)
        coming = [each for each in planned if self._holds(each.start)]
        line.marks += [
            self._mark("expected", "plain", each.start, each.end, self._to_come) for each in coming
        ]
        if coming and not (runs and runs[-1].ended_at is None):
            line.note = (_("next at %s") if runs else _("at %s")) % self._time(coming[0].start)
        foreseen = {each.deadline for each in planned if each.deadline and self._holds(each.deadline)}
        self._add_deadlines(line, deadlines, foreseen - {each.at for each in deadlines}, at_risk)
        return line

    def _add_deadlines(
        self, line: Line, stored: list[Deadline], foreseen: set[datetime], at_risk: set[int]
    ) -> None:
        """A run that is late, or else at risk, outweighs whatever else the line has to say."""
        late = None
        for at, met_at in [
            *((each.at, each.met_at) for each in stored),
            *((at, None) for at in sorted(foreseen)),
        ]:
            tone, words = "plain", _("Deadline")
            if (met_at or self.now) > at:
                tone, words, late = "bad", _("Missed deadline"), late if met_at else at
            elif met_at is None and round(at.timestamp()) in at_risk:
                tone, line.tone, line.state = "warn", "warn", _("At risk")
                line.note = _("due by %s") % self._time(at)
            line.marks.append(self._mark("deadline", tone, at, at, words))
            if met_at is None and not line.note:
                line.note = _("due by %s") % self._time(at)
        if late:
            line.tone, line.state, line.note = "bad", _("Late"), _("was due by %s") % self._time(late)

    def _holds(self, instant: datetime) -> bool:
        return self.start <= instant < self.end

    def _mark(self, shape: str, tone: str, start: datetime, end: datetime, words: str) -> Mark:
        left, right = (min(max(each, self.start), self.end) for each in (start, end))
        width = self._percent(self.start + (right - left))
        return Mark(shape, tone, self._percent(left), width, f"{words}: {self._times(start, end)}")

    def _times(self, start: datetime, end: datetime) -> str:
        return " – ".join(dict.fromkeys(map(self._time, (start, end))))

    def _percent(self, instant: datetime) -> str:
        return f"{(instant - self.start) / (self.end - self.start):.2%}"

    def _time(self, instant: datetime) -> str:
        return f"{instant.astimezone(self.zone):%H:%M}"
