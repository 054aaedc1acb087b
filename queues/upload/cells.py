"""One cell as text, or as a value of the types that its column may have."""

import json
import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core import json_weight
from core.tables import Cell
from core.tables.rows import Uncalculated
from queues.export import notation
from queues.upload.amounts import Numbers

EXCEL_DIGITS = 15
BOOLEANS = {
    **dict.fromkeys((*notation.TRUE, "yes", "y", "1", "ja", "oui", "sí", "si", "sim"), True),
    **dict.fromkeys((*notation.FALSE, "no", "n", "0", "nein", "nee", "nej", "non", "não"), False),
}


def text_of(cell: Cell, place: str) -> str:
    """The cell as text. `place`, such as B4, names it in a refusal."""
    if isinstance(cell, Uncalculated):
        message = _(
            "Cell %s has a formula with no stored value. Open the file in a spreadsheet, and save it."
        )
        raise ValidationError(message % place)
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, int | float):
        return str(cell)
    if abs(cell) >= 10**EXCEL_DIGITS:
        raise ValidationError(
            _("A spreadsheet keeps only 15 digits of a number. Enter it in a column formatted as text.")
        )
    return f"{Decimal(f'{cell:.{EXCEL_DIGITS}g}'):f}"


def typed(cell: Cell, text: str, types: Collection[str], numbers: Numbers) -> Any:
    """The cell as one of these JSON Schema types. If text is among them, it is the last resort."""
    may_be_text = "string" in types
    if "integer" in types and not (may_be_text and re.match(r"0\d|\+", text)):
        is_number = isinstance(cell, int | float) and not isinstance(cell, bool)
        number = json.loads(text) if is_number else numbers.read(text)
        if number is not None and "number" in types:
            return number
        if number is not None and number == int(number):
            return int(number)
    word = text[:20].casefold()
    if "boolean" in types and word in ((*notation.TRUE, *notation.FALSE) if may_be_text else BOOLEANS):
        return BOOLEANS[word]
    if ("array" in types and text.startswith("[")) or ("object" in types and text.startswith("{")):
        return _parsed(text)
    if may_be_text:
        return text
    if "null" in types and word == "null":
        return None
    raise ValidationError(
        _("“%(text).60s” is not %(wanted)s.") % {"text": text, "wanted": _wanted(text, types)}
    )


def _parsed(text: str) -> Any:
    json_weight.check_text(text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValidationError(_("This is not valid JSON: %.100s.") % error) from None


def _wanted(text: str, types: Collection[str]) -> str:
    if "integer" in types and re.search(r"\dE\+\d", text):
        return _("the whole of a number: a spreadsheet has rounded it")
    names = {
        "number": _("a number"),
        "integer": _("a whole number"),
        "boolean": _("true or false"),
        "array": _('a list such as ["a", "b"]'),
        "object": _('an object such as {"a": 1}'),
    }
    if "number" in types:
        del names["integer"]
    return _(" or ").join(name for each, name in names.items() if each in types) or _("empty")
