"""Files and values that tests of several apps hand in, or get back."""

import csv
import io
import json
from pathlib import Path

import openpyxl

HOLIDAY_FEED = """BEGIN:VCALENDAR
BEGIN:VEVENT\nDTSTART:20270208\nSUMMARY:Carnival [Not a public holiday]\nEND:VEVENT
BEGIN:VEVENT\nDTSTART:20270501\nSUMMARY:May Day\nEND:VEVENT
BEGIN:VEVENT\nDTSTART:20271225\nSUMMARY:Christmas\nEND:VEVENT
END:VCALENDAR"""


def workbook(**sheets):
    """An xlsx file, with the rows of each sheet by its name."""
    return saved(open_workbook(**sheets))


def open_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def exported_rows(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))


def nested(levels):
    return {"a": nested(levels - 1)} if levels > 1 else {}


def cron_cases(name):
    lines = (Path(__file__).parents[1] / "triggers" / "cases" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]
