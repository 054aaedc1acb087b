import io
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError

from queues.upload.table import read_items
from tests.support.samples import workbook

PARIS = ZoneInfo("Europe/Paris")


def sheet(*rows):
    return workbook(Items=rows)


@pytest.fixture(autouse=True)
def few_items(monkeypatch):
    monkeypatch.setattr("queues.upload.table.MAX_BULK", 50)


def rows_of(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return read_items(io.BytesIO(data), zone=PARIS, **options).rows


@pytest.mark.parametrize(
    "data",
    [
        "Reference,Priority,Account,Card,Amount\n007,high,00420,12345678901234567890,12.5\n",
        "March invoices\r\n\r\nREFERENCE;priority;Account;Card;Amount\r\n\r\n"
        "007;High;00420;12345678901234567890;12.5",
        sheet(
            ["Reference", "Priority", None, "Account", "Card", "Amount"],
            ["007", "HIGH", None, "00420", "12345678901234567890", 12.5],
        ),
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_item(data):
    [row] = rows_of(data)
    content = {"Account": "00420", "Card": "12345678901234567890", "Amount": "12.5"}
    assert (row.values, row.errors) == ({"reference": "007", "priority": "high", "content": content}, [])


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (123456789012345, "123456789012345"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (date(2027, 1, 31), "2027-01-31"),
    ],
)
def test_workbook_cells_become_the_text_that_they_show(cell, text):
    assert rows_of(sheet(["a", "b"], [cell, "x"]))[0].values["content"]["a"] == text


def test_a_number_that_a_spreadsheet_has_rounded_is_an_error():
    assert "Card: A spreadsheet keeps only 15" in rows_of(sheet(["Card"], [1.23456789012345e18]))[0].errors[0]


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-31 21:30",
        "2027-01-31T20:30:00Z",
        "46418.8958333333",
        "31/01/2027 21:30",
        "1/31/2027 9:30 PM",
        "31.01.2027 21:30:00",
        "31 Jan 2027 20:30 UTC",
        "Jan 31, 2027, 15:30 -05:00",
        datetime(2027, 1, 31, 21, 30),  # noqa: DTZ001 - a workbook has no zones
    ],
)
def test_times_are_read_in_the_given_zone_however_they_are_spelt(cell):
    values = rows_of(sheet(["Defer until", "Deadline"], [cell, cell]))[0].values
    assert values["defer_until"] == values["deadline"] == datetime(2027, 1, 31, 20, 30, tzinfo=UTC)


def test_order_of_day_and_month_comes_from_the_whole_file():
    rows = rows_of("Postpone,Deadline\n01/02/2027,\n,13/02/2027\n")
    assert rows[0].values["defer_until"] == datetime(2027, 2, 1, tzinfo=PARIS)


def test_ambiguous_dates_are_asked_about():
    data = "a,Deadline\nx,01/02/2027\n"
    with pytest.raises(ValidationError, match="2027-01-02 or 2027-02-01"):
        rows_of(data)
    assert rows_of(data, date_order="mdy")[0].values["deadline"] == datetime(2027, 1, 2, tzinfo=PARIS)


def test_errors_carry_the_row_number_that_a_spreadsheet_shows():
    rows = rows_of("a,Deadline\n1,2027-01-31\n\n2,soon\n3,,extra\n4,2027-01-31 25:00\n")
    assert {row.number: row.errors for row in rows} == {
        2: [],
        4: ["Deadline: “soon” is not a date such as 2027-01-31 09:00."],
        5: ["Column C has a value but no title."],
        6: ["Deadline: “2027-01-31 25:00” is not a date such as 2027-01-31 09:00."],
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no items"),
        ("a,b,a\n1,2,3\n", "Columns A and C are both “a”"),
        ("Postpone,Defer until\n1,2\n", "Columns A and B"),
        ("a\n" + "1\n" * 51, "more than 50 items"),
        ("a\n" + "1\n" * 500, "more than 50 items"),
        (2 * (",".join(map(str, range(201))) + "\n"), "more than 200 columns"),
        ("a" * 2_000_000 + "\n1" * 50, "larger than 50 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_table_of_items_is_refused_with_its_cause(data, cause):
    with pytest.raises(ValidationError, match=cause):
        rows_of(data)


@pytest.mark.parametrize(
    ("rows", "doubtful"),
    [
        ("a,1,x\nb,2,y\nc,3,z", []),
        ("a,1,\nb,2,y\nc,3,", []),
        ("a,1,total\nb,2,total\nc,3,total", []),
        ("a,1,x\nb,2,y\nTotal,3,", [4]),
        (",EUR,text\na,1,x\nb,2,y\nPrinted on Monday", [2, 5]),
    ],
)
def test_rows_of_units_totals_or_notes_are_errors_until_the_user_settles_them(rows, doubtful):
    data, numbers = f"Name,Amount,Note\n{rows}", range(2, rows.count("\n") + 3)
    assert [row.number for row in rows_of(data) if row.errors] == doubtful
    assert [row.number for row in rows_of(data, doubtful="add") if not row.errors] == list(numbers)
    assert {row.number for row in rows_of(data, doubtful="leave_out")} == set(numbers) - set(doubtful)


@pytest.mark.parametrize(
    ("data", "doubtful"),
    [
        ("Reference,Note\nA-8,\nA-9,x\nA-10,y\nA-11,", []),
        ("Note,Reference,Amount\n,A-1,5\nx,A-2,6\ny,A-3,7\n,A-4,8", []),
        ("Order,Refund\nA-1,Part\nA-2,Part\nA-3,Total", []),
        ("Staff number,Note\n1001,x\n1002,y\n1003,", []),
        ("Email,Name\nann@example.com,Ann\nbo@example.com,Bo\ncy@example.com,", []),
        ("Staff number,Note\n1001,x\n1002,y\n2,", [4]),
        ("Amount,Name\n100,x\n200,y\n300,Total", [4]),
        ("Amount,Name\n1.50,x\n2.50,y\n4.00,", [4]),
        ("Reference,Amount,Currency\nA-1,5,EUR\nA-2,6,EUR\n,11,EUR", [4]),
        ("Reference,Note\nA-1,x\nA-2,y\nPage 1", [4]),
        ("Reference,Note\nA-1,x\nA-2,y\nA-3,\nPrinted on Monday", [5]),
        ("Reference\nA-1\nA-2\nA-3\nPrinted on Monday", [5]),
        ("Reference\nA-1\nA-2\nA-3\nB7", []),
        ("Name,Note\nAnn,x\nBo,y\nConfidential", [4]),
    ],
)
def test_a_row_with_a_code_like_the_others_is_an_item_whatever_it_lacks(data, doubtful):
    assert [row.number for row in rows_of(data) if row.errors] == doubtful
