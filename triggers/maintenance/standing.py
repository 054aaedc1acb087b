"""Windows as pages and the API show them: where each stands now, and what a reader may see of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Prefetch, Q, QuerySet
from django.utils.translation import gettext as _

from jobs.models import Process
from tenants.access.actor import Actor
from tenants.access.rights import Right
from triggers.maintenance.closures import why_unreadable
from triggers.models import MaintenanceWindow
from triggers.schedule.periods import Period


@dataclass(frozen=True)
class Standing:
    window: MaintenanceWindow
    in_force: bool
    period: Period | None  # the present one, or else the next
    unreadable: bool = False

    @property
    def warning(self) -> str:
        """A sentence if the window is broken, over or endless, which its author is unlikely to have meant."""
        if self.unreadable:
            return why_unreadable(self.window.name)
        if self.period is None:
            return _("This window is over, so it holds nothing.")
        if self.period.end is None:
            return _("Each repeat starts before the last has ended, so this window holds jobs with no end.")
        return ""


def standing_of(window: MaintenanceWindow, now: datetime) -> Standing:
    try:
        period = window.timing.period_from(now)
    except ValidationError:
        return Standing(window, in_force=True, period=None, unreadable=True)
    return Standing(window, period is not None and period.holds(now), period)


def with_scopes(windows: QuerySet[MaintenanceWindow]) -> QuerySet[MaintenanceWindow]:
    processes = Process.objects.select_related("folder").defer("input_arguments")
    return windows.prefetch_related("folders", Prefetch("processes", processes), "machines")


def not_over(windows: QuerySet[MaintenanceWindow], now: datetime) -> QuerySet[MaintenanceWindow]:
    return with_scopes(windows.filter(Q(ends_at=None) | Q(ends_at__gt=now)))


def seen_in(actor: Actor, window: MaintenanceWindow, scope: str) -> list[Any]:
    """Those of its folders, processes or machines that the actor may know of."""
    return [each for each in getattr(window, scope).all() if actor.can(Right.READ, each)]


def scope_words(actor: Actor, window: MaintenanceWindow, most: int = 5) -> str:
    if window.whole_tenant:
        return _("the whole tenant")
    patterns = {"folders": _("folder %s"), "processes": _("process %s"), "machines": _("machine %s")}
    names = [patterns[scope] % each for scope in patterns for each in seen_in(actor, window, scope)][:most]
    if others := sum(len(getattr(window, scope).all()) for scope in patterns) - len(names):
        names.append(_("%d more") % others)
    return ", ".join(names)
