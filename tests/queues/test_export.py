import csv
import html
import io
import json
import re

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core.xlsx_export import CONTENT_TYPE
from queues import adding, claiming
from queues.export import download
from queues.models import QueueItem
from tenants import editing
from tenants.models import Folder, RoleAssignment
from tests.support.browser import assert_usable, signed_in
from tests.support.samples import exported_rows, saved

EXPORT, LIST = "/api/v1/queue-items/export/", "/admin/queues/queueitem/"
TEXTS = [
    *(
        "00420",
        "420",
        "=1+1",
        "'quoted",
        '"quoted"',
        "'=x",
        "+49 30",
        "@a",
        "-",
        "",
        " padded ",
        "null",
        "TRUE",
    ),
    *(
        "#N/A",
        "#WITHHELD!",
        "2027-01-31",
        "1e5",
        "Jan 5",
        "a\nb",
        "a\r\nb\t\x07",
        "_x000D_",
        "Zoë 請求 <&>",
        "[1]",
    ),
    *('a;"b",c', "12345678901234567890", "Total"),
]
NUMBERS = [0, -5, 1.234, -1234.5, 0.1 + 0.2, 1e-07, 123456789012, 12345678901234567890]
CONTENTS = [
    *({"text": each, "mixed": each} for each in TEXTS),
    *({"number": each, "mixed": each} for each in NUMBERS),
    {"flag": True, "mixed": False, "text": None, "number": None},
    {"flag": False, "mixed": {"lines": [{"sku": "007", "n": 1.5}], "x": None}},
    {"status": "open", "reference": "R", "id": 7, "priority": "now", "output.x": "a", "content": "b"},
    {"": "a", " a ": "b", "a (number)": "c", "=k": "d", "Text": "e", "k" * 200: "f"},
    {},
]


def add(world, queue, *contents, fail=False):
    rows = [{"content": each, "reference": f"{n:03}"} for n, each in enumerate(contents)]
    adding.add_items(world.actor, queue, rows)
    while fail and (item := claiming.claim(world.actor, queue)):
        claiming.set_result(world.actor, item, "failed", reason="=bad", output={"step": 2})


def upload(api, queue, data, **options):
    form = {"file": SimpleUploadedFile("items", data), **options}
    return api.post(f"/api/v1/queues/{queue.pk}/items/upload/", form, format="multipart").json()


def held(queue):
    items = queue.items.order_by("pk").values_list("content", "reference", "priority", "deadline")
    return [json.dumps(each, sort_keys=True, default=str) for each in items]


def as_a_spreadsheet_saves(data):
    """It takes whatever it can for a number or a boolean, and writes them the German way."""

    def cell(text):
        try:
            return f"{float(text):.10G}".replace(".", ",")
        except ValueError:
            return {"true": "WAHR", "false": "FALSCH"}.get(text.lower(), text)

    rows = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    csv.writer(file := io.StringIO(), delimiter=";").writerows(map(cell, row) for row in rows)
    return file.getvalue().encode("utf-8-sig")


