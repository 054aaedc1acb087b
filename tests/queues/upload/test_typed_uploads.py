import datetime as dt
import io
import json
from zoneinfo import ZoneInfo

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile

from queues import content_schema
from queues.models import Queue, QueueItem
from queues.upload.table import read_items
from tests.support.browser import signed_in
from tests.support.samples import saved

SCHEMA = {
    "required": ["account", "amount"],
    "allOf": [{"$ref": "#/$defs/terms"}],
    "properties": {
        "reference": {"type": "string"},
        "account": {"type": "string"},
        "amount": {"$ref": "#/$defs/money"},
        "count": {"type": "integer"},
        "paid": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "tags": {"type": "array"},
    },
    "$defs": {
        "money": {"type": "number"},
        "terms": {
            "properties": {"deadline": {"type": "string", "format": "date"}, "at": {"format": "date-time"}}
        },
    },
}


def rows(data, **options):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    schema = content_schema.schema_of(Queue(content_schema=SCHEMA))
    return read_items(file, zone=ZoneInfo("Europe/Paris"), schema=schema, **options).rows


def column(name, *cells, **options):
    text = f"code;{name}\n" + "".join(f"INV-{n};{cell}\n" for n, cell in enumerate(cells))
    found = rows(text, header_row=1, separator="semicolon", doubtful="add", **options)
    return [" ".join(row.errors) or row.values["content"][name] for row in found]


def test_amounts_are_read_as_people_write_them():
    spellings = {
        1234.5: [
            "1.234,50",
            "1,234.50",
            "1 234,50",
            "1\u202f234,5",
            "1'234.50",
            "€ 1.234,50",
            "1234.5 EUR",
            "1.2345E+03",
            "１２３４．５",
        ],
        -12.0: ["(12.00)", "-12,00", "12.00-", "−12.0", "-$12.00", "($12.00)", "-12,- €"],
        1234567: ["1.234.567", "1,234,567", "12,34,567", "+1234567"],
        0.125: ["0,125", "0.125", ".125", "1.25e-1"],
    }
    for number, cells in spellings.items():
        assert [repr(column("amount", cell)[0]) for cell in cells] == [repr(number)] * len(cells)
    for cell in (
        "12%",
        "1,23,4",
        "1.2.3",
        "31.01.2027",
        "5 MIO",
        "1 2",
        "-",
        "(-1)",
        "NaN",
        "1€2",
        "2⁵",
        "1,234.567,8",
    ):
        assert column("amount", cell) == [f"amount: “{cell}” is not a number."]
    assert "rounded" in column("amount", "1.23457E+11")[0]
    assert "more digits" in column("amount", "0.12345678901234567891")[0]
    assert "several currencies" in column("amount", "$5", "5 €")[0]
    assert column("count", "007", "3,0", "2.5") == [7, 3, "count: “2.5” is not a whole number."]


def test_a_thousand_or_a_fraction_is_settled_by_its_column_or_by_the_user():
    doubt = "amount: “1.234” can be 1.234 or 1234. Choose the decimal mark."
    assert column("amount", "1.234", "5") == [doubt, 5]
    assert column("amount", "1.234", "5,5", "6.5") == [doubt, 5.5, 6.5]
    assert column("amount", "1.234", "5,5") == [1234, 5.5]
    assert column("amount", "1.234", "5.5") == [1.234, 5.5]
    chosen = column("amount", "1.234", "5.5", decimal_mark="comma")
    assert (chosen[0], "decimal mark that you chose" in chosen[1]) == (1234, True)


def test_csv_and_a_workbook_give_the_same_typed_content():
    titles = ["Reference", "Account", "Amount", "count", "paid", "deadline", "at", "tags", "other"]
    book = openpyxl.Workbook()
    book.active.append(titles)
    book.active.append(
        [
            "A-1",
            "00420",
            12.5,
            3,
            True,
            dt.date(2027, 1, 31),
            dt.datetime.fromisoformat("2027-02-01 09:00"),
            "[1]",
            7,
        ]
    )
    book.active.append(["A-2", 421, "7"])
    text = ";".join(titles) + "\nA-1;00420;12,50;3;Yes;31.01.2027;01.02.2027 09:00;[1];7\nA-2;421;7;;;;;;\n"
    first = {"reference": "A-1", "account": "00420", "amount": 12.5, "count": 3, "paid": True}
    first |= {"deadline": "2027-01-31", "at": "2027-02-01T09:00:00+01:00", "tags": [1], "other": "7"}
    second = {"reference": "A-2", "account": "421", "amount": 7, "paid": None, "other": ""}

    for data in (text, saved(book)):
        expected = [{"content": first, "reference": "A-1"}, {"content": second, "reference": "A-2"}]
        assert json.dumps([row.values for row in rows(data)]) == json.dumps(expected)


def test_the_api_and_the_preview_name_the_row_and_the_field(world, api):
    queue = world.queue(content_schema=SCHEMA)
    text = "Code;account;amount\nA-1;00420;17\nA-2;;5\nA-3;00422;1,234\nA-4;00423;soon\n"

    def form(**options):
        return {"file": SimpleUploadedFile("items.csv", text.encode()), "commit": "all_or_nothing", **options}

    url = f"/api/v1/queues/{queue.pk}/items/upload/"
    refused = api.post(url, form(), format="multipart").json()
    preview = signed_in(world.admin).post(f"/admin/queues/queue/{queue.pk}/upload/", form()).text

    assert refused["file"] == [
        "Row 3: content: “account” is required.",
        "Row 4: amount: “1,234” can be 1.234 or 1234. Choose the decimal mark.",
        "Row 5: amount: “soon” is not a number.",
    ]
    assert all(cause[7:] in preview for cause in refused["file"])
    assert ("content: number" in preview, 'name="decimal_mark"' in preview) == (True, True)
    answer = refused["reading"]["questions"][0]["answers"][0]["parameters"]
    api.post(url, form(commit="independent", **answer), format="multipart")
    assert [item.content["amount"] for item in QueueItem.objects.order_by("pk")] == [17, 1234]


def test_two_digit_years_get_a_note_that_shows_the_latest():
    def notes(*dates):
        text = "code;deadline\n" + "".join(f"A-{n};{each}\n" for n, each in enumerate(dates))
        schema = content_schema.schema_of(Queue(content_schema=SCHEMA))
        return read_items(io.BytesIO(text.encode()), zone=dt.UTC, schema=schema).reading.notes

    [note] = notes("15/03/02", "15/03/85", "15/03/2090")
    assert "“15/03/85” is 2085-03-15" in note
    assert notes("15/03/1985", "1985-03-15", "46000") == []
