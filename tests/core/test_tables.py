import datetime as dt
import io
import zipfile

import pytest
from django.core.exceptions import ValidationError

from core.tables import MAX_UNPACKED_BYTES
from core.tables.books import only_table, open_sheets
from core.tables.choices import Choices
from core.tables.header import find_header
from core.tables.reading import FileReading
from core.tables.rows import ErrorValue
from tests.support import heavy_files
from tests.support.samples import open_workbook, saved, workbook


def read_table(data, max_rows=100, **options):
    reading = FileReading()
    return only_table(open_sheets(data, Choices(**options), reading, max_rows=max_rows), reading).rows


def cells(data, **options):
    return [row.cells for row in read_table(data, **options)]


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_csv_reads_the_same_however_it_was_saved(separator, encoding, newline):
    rows = [("code", "name"), ("007", "Fête"), ("12345678901234567890", "Müller")]
    text = newline.join(separator.join(row) for row in rows)
    assert cells(text.encode(encoding)) == rows


def test_utf_8_is_never_taken_for_another_encoding():
    assert cells("Sië Fônö-Seçmîfâ,éééééééé".encode()) == [("Sië Fônö-Seçmîfâ", "éééééééé")]


def test_shift_jis_is_read():
    assert cells("月日,名称\n2027/1/1,元日\n2027/1/11,成人の日".encode("cp932"))[2] == (
        "2027/1/11",
        "成人の日",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5", [("a", "b"), ("1,5", "2,5"), ("3,5", "4,5")]),
        ("sep=;\r\na,b;c", [("a,b", "c")]),
        ("note\nthis; that\nother", [("note",), ("this; that",), ("other",)]),
        ('a,b\n"x,\ny",5" disk', [("a", "b"), ("x,\ny", '5" disk')]),
    ],
)
def test_separators_inside_values_stay_there(text, expected):
    assert cells(text.encode()) == expected


def test_rows_keep_their_numbers_when_empty_ones_are_dropped():
    assert [row.number for row in read_table(b"\na,b\n,\n1,2\n\n", max_rows=2)] == [2, 4]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("a,b,c\n1,2,3", 1),
        ("Invoices\nMade on,Monday\n\na,b,c\n1,2,3\n4,5,6\nTotal", 4),
        ("a,b,c\n1\n2\n3", 1),
        ("Invoices for March 2027\n\ncode\n1\n2", 3),
        ("code\n\n1\n2", 1),
    ],
)
def test_the_header_is_found_under_title_rows(text, number):
    assert find_header(read_table(text.encode())).row.number == number


def test_workbook_cells_keep_their_types_and_leading_zeros():
    book = open_workbook(Data=[["007", 420, 1.5, dt.date(2027, 1, 2), None, True, None]])
    book["Data"]["B1"].number_format = "00000"
    assert cells(saved(book)) == [("007", "00420", 1.5, dt.date(2027, 1, 2), "", True)]


def test_a_workbook_with_several_tables_needs_a_sheet_name():
    data = workbook(Cover=[["Hello"]], North=[["a"], [1]], South=[["a"], [2]])
    with pytest.raises(ValidationError, match="Cover, North, South"):
        cells(data)
    assert cells(data, sheet="south") == [("a",), (2,)]


def test_a_sheet_whose_name_is_a_space_does_not_hide_the_others():
    data = workbook(**{" ": [["a"], [1]], "South": [["a"], [2]]})
    assert [each.name for each in open_sheets(data, Choices(), FileReading(), max_rows=9)] == [" ", "South"]


def test_a_name_that_fits_two_sheets_reads_neither():
    data = workbook(**{"March": [["a"], [1]], "March ": [["a"], [2]]})
    with pytest.raises(ValidationError, match="“March” and “March ”"):
        cells(data, sheet="March ")


def test_an_error_value_is_known_in_a_padded_column():
    assert [type(row[0]) for row in cells(b"payee ,n\nAnn   ,1\n#N/A  ,2")] == [str, str, ErrorValue]


def test_a_workbook_that_unpacks_too_far_is_refused():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(MAX_UNPACKED_BYTES + 1))
    with pytest.raises(ValidationError, match="unpacks to more than 100 MB"):
        cells(file.getvalue())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"a\n" * 101, "more than 100 rows"),
        (b'a,b\n1,"open\n2,3', "Row 2 opens a quotation mark"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0", r"old \(.xls\)"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\0\x01", "not text"),
    ],
)
def test_unreadable_files_are_refused_with_the_cause(data, message):
    with pytest.raises(ValidationError, match=message):
        cells(data)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "end", "tag"),
    [(heavy_files.SHEET, b"</sheetData>", b"<row/>"), ("xl/styles.xml", b"</cellXfs>", b"<xf/>")],
)
def test_a_workbook_of_mere_formatting_is_refused(part, end, tag):
    with pytest.raises(ValidationError, match="too much formatting"):
        cells(heavy_files.changed(part, end, tag * 1_000_000 + end))


@pytest.mark.slow
def test_a_sheet_that_is_formatted_down_to_its_last_row_is_read():
    rows = b"".join(b'<row r="%d"><c r="A%d" s="1"/></row>' % (n, n) for n in range(10, 2**20))
    assert len(cells(heavy_files.changed(heavy_files.SHEET, b"</sheetData>", rows + b"</sheetData>"))) == 4