def test_an_export_gives_back_the_same_items(world, api):
    queue = world.queue()
    add(world, queue, *CONTENTS)
    world.add_items(queue, 1, priority="high", deadline="2030-01-31T09:00:00.25Z", reference="'=R")
    text, book = (api.get(f"{EXPORT}?format={each}").getvalue() for each in ("csv", "xlsx"))
    opened = openpyxl.load_workbook(io.BytesIO(book))

    assert "f" not in {cell.data_type for row in opened.active for cell in row}
    cells = [cell for row in csv.reader(io.StringIO(text.decode("utf-8-sig"))) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-5", "-5", "-1234.5", "-1234.5"]
    for cell in (cell for row in opened.active for cell in row if cell.value == "=1+1"):
        assert cell.data_type == "s"
    for data in (text, book, as_a_spreadsheet_saves(text), saved(opened)):
        answer = upload(api, again := world.queue(), data)
        assert held(again) == held(queue), answer
        assert "may be done twice: 2-41" in " ".join(answer["notes"])


def test_failed_items_are_corrected_and_added_again_once_their_references_are_free(world, api):
    queue = world.queue(unique_reference=True)
    add(world, queue, *({"amount": each, "account": "00420"} for each in ("10", "20", "30")), fail=True)
    world.add_items(queue, 1)
    world.update(queue, content_schema={"properties": {"amount": {"type": "number"}}})
    answer = api.get(f"{EXPORT}?status=failed")
    assert answer.streaming
    data = answer.getvalue().replace(b"'20", b"1.020,5").replace(b"'00420", b"00421", 1)
    first = exported_rows(api.get(f"{EXPORT}?search=000"))[0]
    assert first.items() >= {"status": "failed", "reason": "'=bad", "output.step (number)": "2"}.items()

    assert "delete that item first" in upload(api, queue, data)["file"][0]
    for item in queue.items.filter(status="failed"):
        api.delete(f"/api/v1/queue-items/{item.pk}/")

    assert upload(api, queue, data)["added"] == 3
    assert [item.content for item in queue.items.order_by("pk")[4:]] == [
        {"amount": 10, "account": "00421"},
        {"amount": 1020.5, "account": "00420"},
        {"amount": 30, "account": "00420"},
    ]


def test_data_goes_only_to_those_who_may_read_it_and_its_lack_is_not_uploaded(world, other_world, api):
    aside, user = world.create(Folder), world.user("operator", world.folder)
    editing.create(world.actor, RoleAssignment, user=user, role="auditor", folder=aside)
    add(world, queue := world.queue(), {"open": "yes"})
    add(world, world.queue(folder=aside), {"salary": "secret"}, fail=True)
    add(other_world, other_world.queue(), {"foreign": 1})

    partly, audited = (world.api(each).get(EXPORT).getvalue() for each in (user, world.user("auditor")))

    for data in (partly, audited):
        assert (data.count(b"\n"), re.findall(rb"salary|secret|bad|step|foreign", data)) == (3, [])
    [cause] = upload(api, queue, partly)["file"]
    assert cause.startswith("Row 3: content (JSON): Whoever exported this item could not read")
    assert "has no content" in upload(api, queue, audited)["detail"]


def test_the_lists_buttons_export_what_it_shows(world):
    client, aside = signed_in(world.admin), world.create(Folder)
    add(world, queue := world.queue(), {"n": 1}, {"n": 2}, fail=True)
    world.add_items(queue, 1, reference="001")
    add(world, world.queue(folder=aside), {"n": 3}, {"n": 4}, fail=True)

    page = client.get(f"{LIST}?status__exact=failed&q=001").text
    text, book = map(html.unescape, re.findall(r'href="([^"]*/export/[^"]*)"', page))

    assert [row["content.n (number)"] for row in exported_rows(client.get(text))] == ["2", "4"]
    narrowed = text.replace("folder_listed=", f"folder_listed={aside.pk}")
    assert [row["content.n (number)"] for row in exported_rows(client.get(narrowed))] == ["4"]
    assert openpyxl.load_workbook(io.BytesIO(client.get(book).getvalue())).active.max_row == 3
    assert "no such filter" in client.get(f"{LIST}export/?colour=red", follow=True).text


def test_what_does_not_fit_is_kept_or_refused_and_never_cut(world, api, monkeypatch):
    add(world, queue := world.queue(), {f"k{n}": n for n in range(300)}, {"k0": "x" * 40_000})
    text, book = (api.get(f"{EXPORT}?format={each}").getvalue() for each in ("csv", "xlsx"))

    upload(api, again := world.queue(), text)
    assert held(again) == held(queue)
    assert "Row 3: content.k0 (JSON): The value was too long" in upload(api, again, book)["file"][0]
    assert [api.get(f"{EXPORT}?{query}").status_code for query in ("format=pdf", "colour=red")] == [400, 400]
    monkeypatch.setattr(download, "MAX_ITEMS", QueueItem.objects.count() - 1)
    assert "Narrow the filter" in api.get(EXPORT).json()["detail"]


@pytest.mark.parametrize("title", ["content.type", "output.total"])
def test_an_ordinary_file_is_not_taken_for_an_export(world, api, title):
    upload(api, queue := world.queue(), f"id,status,vendor,{title}\n1,open,'Ann,pdf\n".encode())
    assert queue.items.get().content == {"id": "1", "status": "open", "vendor": "'Ann", title: "pdf"}


@pytest.mark.slow
def test_an_operator_exports_the_list_and_previews_its_upload(world, browse, tmp_path):
    add(world, queue := world.queue(), {"amount": 12.5, "account": "00420"}, fail=True)
    world.update(queue, content_schema={"properties": {"amount": {"type": "number"}}}, retention_days=30)
    page = browse(world.admin, LIST)
    with page.expect_download() as started:
        page.get_by_role("link", name="Export xlsx").click()
    started.value.save_as(file := tmp_path / started.value.suggested_filename)

    page.goto(f"/admin/queues/queue/{queue.pk}/upload/")
    page.set_input_files("[name=file]", file)
    page.wait_for_selector("#confirm")
    page.click("#confirm")
    page.wait_for_selector("#schema")

    assert_usable(page)
    assert held(queue)[0] == held(queue)[1]


def test_an_erased_item_does_not_come_back_empty(world, api):
    add(world, queue := world.queue(), {"name": "Anna"}, {"name": "Berta"}, fail=True)
    api.post(f"/api/v1/queue-items/{queue.items.latest('pk').pk}/erase/")
    for form in ("csv", "xlsx"):
        data = api.get(EXPORT, {"status": "failed", "format": form}).getvalue()
        answer = upload(api, again := world.queue(), data, commit="independent")
        assert [(each["row"], "was erased" in each["detail"]) for each in answer["failed"]] == [(3, True)]
        assert [item.content for item in again.items.all()] == [{"name": "Anna"}]


def test_a_client_that_accepts_only_a_workbook_gets_one(world, api):
    assert api.get(EXPORT, HTTP_ACCEPT=CONTENT_TYPE).getvalue().startswith(b"PK")
    assert api.get(EXPORT, HTTP_ACCEPT="*/*")["Content-Type"].startswith("text/csv")


def test_an_upload_warns_of_items_that_were_retried_or_erased_after_the_export(world, api):
    add(world, queue := world.queue(), *({"name": each} for each in ("Anna", "Berta", "Carl")), fail=True)
    data = api.get(EXPORT).getvalue()
    _left, retried, erased = queue.items.order_by("pk")
    api.post(f"/api/v1/queue-items/{retried.pk}/retry/")
    api.post(f"/api/v1/queue-items/{erased.pk}/erase/")

    def notes(client, into):
        return " ".join(upload(client, into, data, dry_run=True)["notes"])

    assert "may be done twice: 3." in notes(api, queue)
    assert "adds their content again: 4." in notes(api, queue)
    form = {"file": SimpleUploadedFile("items", data), "commit": "all_or_nothing"}
    preview = signed_in(world.admin).post(f"/admin/queues/queue/{queue.pk}/upload/", form).text
    assert "adds their content again: 4.</p>" in preview  # with no advice about references
    assert "The items of these rows" not in notes(api, world.queue())
    token = api.post("/api/v1/tokens/", {"name": "Add", "scopes": [f"queue:{queue.pk}:add"]}).json()["token"]
    api.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    assert "The items of these rows" not in notes(api, queue)
