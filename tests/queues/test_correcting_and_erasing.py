import io
import threading

import pytest
from django.db import connection, transaction

from orchestrator_site import retention
from queues import claiming, endings, erasing
from queues.models import QueueItem
from queues.tasks import index_items
from tenants.models import Alert, AlertDestination, AuditEntry
from tenants.tasks import follow_alerts
from tests.support import browser
from tests.support.browser import signed_in
from tests.support.programs import wait_for

MARKER = "zebediah"
SCHEMA = {"properties": {"amount": {"type": "number"}}}


def fail_next(world, queue, reason="No such customer."):
    item = claiming.claim(world.actor, queue)
    claiming.set_result(world.actor, item, "failed", error_type="business", reason=reason)
    return item


def failed_item(world, content, **settings):
    world.add_items(queue := world.queue(**settings), 1, content=content, reference="INV-1")
    return fail_next(world, queue)


def page(item, name="change"):
    return f"/admin/queues/queueitem/{item.pk}/{name}/"


def tables_with(text):
    with connection.cursor() as cursor:
        return {
            table
            for table in connection.introspection.table_names()
            if text in str(cursor.execute(f"SELECT * FROM {table}").fetchall()).lower()
        }


def test_a_correction_makes_a_new_attempt_and_the_pages_show_the_difference(world, api):
    before = {"amount": 1, "lines": [{"code": "<old>"}], "paid": 1, "gone": "x", "same": "y"}
    after = {"amount": 2, "lines": [{"code": "<new>"}], "paid": True, "added": None, "same": "y"}
    item = failed_item(world, before, content_schema=SCHEMA)
    url = f"/api/v1/queue-items/{item.pk}/retry/"
    for body, field in [
        ({"content": after, "reason": "x" * 2001}, "reason"),
        ({"content": {"amount": "two"}, "reason": "Typo"}, "content"),
        ({"content": [], "reason": "Typo"}, "content"),
    ]:
        refused = api.post(url, body)
        assert (refused.status_code, field in refused.json()) == (400, True)

    made = api.post(url, {"content": after, "reason": "Wrong code"}).json()

    assert (made["content"], made["retry_reason"], made["retried_by"]) == (
        after,
        "Wrong code",
        world.actor.name,
    )
    item.refresh_from_db()
    assert (item.status, item.content, item.reason) == ("retried", before, "No such customer.")
    assert api.post(url, {"content": after, "reason": "Again"}).status_code == 409
    shown = signed_in(world.admin).get(page(item))
    assert set(shown.context["corrections"][0]["changes"]) == {
        ("amount", "1", "2"),
        ("lines[0].code", '"<old>"', '"<new>"'),
        ("paid", "1", "true"),
        ("gone", '"x"', ""),
        ("added", "", "null"),
    }
    assert "Wrong code" in shown.text
    assert "&lt;new&gt;" in shown.text
    auditor = world.user("auditor")
    assert "Wrong code" not in signed_in(auditor).get(page(item)).text
    assert "Wrong code" not in world.api(auditor).get("/api/v1/queue-items/").text
    entry = AuditEntry.objects.get(action="retry")
    assert (entry.after, entry.reason) == ({"status": "retried", "corrected": True}, "")
    assert (
        api.post(f"/api/v1/queue-items/{fail_next(world, item.queue).pk}/retry/").json()["content"] == after
    )


def test_a_program_may_correct_without_a_reason_and_a_person_may_not(world, api):
    item, pages = failed_item(world, {"amount": 1}), signed_in(world.admin)
    refused = pages.post(page(item, "correct"), {"content": '{"amount": 2}', "reason": " "})
    assert list(refused.context["form"].errors) == ["reason"]

    made = api.post(f"/api/v1/queue-items/{item.pk}/retry/", {"content": {"amount": 2}})

    assert (made.status_code, made.json()["content"]) == (201, {"amount": 2})
    shown = pages.get(page(item))
    assert shown.context["corrections"][0]["changes"] == [("amount", "1", "2")]
    assert "No reason was given." in shown.text


def test_the_form_keeps_what_was_typed_when_it_is_refused(world):
    item, pages = failed_item(world, {"amount": 1}, content_schema=SCHEMA), signed_in(world.admin)
    for typed in ("", "{oops", '{"amount": "two"}'):
        refused = pages.post(page(item, "correct"), {"content": typed, "reason": "My reason"})
        assert list(refused.context["form"].errors) == ["content"]
        assert "My reason" in refused.text
    good = {"content": '{"amount": 2}', "reason": "My reason"}
    assert "Corrected for attempt 2" in pages.post(page(item, "correct"), good, follow=True).text
    assert "Only the last attempt" in pages.post(page(item, "correct"), good).text
    assert QueueItem.objects.count() == 2


