"""A saved ProcessSchedule as a disabled trigger. One that would run in the wrong place is left out."""

from typing import Any
from zoneinfo import ZoneInfo

from django.core import exceptions as django
from django.utils.translation import gettext as _
from rest_framework.exceptions import ValidationError

from core.zones import same_zone
from jobs.models import StopStrategy
from orchestrator_site.uipath.api import zones
from orchestrator_site.uipath.api.entities.schedule_dto import ScheduleRequest
from orchestrator_site.uipath.importer import resources
from orchestrator_site.uipath.importer.answers import Row
from orchestrator_site.uipath.importer.draft import Draft
from triggers import cron
from triggers.models import Kind, Target


def add_trigger(draft: Draft, row: Row) -> None:
    values = draft.read(ScheduleRequest, row)
    require_new_name(draft, values["name"])
    values |= {Kind.TIME: _of_time, Kind.QUEUE: _of_queue}[values["kind"]](draft, values)
    values["process"] = _needed(draft, values, "Release", "processes", command=resources.GAP)
    values |= _calendar_and_zone(draft, values) | narrowing(draft, values["MachineRobots"])
    drop_kill_without_soft_stop(values)
    if row.get("Tags"):
        draft.note(_("Not carried over: %s.") % "Tags")
    if not values.get("enabled", True):  # all arrive disabled, so nothing else would tell
        draft.note(_("It was disabled in Orchestrator too."))
    draft.add(f"{values['kind']}_triggers", **values | {"enabled": False})


def require_new_name(draft: Draft, name: str) -> None:
    if any(draft.get(f"{kind}_triggers", name) for kind in Kind.values):
        raise ValidationError(_("Another trigger has the same name. Import one folder at a time."))


def drop_kill_without_soft_stop(values: dict[str, Any]) -> None:
    """The time until a kill counts from a soft stop, so without one it means nothing."""
    if values["stop_strategy"] == StopStrategy.KILL or not values["stop_after_seconds"]:
        values["kill_after_seconds"] = None


def _of_time(draft: Draft, values: dict[str, Any]) -> dict[str, Any]:
    try:
        cron.parse(values["cron"])
    except django.ValidationError as error:
        raise ValidationError({f"StartProcessCron “{values['cron'][:200]}”": error.messages}) from None
    if values["target"] != Target.DYNAMIC and values["MachineRobots"]:
        draft.note(_("Not carried over: %s.") % "MachineRobots")
        values["MachineRobots"] = []
    if values["target"] != Target.SPECIFIC_ROBOTS:
        return {}
    robots = [draft.saved("Robots", each["Id"]) for each in values["ExecutorRobots"]]
    if not robots or not all(robot and robot.get("MachineName") for robot in robots):
        raise ValidationError(_("Its robots are unknown. Save Robots, and it with $expand=ExecutorRobots."))
    places = [(str(robot["MachineName"]), resources.account_of(robot)) for robot in robots if robot]
    return {"robots": [resources.ensure_robot(draft, host, host, account) for host, account in places]}


def _of_queue(draft: Draft, values: dict[str, Any]) -> dict[str, Any]:
    numbers = {name: max(values[name] or 1, 1) for name in ("min_items", "max_jobs", "items_per_job")}
    return numbers | {"queue": _needed(draft, values, "QueueDefinition", "queues")}


def _name_of(draft: Draft, values: dict[str, Any], entity: str) -> str:
    saved = draft.saved(f"{entity}s", values[f"{entity}Id"])
    if not (name := saved["Name"] if saved else values[f"{entity}Name"]):
        raise ValidationError(_("Its %(entity)s is not among the saved %(entity)ss.") % {"entity": entity})
    return name.strip()


def _needed(draft: Draft, values: dict[str, Any], entity: str, section: str, **gaps: Any) -> str:
    name = _name_of(draft, values, entity)
    if not draft.get(section, name):
        message = _("%(name)s is not among the saved %(entity)ss, so it is listed with default settings.")
        draft.note(message % {"name": name, "entity": entity})
        draft.ensure(section, name=name, **gaps)
    return name


def _calendar_and_zone(draft: Draft, values: dict[str, Any]) -> dict[str, Any]:
    iana = zones.zone_named(values["TimeZoneIana"]) if values["TimeZoneIana"] else None
    if not (values["CalendarId"] or values["CalendarName"]):
        return {"timezone": zones.zone_named(values["timezone"], iana)}
    name = _name_of(draft, values, "Calendar")
    calendar = draft.get("calendars", name)
    if calendar is None:
        draft.note(_("Calendar %s is not in the file. Make sure that it exists, with its dates.") % name)
    wanted: ZoneInfo | None = calendar["timezone"] if calendar else None
    zone = zones.zone_named(values["timezone"], wanted, iana)
    if wanted and not same_zone(zone, wanted):
        draft.note(_("Its time zone is not that of calendar %s. Change one of them.") % name)
    return {"calendar": name, "timezone": zone}


def narrowing(draft: Draft, pairs: list[dict[str, Any]]) -> dict[str, Any]:
    if not pairs:
        return {}
    if len(pairs) > 1:
        draft.note(_("Only the first of its %s MachineRobots is carried over.") % len(pairs))
    pair = pairs[0]
    robot, saved = draft.saved("Robots", pair["RobotId"]), draft.saved("Machines", pair["MachineId"])
    account = resources.account_of(robot) if robot else pair["RobotUserName"]
    machine, hostname = saved["Name"].strip() if saved else pair["MachineName"], pair["SessionName"]
    if (pair["RobotId"] and not account) or (pair["MachineId"] and not machine):
        raise ValidationError(_("Its MachineRobots are not among the saved Machines and Robots."))
    if account and machine and hostname:
        resources.ensure_robot(draft, machine, hostname, account)
    elif hostname or pair["SessionId"]:
        draft.note(_("Its hostname is not carried over. Choose it once that robot has connected."))
        hostname = ""
    for section, name in {"accounts": account, "machines": machine}.items():
        if name:
            draft.ensure(section, name=name)
    return {"account": account or None, "machine": machine or None, "hostname": hostname}
