"""Streams CSV that is safe to open in a spreadsheet."""

import csv
import datetime as dt
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
ROWS_PER_CHUNK = 500
CHARACTERS_PER_CHUNK = 256 * 1024

Row = TypeVar("Row")


def csv_response(
    filename: str, header: Sequence[object], rows: Iterable[Sequence[object]]
) -> StreamingHttpResponse:
    """A download that reads `rows` as it is sent. The byte-order mark tells Excel that it is UTF-8."""
    return StreamingHttpResponse(
        chain(["\ufeff"], csv_chunks(chain([header], rows))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def in_chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The rows in lists, so that an export can look up what a whole list refers to with one query."""
    remaining = iter(rows)
    while chunk := list(islice(remaining, ROWS_PER_CHUNK)):
        yield chunk


def csv_chunks(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    remaining = iter(rows)
    for first in remaining:
        chunk = io.StringIO()
        # All quoted, or a spreadsheet that splits on semicolons would find a new cell in "a;=b".
        writer = csv.writer(chunk, quoting=csv.QUOTE_ALL)
        for row in chain([first], islice(remaining, ROWS_PER_CHUNK - 1)):
            writer.writerow(map(safe_cell, row))
            if chunk.tell() > CHARACTERS_PER_CHUNK:
                break
        yield chunk.getvalue()


def safe_cell(value: object) -> str:
    """The value as text, behind an apostrophe if a spreadsheet would run it as a formula."""
    text = _text(value)
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(FORMULA_STARTS)
    return f"'{text}" if runs and not isinstance(value, int | float) else text


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, dt.date):
        return value.isoformat()
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, cls=DjangoJSONEncoder)
    return str(value)
