"""Recognises a file that `queues.export` wrote, so that its record of each item does not become content."""

import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.tables import Row, Sheet
from core.tables.choices import IGNORED, Choices
from core.tables.reading import Table
from core.tables.rows import spell_rows
from queues.export.notation import RECORD, SETTINGS, Kind, parse_title
from queues.models import ItemStatus
from queues.upload.columns import MAX_COLUMNS, Role, bare

ROWS_SEARCHED = 20
ITEM_ID = re.compile(r"([0-9]{1,18})(?:\.0)?")
OF_RECORD, OF_SETTINGS = set(map(bare, RECORD)), set(map(bare, SETTINGS))
TO_DO_AGAIN = ("", ItemStatus.FAILED, ItemStatus.ABANDONED, ItemStatus.DELETED)


def header_in(sheet: Sheet, choices: Choices) -> Row | None:
    """The row of titles, if this is an export. People may have added rows above it, or removed columns."""
    rows = (row for row in sheet.rows[:ROWS_SEARCHED] if choices.header_row in (None, row.number))
    return next(filter(_is_ours, rows), None)


def content_in(title: str) -> tuple[str | None, Kind] | None:
    found = parse_title(title)
    return found[1:] if found and found[0] == "content" else None


def role_of(title: str) -> str | None:
    if found := parse_title(title):
        return Role.CONTENT.value if found[0] == "content" else IGNORED
    return IGNORED if bare(title) in OF_RECORD else None


def item_ids(header: Row | None, body: list[Row]) -> dict[int, int]:
    """The exported items' ids, by row number. A row with an id is no total, however its amounts add up."""
    found = {number: ITEM_ID.fullmatch(text) for number, text in _column(header, body, "id").items()}
    return {number: int(match[1]) for number, match in found.items() if match}


def check(table: Table, body: list[Row]) -> list[str]:
    """Refuse an export without content. Returns the notes that the user should read before adding it."""
    content = [column for column in table.columns if column.role == Role.CONTENT]
    if body and not content:
        message = _("This export has no content. Someone who may read the items' data must export them.")
        raise ValidationError(message)
    notes = [
        _(
            "This is an export of items. Each row becomes a new item, and the exported items "
            "stay as they are. Their status, reason and output are not read. "
            "Delete the failed ones that these rows replace, so that nobody retries them too."
        )
    ]
    statuses = _column(table.header, body, "status")
    if repeated := [number for number, status in statuses.items() if status.lower() not in TO_DO_AGAIN]:
        message = _(
            "These rows succeeded, were retried or had yet to end, so their work may be done twice: %s."
        )
        notes.append(message % spell_rows(repeated))
    if len(queues := set(_column(table.header, body, "queue").values()) - {""}) > 1:
        notes.append(_("The rows come from %d queues, and all go into this one.") % len(queues))
    if empty := [row.number for row in body if all(row.cell(column.index) == "" for column in content)]:
        notes.append(_("These rows have no content: %s.") % spell_rows(empty))
    if added := [column.title for column in content if not content_in(column.title)]:
        notes.append(
            _("These columns are not the export's, and become content too: %s.") % ", ".join(added[:10])
        )
    return notes


def _is_ours(row: Row) -> bool:
    titles = [str(cell) for cell in row.cells[: 2 * MAX_COLUMNS] if cell != ""]
    kinds = [found[1] for found in map(content_in, titles) if found]
    others = {bare(title) for title in titles if not parse_title(title)}
    if not kinds:
        return others >= OF_RECORD - {"reason"}
    is_typed = any(kind is not Kind.TEXT for kind in kinds)
    return is_typed or others <= OF_RECORD | OF_SETTINGS or others >= {"id", "queue", "status"}


def _column(header: Row | None, body: list[Row], name: str) -> dict[int, str]:
    found = [at for at, cell in enumerate(header.cells) if bare(str(cell)) == name] if header else []
    return {row.number: str(row.cell(found[0])) for row in body} if found else {}
