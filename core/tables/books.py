"""Opens a file as CSV or as a workbook, known by its content and not by its name."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.tables.choices import SEPARATOR_SIGNS, Choices
from core.tables.reading import Answer, FileReading, Question
from core.tables.rows import Budget, Sheet
from core.tables.text import decode, encoding_of, read_csv
from core.tables.workbook import Workbook

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
UNKNOWN_SHEET = "unknown_sheet"
MAX_SHEETS = 1000


def open_sheets(data: bytes, choices: Choices, reading: FileReading, *, max_rows: int) -> list[Sheet]:
    """The chosen sheet, or every visible one that holds something. A CSV file is one sheet, with no name."""
    if data.startswith(OLE_SIGNATURE):
        raise ValidationError(
            _("This is an old (.xls) or password-protected workbook. Save it as plain .xlsx or as CSV.")
        )
    if data.startswith(ZIP_SIGNATURE):
        sheets = _workbook_sheets(Workbook(data), choices.sheet, reading, Budget(max_rows))
    else:
        reading.encoding = choices.encoding or encoding_of(data)
        text = decode(data, reading.encoding)
        rows, sign = read_csv(text, SEPARATOR_SIGNS.get(choices.separator, ""), Budget(max_rows))
        reading.separator = next(name for name, each in SEPARATOR_SIGNS.items() if each == sign)
        sheets = [Sheet("", rows)]
    sheets = [each for each in sheets if each.rows]
    if not sheets:
        raise ValidationError(_("The sheet is empty.") if choices.sheet else _("The file is empty."))
    return sheets


def only_table(sheets: list[Sheet], reading: FileReading) -> Sheet:
    """The one sheet that has more than a row. If several have, the user is asked."""
    chosen = [each for each in sheets if len(each.rows) > 1] or sheets[:1]
    if len(chosen) > 1:
        text = _("Name the sheet to read, or save it as a file of its own. This workbook has: %(names)s.")
        answers = [Answer(each.name, {"sheet": each.name}) for each in chosen]
        reading.questions.append(
            Question("sheet", text % {"names": ", ".join(each.name for each in sheets)}, answers)
        )
        reading.stop_if_asking()
    if others := [each.name for each in sheets if each is not chosen[0]]:
        reading.notes.append(_("Sheets with only one row were not read: %s.") % ", ".join(others))
    return chosen[0]


def _workbook_sheets(book: Workbook, chosen: str, reading: FileReading, budget: Budget) -> list[Sheet]:
    if len(book.paths) > MAX_SHEETS or len(set(book.paths.values())) < len(book.paths):
        raise ValidationError(_("The workbook has more than 1,000 sheets, or has one of them twice."))
    reading.sheets = list(book.paths)
    named = [name for name in book.paths if chosen and name.strip().casefold() == chosen.strip().casefold()]
    if len(named) > 1:
        message = _("The sheets “%(one)s” and “%(other)s” have almost the same name. Rename one of them.")
        raise ValidationError(message % {"one": named[0], "other": named[1]}, code=UNKNOWN_SHEET)
    if named:
        return [book.sheet(named[0], budget)]
    sheets = [book.sheet(name, budget) for name in book.paths if name not in book.hidden]
    if chosen:
        message = _("The workbook has no sheet “%(name)s”. Its sheets: %(names)s.")
        names = ", ".join(each.name for each in sheets if each.rows)
        raise ValidationError(message % {"name": chosen, "names": names}, code=UNKNOWN_SHEET)
    if book.hidden:
        reading.notes.append(_("Hidden sheets were not read: %s.") % ", ".join(sorted(book.hidden)))
    return sheets
