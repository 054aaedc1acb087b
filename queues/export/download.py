"""Writes the items that a list found. The admin and the API share it."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, tzinfo
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _

from core.csv_export import csv_response
from core.xlsx_export import Value, xlsx_response
from queues.export.notation import ERASED, KINDS, RECORD, SETTINGS, WITHHELD, Kind, cell_of, title_of
from queues.models import ItemStatus, Queue, QueueItem, has_later_attempt
from tenants.access.actor import Actor
from tenants.access.rights import Right

MAX_ITEMS = 1_000_000  # a sheet has 1,048,576 rows
MAX_BYTES = 1024**3
# Further fields share one column. With the item's own, that is fewer than an upload takes.
MAX_KEYS = {"content": 140, "output": 40}
MAX_KEY_LENGTH = 150
ITEMS_PER_READ = 50  # each may hold a megabyte
BEFORE_CONTENT = ("id", "queue", "status", "reference", "error_type", "reason")
AFTER_CONTENT = tuple(name for name in (*SETTINGS, *RECORD) if name not in BEFORE_CONTENT)

Item = dict[str, Any]


class Format(models.TextChoices):
    CSV = "csv", "CSV"
    XLSX = "xlsx", "xlsx"


def download(actor: Actor, items: QuerySet[QueueItem], form: str) -> StreamingHttpResponse:
    """The export as a download. Its titles depend on every item, so all first go into a temporary file."""
    if form not in Format.values:
        raise ValidationError({"format": _("The format is csv or xlsx.")})
    if items.order_by().values("pk")[: MAX_ITEMS + 1].count() > MAX_ITEMS:
        raise _too_much()
    layout, count = _Layout(csv=form == Format.CSV), 0
    with ExitStack() as unless_sent:
        spool = unless_sent.enter_context(tempfile.TemporaryFile())
        for item in _read(actor, items):
            layout.note(item)
            spool.write(json.dumps(item, ensure_ascii=False).encode() + b"\n")
            count += 1
            if spool.tell() > MAX_BYTES or count > MAX_ITEMS:
                raise _too_much()
        unless_sent.pop_all()
    header, rows = layout.header(), _rows(_Spool(spool), layout)
    if layout.csv:
        return csv_response("items.csv", list(header), rows)
    texts = [at for at, kind in enumerate(header.values()) if kind is Kind.TEXT]
    # XML spells a character in up to 7 bytes, and spends up to 90 on a cell.
    huge = 7 * spool.tell() + 90 * count * len(header) > 2**31
    return xlsx_response("items.xlsx", list(header), rows, text_columns=texts, huge=huge)


def _too_much() -> ValidationError:
    return ValidationError(_("An export holds at most 1,000,000 items and 1 GB. Narrow the filter."))


def _read(actor: Actor, items: QuerySet[QueueItem]) -> Iterator[Item]:
    """The items as plain values, oldest first, so that an upload adds them in the order that they had."""
    readable = set(actor.visible(Queue.objects.all(), Right.READ_DATA).values_list("pk", flat=True))
    names = [
        name for name in (*SETTINGS, *RECORD, *MAX_KEYS) if readable or name not in QueueItem.DATA_FIELDS
    ]
    rows = (
        items.prefetch_related(None)
        .order_by("pk")
        .values(*names, "queue__name", "erased_at", again=has_later_attempt())
    )
    for row in rows.iterator(chunk_size=ITEMS_PER_READ):
        item = {name: _plain(row[name], actor.tenant.zone) for name in names} | {"queue": row["queue__name"]}
        if row["again"] and row["status"] == ItemStatus.ABANDONED:
            item["status"] = ItemStatus.RETRIED  # as pages show it
        if row["queue"] not in readable:
            item = {name: value for name, value in item.items() if name not in QueueItem.DATA_FIELDS}
        yield item | {"erased": bool(row["erased_at"])}


def _plain(value: Any, zone: tzinfo) -> Any:
    return value.astimezone(zone).isoformat() if isinstance(value, datetime) else value


class _Spool:
    """Closes the file also when the response is dropped before its first row."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def __del__(self) -> None:
        self.file.close()


def _rows(spool: _Spool, layout: "_Layout") -> Iterator[list[Value]]:
    with spool.file as file:
        file.seek(0)
        yield from (layout.row(json.loads(line)) for line in file)


class _Layout:
    """Which columns the items need."""

    def __init__(self, csv: bool) -> None:
        self.csv = csv
        self.kinds: dict[str, dict[str, Kind | None]] = {part: {} for part in MAX_KEYS}  # None: only nulls
        self.with_rest: set[str] = set()
        self.has_data = self.has_withheld = False

    def note(self, item: Item) -> None:
        if "content" not in item:
            self.has_withheld = True
            return
        self.has_data = True
        if item["erased"]:
            self.with_rest.add("content")
        for part, kinds in self.kinds.items():
            for key, value in item[part].items():
                if key not in kinds and (len(kinds) == MAX_KEYS[part] or len(key) > MAX_KEY_LENGTH):
                    self.with_rest.add(part)
                elif value is None:
                    kinds.setdefault(key, None)
                else:
                    kind = KINDS.get(type(value), Kind.JSON)
                    kinds[key] = kind if kinds.get(key) in (None, kind) else Kind.JSON

    def header(self) -> dict[str, Kind]:
        """Each column's title and kind. Call it after `note` has seen every item, and before `row`."""
        if self.has_data and (self.has_withheld or not self.kinds["content"]):
            self.with_rest.add("content")
        self.before = [name for name in BEFORE_CONTENT if self.has_data or name != "reason"]
        titles = dict.fromkeys(self.before, Kind.TEXT)
        for part, kinds in self.kinds.items():
            titles |= {
                title_of(part, key, kind or Kind.TEXT): kind or Kind.TEXT for key, kind in kinds.items()
            }
            if part in self.with_rest:
                titles[title_of(part, None, Kind.JSON)] = Kind.JSON
        return titles | dict.fromkeys(AFTER_CONTENT, Kind.TEXT)

    def row(self, item: Item) -> list[Value]:
        cells = [self._own(item, name) for name in self.before]
        for part, kinds in self.kinds.items():
            data = item.get(part, {})
            cells += [
                cell_of(data[key], kind or Kind.TEXT, csv=self.csv) if key in data else ""
                for key, kind in kinds.items()
            ]
            if part in self.with_rest:
                rest = {key: value for key, value in data.items() if key not in kinds}
                gap = WITHHELD if part not in item else ERASED if item["erased"] else ""
                cells.append(cell_of(rest, Kind.JSON, csv=self.csv) if rest else gap)
        return cells + [self._own(item, name) for name in AFTER_CONTENT]

    def _own(self, item: Item, name: str) -> Value:
        value = item.get(name)
        if value is None or value == "":
            return ""
        if name == "reference":
            return cell_of(value, Kind.TEXT, csv=self.csv)
        return value
