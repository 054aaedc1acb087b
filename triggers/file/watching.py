"""What agents are told to watch, and what they report."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Greatest
from django.utils.translation import gettext as _

from core.db import bulk, locking
from core.zones import spell
from jobs.models import Robot, RobotState
from tenants import alerts, clock, heartbeats, sweeps
from triggers.file.models import FileSettings, FileTrigger, SeenFile
from triggers.models import Event, Trigger

UNWATCHED_AFTER = timedelta(minutes=2)


class File(NamedTuple):
    name: str
    size: int
    modified_ns: int
    was_there: bool  # before the folder was chosen


@dataclass(frozen=True)
class Look:
    files: Sequence[File]  # that have stopped changing, or were there before
    changing: list[str]
    changing_count: int
    problem: str
    listed_all: bool  # The folder could be read, and this report has the last of its files.


def as_path(directory: str) -> PurePath:
    """The host may have another system than the server."""
    return PurePosixPath(directory) if directory.startswith("/") else PureWindowsPath(directory)


def watched_by(robot: Robot) -> QuerySet[FileTrigger]:
    own_host = FileTrigger.objects.filter(
        enabled=True, machine=robot.machine_id, hostname__iexact=robot.hostname
    )
    return own_host.filter(Q(account=None) | Q(account=robot.account_id)).select_related("file_settings")


@transaction.atomic
def record(trigger: FileTrigger, version: str, look: Look) -> bool | None:
    """Returns whether there are new events, or None if the look was made under earlier settings."""
    settings = locking.locked(FileSettings.objects.filter(trigger=trigger)).get()
    if version != version_of(settings):
        return None
    now, folder = clock.now(), as_path(settings.directory)
    files = {_key(trigger, folder / file.name, file): file for file in look.files}
    known = set(trigger.seen_files.filter(key__in=files).values_list("key", flat=True)) if files else set()
    new = {key: file for key, file in files.items() if key not in known}
    bulk.insert([SeenFile(trigger=trigger, key=key) for key in new])
    events = [
        Event(trigger=trigger, key=key, arguments={"file": str(folder / file.name)}, created_at=now)
        for key, file in new.items()
        if not file.was_there
    ]
    bulk.insert(events)
    if look.problem and look.problem != settings.problem:
        _alert(trigger, _("Its agent says: %s") % look.problem)
    settings.looked_at, settings.problem = now, look.problem
    settings.changing, settings.changing_count = look.changing, look.changing_count
    settings.knows_existing |= look.listed_all
    settings.save(update_fields=["looked_at", "problem", "changing", "changing_count", "knows_existing"])
    return bool(events)


def version_of(settings: FileSettings) -> str:
    """Names the settings that an agent looks under, so that a report under earlier ones can be ignored."""
    return f"{settings.chosen_at.timestamp():.6f} {settings.stable_seconds}"


def why_unwatched(trigger: Any, now: datetime) -> str:
    """Why no agent is looking at the trigger's folder. Empty if one is, even if it reports a problem."""
    looked_at = trigger.file_settings.looked_at
    robots = Robot.objects.filter(machine=trigger.machine_id, hostname__iexact=trigger.hostname)
    robots = robots.filter(account=trigger.account_id) if trigger.account_id else robots
    if not (online := [robot for robot in robots if robot.state == RobotState.CONNECTED]):
        return _("No agent on %s is connected to watch the folder.") % trigger.hostname
    if not any(robot.watches_files for robot in online):
        return (
            _("The agent on %s is too old to watch folders. It still runs jobs. Update it.")
            % trigger.hostname
        )
    if looked_at and now - looked_at < UNWATCHED_AFTER:
        return ""
    if looked_at is None:
        return _("The agent on %s has not looked at the folder yet.") % trigger.hostname
    message = _(
        "The agent on %(host)s has not looked at the folder since %(time)s. The folder may not be answering."
    )
    return message % {"host": trigger.hostname, "time": spell(looked_at, trigger.timezone)}


def alert_on_unwatched() -> None:
    """Alert on folders that no agent has reported on. Time in which the web server was down is excused."""
    web, since = heartbeats.alive(heartbeats.WEB), clock.now() - UNWATCHED_AFTER
    if web is None or web.up_since > since:
        return
    looked = Coalesce("file_settings__looked_at", "file_settings__chosen_at")
    silent = FileTrigger.objects.alias(since=Greatest(looked, "enabled_at")).filter(
        enabled=True, since__lte=since
    )
    untold = silent.exclude(pk__in=alerts.unresolved(alerts.Kind.FOLDER_UNWATCHED).values("object_id"))
    tell = sweeps.each(_alert_on_silence)
    sweeps.run(sweeps.Sweep(_("alert on an unwatched folder"), untold.order_by("pk"), tell, batch=20))


def _alert_on_silence(trigger: FileTrigger) -> None:
    _alert(trigger, why_unwatched(trigger, clock.now()))


@alerts.is_over(alerts.Kind.FOLDER_UNWATCHED)
def _is_watched_again(alert: Any) -> bool:
    settings = FileSettings.objects.filter(trigger=alert.object_id, trigger__enabled=True).first()
    return settings is None or bool(
        not settings.problem and settings.looked_at and settings.looked_at > alert.last_at
    )


def _alert(trigger: Trigger, why: str) -> None:
    message = _("Trigger %(trigger)s may miss files. %(why)s") % {"trigger": trigger, "why": why}
    alerts.report(alerts.Kind.FOLDER_UNWATCHED, trigger.pk, trigger, message)


def _key(trigger: Trigger, path: PurePath, file: File) -> str:
    facts = (trigger.hostname.lower(), str(path), file.size, file.modified_ns)
    return hashlib.sha256(repr(facts).encode()).hexdigest()
