"""An entry's record: the one line of JSON that its digest is taken of. It holds its calendar changes too.

A record is made from what the database gives back, and is the same on SQLite and on PostgreSQL. A null is
left out. So a new column that is null in the old rows can be added to these lists without changing any
digest. Nothing else about a record may change.

The calendars' tables are named here, and found by name, because a migration must find their earlier forms.
"""

import json
import secrets
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.db.models import TextField
from django.db.models.functions import Cast

from core.db.subqueries import Among
from tenants.audit import hashes

ENTRY, CHANGE, DATE = "tenants.AuditEntry", "calendars.CalendarChange", "calendars.ChangedDate"
COVERED = {
    ENTRY: (
        "id",
        "tenant_id",
        "folder_id",
        "at",
        "actor",
        "channel",
        "action",
        "object_type",
        "object_id",
        "object_name",
        "before",
        "after",
        "reason",
        "approved_by",
    ),
    CHANGE: (
        "id",
        "entry_id",
        "calendar_id",
        "calendar_name",
        "kind",
        "summary",
        "runs_recorded",
        "origin_id",
    ),
    DATE: ("id", "change_id", "date", "action", "name"),
}
AS_JSON = ("before", "after")
ENTRIES_HELD = 50  # One entry may hold 20,000 dates.

Facts = dict[str, Any]


def new_salt() -> str:
    return secrets.token_hex(16)


def digests(salts: Mapping[int, str], models: Apps = apps) -> dict[int, str]:
    return {entry_id: hashes.sha256(record) for entry_id, record in read(salts, models)}


def read(salts: Mapping[int, str], models: Apps = apps) -> Iterator[tuple[int, str]]:
    """`salts` is by entry id. Gives each id with its record, in order, without the entries that are gone."""
    changes = _changes(list(salts), models)
    changed, its_changes = next(changes, (None, []))
    for entry in _entries(list(salts), models):
        while changed is not None and changed < entry["id"]:
            changed, its_changes = next(changes, (None, []))
        if changed == entry["id"]:
            entry["calendar_changes"] = its_changes
        yield entry["id"], _encode(entry | {"salt": salts[entry["id"]]})


def _entries(ids: list[int], models: Apps) -> Iterator[Facts]:
    names = _columns(ENTRY, models)
    columns = [Cast(name, TextField()) if name in AS_JSON else name for name in names]
    rows = models.get_model(ENTRY)._base_manager.filter(Among("id", ids)).order_by("id").values_list(*columns)
    for row in rows.iterator(ENTRIES_HELD) if len(ids) > ENTRIES_HELD else rows:
        entry = _facts(names, row)
        yield entry | {name: _decode(entry[name]) for name in AS_JSON if name in entry}


def _changes(ids: list[int], models: Apps) -> Iterator[tuple[int, list[Facts]]]:
    names, of_dates = _columns(CHANGE, models), _columns(DATE, models)
    changes = models.get_model(CHANGE)._base_manager.filter(Among("entry_id", ids))
    rows = changes.order_by("entry_id", "id", "dates__id").values_list(
        *names, *(f"dates__{name}" for name in of_dates)
    )
    streamed = rows.iterator() if len(ids) > ENTRIES_HELD else rows
    for entry_id, of_entry in groupby(streamed, itemgetter(names.index("entry_id"))):
        found = []
        for change, of_change in groupby(of_entry, lambda row: row[: len(names)]):
            dates = (_facts(of_dates, row[len(names) :]) for row in of_change)
            found.append(_facts(names, change) | {"dates": [each for each in dates if each]})
        yield entry_id, found


@cache
def _columns(label: str, models: Apps) -> tuple[str, ...]:
    present = {field.attname for field in models.get_model(label)._meta.concrete_fields}
    return tuple(name for name in COVERED[label] if name in present)


def _facts(names: tuple[str, ...], row: tuple[Any, ...]) -> Facts:
    return {name: value for name, value in zip(names, row, strict=True) if value is not None}


def _number(text: str) -> int | float:
    """PostgreSQL gives 1e22 back as a whole number, and -0.0 without its sign."""
    exact = Decimal(text)
    return int(exact) if exact == exact.to_integral_value() and exact.adjusted() < 400 else float(text)


def _time(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return value.isoformat() if isinstance(value, date) else repr(value)


_decode = json.JSONDecoder(parse_float=_number).decode
# In ASCII, so that no editor or encoding changes a record on its way to an auditor.
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_time).encode
