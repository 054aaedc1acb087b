"""Telling dispatch which windows are in force. It is worked out from the clock, with no stored state."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import sql
from core.zones import spell
from jobs.holds.base import Hold, HoldKind
from jobs.holds.closures import Closure, closures_wanted
from tenants import alerts, clock
from triggers.models import MaintenanceWindow
from triggers.schedule.periods import Period, timing_of

UNREADABLE = (ValidationError, ZoneInfoNotFoundError, ValueError)


class _Stored(NamedTuple):
    pk: int
    tenant_id: int
    name: str
    starts_at: datetime | None
    ends_at: datetime | None
    cron: str
    duration_seconds: int | None
    zone_name: str

    @classmethod
    def from_row(cls, row: tuple[Any, ...]) -> "_Stored":
        window = cls._make(row)
        return window._replace(starts_at=sql.instant(window.starts_at), ends_at=sql.instant(window.ends_at))

    def period_from(self, now: datetime) -> Period | None:
        zone = ZoneInfo(self.zone_name)
        return timing_of(self.starts_at, self.ends_at, self.cron, self.duration_seconds, zone).period_from(
            now
        )


@receiver(closures_wanted)
def in_force(tenant_ids: Collection[int], now: datetime, **kwargs: Any) -> list[Closure]:
    windows = _candidates(tenants=tenant_ids, now=now)
    holds = {window: hold for window in windows if (hold := _hold_by(window, now))}
    if not holds:
        return []
    ids = [window.pk for window in holds]
    scopes = [_members(scope, ids) for scope in MaintenanceWindow.SCOPES]
    return [
        Closure(hold, window.tenant_id, *(frozenset(members[window.pk]) for members in scopes))
        for window, hold in holds.items()
    ]


def alert_on_unreadable() -> None:
    """A window whose schedule cannot be read holds its jobs until it is mended, so someone must be told."""
    now = clock.now()
    for window in _not_over(now=now):
        try:
            window.period_from(now)
        except UNREADABLE:
            about = MaintenanceWindow(pk=window.pk, tenant_id=window.tenant_id, name=window.name)
            alerts.report(alerts.Kind.WINDOW_BROKEN, window.pk, about, why_unreadable(window.name))


def why_unreadable(name: str) -> str:
    message = _("The schedule of maintenance window %s cannot be read. It holds its jobs until it is mended.")
    return message % name


def _hold_by(window: _Stored, now: datetime) -> Hold | None:
    try:
        period = window.period_from(now)
    except UNREADABLE:
        # Nobody can tell whether it is in force, and a job that has started cannot be taken back.
        return Hold(HoldKind.WINDOW, why_unreadable(window.name), object_id=window.pk)
    if period is None or not period.holds(now):
        return None
    if period.end is None:
        reason = _("Maintenance window %s holds it with no end, because its repeats leave no gap.")
        return Hold(HoldKind.WINDOW, reason % window.name, object_id=window.pk)
    words = {"window": window.name, "end": spell(period.end, ZoneInfo(window.zone_name))}
    reason = _("Maintenance window %(window)s holds it until %(end)s.") % words
    return Hold(HoldKind.WINDOW, reason, period.end, window.pk)


def _members(scope: str, ids: list[int]) -> dict[int, set[int]]:
    members = defaultdict(set)
    for window_id, member_id in _links[scope](ids=ids):
        members[window_id].add(member_id)
    return members


def _links_of(scope: str) -> sql.Query[tuple[int, int]]:
    member = getattr(MaintenanceWindow, scope).field.related_model._meta.model_name
    text = f"""
        SELECT maintenancewindow_id, {member}_id FROM triggers_maintenancewindow_{scope}
        WHERE maintenancewindow_id {sql.among(":ids")}
    """
    return sql.Query(f"window_{scope}", text)


# The zone comes as text, or one unknown name would fail the query for every tenant.
_WINDOWS = """
    SELECT id, tenant_id, name, starts_at, ends_at, cron, duration_seconds, timezone
    FROM triggers_maintenancewindow WHERE (ends_at IS NULL OR ends_at > :now)
"""
_not_over = sql.Query("windows_not_over", f"{_WINDOWS} ORDER BY id", _Stored.from_row)
_candidates = sql.Query(
    "windows_begun",
    f"""{_WINDOWS} AND (starts_at IS NULL OR starts_at <= :now) AND tenant_id {sql.among(":tenants")}
    ORDER BY id""",
    _Stored.from_row,
)
_links = {scope: _links_of(scope) for scope in MaintenanceWindow.SCOPES}
