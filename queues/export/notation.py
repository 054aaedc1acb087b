"""How an export spells titles and values, so that they come back the same after a spreadsheet saved them.

A content column's title gives its kind, because a spreadsheet keeps no types in CSV. Text that would not
survive as it is, such as text with a space at its end, is written as a JSON string.
"""

import json
import re
from contextlib import suppress
from enum import StrEnum
from typing import Any

from calendars.formats.date_words import folded, month_named
from core.csv_export import FORMULA_STARTS
from core.tables.text import ERROR_AMONG_FIGURES, ERROR_VALUE
from core.xlsx_export import Value, fits_a_cell

# The item's own columns, in order. An upload reads the first four, and passes over the record.
SETTINGS = ("reference", "priority", "defer_until", "deadline")
RECORD = (
    *("id", "queue", "status", "retry_number", "error_type", "reason"),
    *("created_at", "started_at", "ended_at"),
)
# These stand where a value could not be written. An upload refuses them.
WITHHELD, ERASED, TOO_LONG = "#WITHHELD!", "#ERASED!", "#TOO_LONG!"
# As spreadsheets write them in the commoner languages.
TRUE = {"true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "sant", "sand", "sann", "tosi"}
TRUE |= {"prawda", "pravda", "igaz", "истина"}
FALSE = {"false", "falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi"}
FALSE |= {"fałsz", "nepravda", "hamis", "ложь"}
# With month names, the letters that a spreadsheet accepts in a number, an amount or a time.
IN_FIGURES = {
    "e",
    "t",
    "z",
    "a",
    "p",
    "am",
    "pm",
    "r",
    "kr",
    "fr",
    "chf",
    "eur",
    "usd",
    "gbp",
    "zł",
    "kc",
    "ft",
}
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
TITLE = re.compile(
    r"(content|output)(?:\.(.+?))?(?: [(（](number|boolean|json)[)）])?", re.IGNORECASE | re.DOTALL
)
CSV_DIGITS, XLSX_DIGITS = 10, 15  # that a spreadsheet gives back unrounded


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    BOOLEAN = "boolean"
    JSON = "JSON"  # lists, objects, or values of several kinds


KINDS = {str: Kind.TEXT, int: Kind.NUMBER, float: Kind.NUMBER, bool: Kind.BOOLEAN}


def title_of(part: str, key: str | None, kind: Kind) -> str:
    """As in "content.amount (number)". Without a key, it holds the fields that have no column."""
    name = (
        "" if key is None else f".{key if _is_plain(key) and not key.endswith((')', '）')) else as_json(key)}"
    )
    return f"{part}{name}" + ("" if kind is Kind.TEXT else f" ({kind})")


def parse_title(title: str) -> tuple[str, str | None, Kind] | None:
    found = TITLE.fullmatch(title)
    if not found or not (found[2] or (found[3] or "").upper() == Kind.JSON):
        return None
    return found[1].lower(), found[2] and unquoted(found[2]), Kind[(found[3] or "text").upper()]


def cell_of(value: Any, kind: Kind, *, csv: bool) -> Value:
    if isinstance(value, bool):
        return value if not csv else str(value).lower()
    if isinstance(value, int | float):
        return _number(value, csv)
    text = value if isinstance(value, str) and kind is Kind.TEXT and _is_plain(value) else as_json(value)
    if csv:
        return f"'{text}" if _would_be_converted(text) else text
    return text if fits_a_cell(text) else TOO_LONG


def as_json(value: Any) -> str:
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def unquoted(text: str) -> str:
    if text.startswith('"'):
        with suppress(ValueError):
            return json.loads(text)
    return text


def _is_plain(text: str) -> bool:
    """Whether the text comes back from a spreadsheet and an upload unchanged, without JSON's quotes."""
    is_marked = text[:1] in "'\"" or text == "null" or text != text.strip()
    return not (
        is_marked or UNSAFE.search(text) or ERROR_VALUE.fullmatch(text) or ERROR_AMONG_FIGURES.fullmatch(text)
    )


def _number(value: float, csv: bool) -> Value:
    """The number, or its text if a spreadsheet would round or misread it."""
    text = repr(value)
    if csv and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
        return f"'{text}0"  # or 1.234 could be read as thousands
    if len(text.lstrip("-").replace(".", "")) > (CSV_DIGITS if csv else XLSX_DIGITS) or "e" in text:
        return f"'{text}" if csv else text
    return value


def _would_be_converted(text: str) -> bool:
    """Whether a spreadsheet that opens a CSV file may take it for a formula, number, date or boolean."""
    if text.startswith(FORMULA_STARTS):
        return True
    if len(text) < 12 and (text.casefold() in TRUE or text.casefold() in FALSE):
        return True
    if text.startswith(('"', "[", "{")) or not re.search(r"\d", text):
        return False
    words = re.finditer(r"[^\W\d_]+", folded(text[:1000]))
    return all(word[0] in IN_FIGURES or month_named(word[0]) for word in words)
