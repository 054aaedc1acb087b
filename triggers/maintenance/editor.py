"""Creating, changing and deleting maintenance windows."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import locking
from core.zones import spell
from jobs.robots import notify
from tenants import deletion
from tenants.access.actor import Actor
from tenants.editing import Edit, Editor
from triggers import cron
from triggers.models import MaintenanceWindow
from triggers.schedule.wall_clock import at_local

ONCE, REPEATING = ("starts_at", "ends_at"), ("cron", "duration_seconds")


class WindowEditor(Editor[MaintenanceWindow]):
    model = MaintenanceWindow
    fields = ("name", *ONCE, *REPEATING, "timezone", *MaintenanceWindow.SCOPES)

    def complete(self, edit: Edit[MaintenanceWindow]) -> None:
        window = edit.obj
        window.timezone = window.timezone or edit.actor.tenant.zone
        window.cron = " ".join((window.cron or "").split())
        for name in ONCE:
            if given := getattr(window, name):
                setattr(window, name, _in_utc(given, window.timezone))

    def validate(self, edit: Edit[MaintenanceWindow]) -> None:
        window = edit.obj
        once, repeating = ([name for name in form if getattr(window, name)] for form in (ONCE, REPEATING))
        if once and repeating:
            message = _("Give a start and an end, or a cron expression and a duration, but not both.")
            raise ValidationError(dict.fromkeys((once[0], repeating[0]), message))
        if repeating:
            _check_repeating(window)
        elif once:
            _check_once(window)
        else:
            message = _("Give a start and an end, or a cron expression and a duration.")
            raise ValidationError({"starts_at": message})

    def write(self, edit: Edit[MaintenanceWindow]) -> None:
        _lock_scope(edit)
        super().write(edit)

    def after_change(self, edit: Edit[MaintenanceWindow]) -> None:
        notify.announce()  # Jobs that it held may be free.

    def remove(self, actor: Actor, obj: MaintenanceWindow) -> None:
        obj.delete()
        notify.announce()


def _in_utc(given: datetime, zone: ZoneInfo) -> datetime:
    """Python compares two times of one zone by the wall clock, which is wrong in a repeated hour."""
    return given.astimezone(UTC) if given.tzinfo else at_local(zone, given.date(), given.time())


def _check_once(window: MaintenanceWindow) -> None:
    if window.starts_at is None:
        raise ValidationError({"starts_at": _("Say when the window starts.")})
    if window.ends_at is None:
        raise ValidationError({"ends_at": _("Say when the window ends.")})
    if window.ends_at <= window.starts_at:
        message = _("The window must end after it starts, which is at %s.")
        raise ValidationError({"ends_at": message % spell(window.starts_at, window.timezone)})


def _check_repeating(window: MaintenanceWindow) -> None:
    if not window.cron:
        raise ValidationError({"cron": _("Give the cron expression that says when the window starts.")})
    try:
        expression = cron.parse(window.cron)
    except ValidationError as error:
        raise ValidationError({"cron": error}) from None
    if not any(expression.days(date.min)):
        raise ValidationError(
            {"cron": _("No date matches this expression, so the window would never start.")}
        )
    if not window.duration_seconds:
        raise ValidationError({"duration_seconds": _("Say how long the window lasts each time.")})


def _lock_scope(edit: Edit[MaintenanceWindow]) -> None:
    """Lock what is being added to the window, or deleting it at this moment would drop the link unnoticed."""
    for scope in MaintenanceWindow.SCOPES:
        if added := set(edit.value(scope)) - set(edit.before.get(scope, ())):
            rows = type(next(iter(added))).objects.filter(pk__in=[each.pk for each in added])
            if len(locking.locked(rows).order_by("pk").values_list("pk")) < len(added):
                raise ValidationError({scope: _("One of these has just been deleted.")})


# A window that lost its last folder, process or machine would hold the whole tenant.
for _scope in MaintenanceWindow.SCOPES:
    deletion.protect(
        MaintenanceWindow,
        _scope,
        gettext_lazy("Take %(name)s off these maintenance windows first, or delete them: %(names)s."),
    )
