from datetime import datetime
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo

from django.conf import settings


def host_zone() -> ZoneInfo:
    return ZoneInfo(settings.HOST_TIME_ZONE)


def same_zone(one: ZoneInfo, other: ZoneInfo) -> bool:
    """Whether two names, such as Asia/Calcutta and Asia/Kolkata, mean one zone."""
    return _rules(one.key) == _rules(other.key)


def spell(instant: datetime, zone: ZoneInfo) -> str:
    """An instant as stored sentences give it, with its zone."""
    return f"{instant.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


@cache
def _rules(name: str) -> bytes:
    file = resources.files("tzdata.zoneinfo").joinpath(name)
    return file.read_bytes() if file.is_file() else name.encode()