def test_erasing_leaves_the_data_in_no_table(world, api):
    world.create(AlertDestination, kind="email", recipients=["ops@example.com"])
    queue, content = world.queue(max_retries=1), {"name": MARKER}
    items = f"/api/v1/queues/{queue.pk}/items/"
    file = io.BytesIO(f"name,deadline\nanna,2030-01-01\nberta,{MARKER}\n".encode())
    file.name = "items.csv"
    upload = {"file": file, "commit": "independent", "dry_run": True}
    assert MARKER in api.post(f"{items}upload/", upload, format="multipart", HTTP_IDEMPOTENCY_KEY="up").text
    added = api.post(items, {"content": content, "reference": "INV-1"}, HTTP_IDEMPOTENCY_KEY="add").json()
    for attempt in ("first", "second"):
        claimed = api.post(f"/api/v1/queues/{queue.pk}/claim/", HTTP_IDEMPOTENCY_KEY=attempt).json()
        own = f"/api/v1/queue-items/{claimed['id']}"
        assert api.post(f"{own}/erase/").status_code == 409
        api.post(f"{own}/progress/", {"progress": MARKER})
        api.post(f"{own}/result/", {"status": "failed", "reason": MARKER, "output": content})
    follow_alerts()
    api.post(f"{own}/retry/", {"content": {"other": MARKER}, "reason": MARKER})
    hook = api.post("/api/v1/api-triggers/", {"name": "Hook", "queue": queue.pk}).json()["url"]
    api.post(hook, content)
    called = QueueItem.objects.get(reference="", content=content)
    [kept] = world.add_items(queue, 1, content={"name": "bystander"})
    index_items()
    assert tables_with(MARKER) == {"queues_queueitem", "queues_searchentry", "tenants_rememberedrequest"}
    erase = f"/api/v1/queue-items/{added['id']}/erase/"
    assert world.api(world.user("auditor")).post(erase).status_code == 403

    erased = api.post(erase).json()
    assert "is erased" in signed_in(world.admin).post(page(called, "erase"), follow=True).text

    assert tables_with(MARKER) == set()
    assert api.post(erase).json() == erased
    attempts = QueueItem.objects.filter(key=added["key"]).order_by("pk")
    assert [(each.status, each.reference) for each in attempts if each.erased_at] == [
        (status, "INV-1") for status in ("retried", "retried", "deleted")
    ]
    entries = AuditEntry.objects.filter(action="erase").values_list("before", "after", "reason")
    assert list(entries) == [({}, {}, "")] * 2
    replay = api.post(items, {"content": content, "reference": "INV-1"}, HTTP_IDEMPOTENCY_KEY="add").json()
    assert (replay["id"], replay["content"]) == (added["id"], {})
    assert len(api.get(items, {"search": "inv-1"}).json()["results"]) == 3
    assert claiming.claim(world.actor, queue).content == kept.content


def test_an_erased_failure_cannot_be_retried_and_keeps_its_reference(world, api):
    item = failed_item(world, {"name": MARKER}, unique_reference=True)
    assert api.post(f"/api/v1/queue-items/{item.pk}/erase/").json()["status"] == "failed"
    refused = api.post(f"/api/v1/queue-items/{item.pk}/retry/", {"content": {"n": 1}, "reason": "Why not"})
    assert (refused.status_code, "erased" in refused.text) == (409, True)
    again = {"content": {}, "reference": "INV-1"}
    assert api.post(f"/api/v1/queues/{item.queue_id}/items/", again).status_code == 409


@pytest.mark.only_on("postgresql")  # SQLite runs one transaction at a time.
def test_erasing_takes_in_a_retry_that_commits_meanwhile(world):
    item = failed_item(world, {"name": MARKER})

    def erase():
        erasing.erase_item(world.actor, QueueItem.objects.get(pk=item.pk))
        connection.close()

    with transaction.atomic(), connection.cursor() as cursor:
        endings.retry_item(world.actor, item)
        (eraser := threading.Thread(target=erase)).start()
        wait_for(lambda: cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall())
    eraser.join()
    assert tables_with(MARKER) == set()


def test_a_queue_can_keep_its_items_for_less_or_more_time_than_its_tenant(world, clock):
    world.update(world.tenant, retention_days=10)
    for days in (2, None, 20):
        failed_item(world, {}, retention_days=days)
    for days, left in [(1, [2, None, 20]), (2, [None, 20]), (8, [20]), (10, [])]:
        clock.advance(days=days)
        retention.remove_expired()
        assert list(QueueItem.objects.order_by("pk").values_list("queue__retention_days", flat=True)) == left


@pytest.mark.slow
def test_correcting_and_erasing_in_a_browser_leaves_no_draft(world, browse):
    item = failed_item(world, {"name": MARKER, "amount": "12,50"})
    tab = browse(world.admin, page(item))
    tab.get_by_role("link", name="Correct and retry").click()
    browser.shown(tab).fill("[name=reason]", "Left half done")
    tab.get_by_role("link", name="Cancel").click()
    assert MARKER not in browser.shown(tab).evaluate("JSON.stringify([sessionStorage, localStorage])")
    tab.get_by_role("link", name="Correct and retry").click()
    browser.shown(tab).fill("[name=content]", f'{{"name": "{MARKER}", "amount": 12.5}}')
    tab.fill("[name=reason]", "The amount had a comma.")
    browser.assert_usable(tab)
    tab.get_by_role("button", name="Retry").click()
    tab.wait_for_selector(".correction")
    tab.set_viewport_size({"width": 390, "height": 800})
    browser.assert_usable(tab)
    tab.get_by_role("link", name="Erase").click()
    tab.get_by_role("button", name="Erase").click()
    tab.wait_for_selector("#erased")
    assert MARKER not in tab.content() + tab.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_the_alert_ends_when_the_last_failure_is_erased(world, api):
    item = failed_item(world, {"name": MARKER})
    follow_alerts()
    assert Alert.objects.get().resolved_at is None
    api.post(f"/api/v1/queue-items/{item.pk}/erase/")
    follow_alerts()
    assert Alert.objects.get().resolved_at


def test_the_report_tells_an_erased_reason_from_none(world, api):
    item = failed_item(world, {"name": MARKER})
    world.add_items(item.queue, 1)
    fail_next(world, item.queue, reason="")
    api.post(f"/api/v1/queue-items/{item.pk}/erase/")
    groups = api.get(f"/api/v1/queues/{item.queue_id}/report/").json()["reasons"]["groups"]
    assert {group["reason"]: group["count"] for group in groups} == {"": 1, "(erased)": 1}
