"""Reads an uploaded CSV or xlsx file into numbered rows, and records how those rows were understood.

`books` opens a file, `choices` holds what the user said about it, and `selection` applies that to its rows
and columns. `reading` is the record that pages show, with the questions that are still open.
"""

from core.tables.books import UNKNOWN_SHEET
from core.tables.rows import MAX_UNPACKED_BYTES, MB, SAMPLE_ROWS, Cell, Row, Sheet
from core.tables.text import decode

__all__ = ["MAX_UNPACKED_BYTES", "MB", "SAMPLE_ROWS", "UNKNOWN_SHEET", "Cell", "Row", "Sheet", "decode"]
