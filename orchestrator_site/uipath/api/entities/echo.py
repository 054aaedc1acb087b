"""A schedule reads back as it was sent, though we store less than was said, or spell it another way.

So where a sent field differs from what we would show, the sent value is kept with a hash of ours. It is
shown until our value changes.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from core.limits import validate_json_object
from orchestrator_site.uipath.api.entities.schedule_dto import OPAQUE, ScheduleFields

ECHOED = {*ScheduleFields().fields, *OPAQUE, "StartStrategy", "ExecutorRobots", "MachineRobots"} - {
    "Name",
    "Enabled",
    "TimeZoneId",
}
DESCRIBES = {"StartProcessCronDetails": "StartProcessCron"}


def to_keep(sent: Mapping[str, Any], shown: Mapping[str, Any]) -> dict[str, Any]:
    differing = [name for name in ECHOED & sent.keys() if sent[name] != shown[name]]
    if "ExecutorRobots" in differing and not shown["ExecutorRobots"]:
        differing.remove("ExecutorRobots")  # they became the account, which MachineRobots shows
    for name in differing:
        try:
            validate_json_object({name: sent[name]})
        except ValidationError as error:
            raise ValidationError({name: error}) from None
    return {name: {"sent": sent[name], "for": _digest(name, shown)} for name in differing}


def as_sent(kept: Mapping[str, Any], shown: Mapping[str, Any]) -> dict[str, Any]:
    return {**shown} | {n: each["sent"] for n, each in kept.items() if each["for"] == _digest(n, shown)}


def _digest(name: str, shown: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(shown[DESCRIBES.get(name, name)]).encode()).hexdigest()
