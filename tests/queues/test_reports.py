"""A queue's report, and its failures by reason."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from core.errors import Conflict
from queues import claiming, endings
from queues.models import QueueItem
from queues.reports import failures, reasons
from tenants.access import tokens
from tenants.models import AuditEntry, Folder
from tests.support.browser import assert_legible_in_the_dark, assert_usable, signed_in
from tests.support.time import utc
from tests.support.world import api_with


def claimed(world, queue, item=None, **values):
    item = item or world.add_items(queue, 1, **values)[0]
    return claiming.claim(world.actor, queue, item_id=item.pk)


def failed(world, queue, reason, error_type="business", item=None):
    item = claimed(world, queue, item)
    claiming.set_result(world.actor, item, "failed", error_type=error_type, reason=reason)
    return item


def groups_of(api, queue):
    return api.get(f"/api/v1/queues/{queue.pk}/failures/").json()["groups"]


def retry(api, queue, group):
    return api.post(f"/api/v1/queues/{queue.pk}/failures/retry/", {"group": group["group"]})


def test_reasons_are_one_where_only_a_number_or_an_id_differs():
    alike = {
        "Invoice # not found.": [
            "Invoice 123 not found.",
            "Invoice  INV-2027/004\nnot found.",
            "Invoice #7 not found.",
        ],
        "Amount # is over #": ["Amount -1,234.50 is over 5", "Amount 1 234,50 is over 1000"],
        "No # for # at #": [
            "No 3f2b8c1e-aaaa-4bcd-9e21-0c5d7f6a1b2c for a.b@example.com at 2027-01-04T08:00:00Z",
            "No 0xdeadbeef for zoë@example.org at 2027-01-05 09:10",
        ],
        "Lines # are empty": ["Lines 1, 2, 3 are empty", "Lines 4 are empty"],
        "HTTP 503 from /invoices/#": ["HTTP 503 from /invoices/12"],
        "KeyError: 'amount'": ["KeyError: 'amount'"],
        "請求書#が見つかりません": ["請求書123が見つかりません", "請求書４５が見つかりません"],
    }
    for pattern, texts in alike.items():
        assert {reasons.pattern_of(text) for text in texts} == {pattern}


def test_a_group_is_retried_as_it_was_shown_and_only_once(world, api, clock):
    queue = world.queue()
    stale = claimed(world, queue)
    clock.advance(days=1)
    endings.abandon_stale_items()
    first = failed(world, queue, "Invoice 1 not found")
    held = claimed(world, queue)
    second, third, by_hand = (failed(world, queue, f"invoice {n} not found") for n in (22, 333, 4))
    endings.retry_item(world.actor, by_hand)
    failed(world, queue, "Invoice 5 not found", "application")
    failed(world, world.queue(), "Invoice 6 not found")
    for number, end in ((1, "Timeout"), (22222, "Timeout"), (3, "Refused")):
        failed(world, queue, f"Trace {number}\n{'  in a frame' * 500}\n{end} {number}", "application")

    groups = groups_of(api, queue)

    assert [(each["reason"][-19:], each["kind"], each["count"]) for each in groups] == [
        ("invoice # not found", "business", 3),
        ("n a frame Timeout #", "application", 2),
        ("n a frame Refused #", "application", 1),
        ("Invoice # not found", "application", 1),
        ("ult after 24 hours.", "abandoned", 1),
    ]
    assert (groups[0]["items"], groups[-1]["items"]) == ([third.pk, second.pk, first.pk], [stale.pk])

    clock.advance(seconds=1)
    claiming.set_result(world.actor, held, "failed", error_type="business", reason="Invoice 7 not found")
    late = failed(world, queue, "Invoice 8 not found")
    endings.discard_item(world.actor, second)
    assert retry(api, queue, groups[0]).json() == {"retried": 2, "remaining": 0, "gone": 1, "refused": []}
    again = failed(world, queue, "Invoice 1 not found", item=queue.items.get(key=first.key, status="new"))
    assert retry(api, queue, groups[0]).json() == {"retried": 0, "remaining": 0, "gone": 3, "refused": []}

    assert groups_of(api, queue)[0]["items"] == [again.pk, late.pk, held.pk]
    audited = AuditEntry.objects.filter(action="retry").values_list("object_id", flat=True)
    assert set(audited) == {by_hand.pk, first.pk, third.pk}
    assert retry(api, queue, groups[-1]).json()["retried"] == 1
    assert "group" in retry(api, queue, {"group": "Invoice"}).text


def test_a_group_that_has_grown_within_its_bounds_is_refused(world, api, clock):
    queue = world.queue()
    failed(world, queue, "No")
    held = claimed(world, queue)
    failed(world, queue, "No")
    [group] = groups_of(api, queue)
    failed(world, queue, "No")
    claiming.set_result(world.actor, held, "failed", error_type="business", reason="No")

    assert retry(api, queue, group).status_code == 409
    assert not queue.items.filter(status="new").exists()


def test_the_page_says_what_the_limits_and_refusals_left(world, clock, monkeypatch):
    queue, client = world.queue(), signed_in(world.admin)
    unread, _rare, refused, *others = (failed(world, queue, text) for text in ["<b>1", "Rare", *["<b>2"] * 4])
    real = endings.retry_item

    def retry_item(actor, item):
        if item == refused:
            raise Conflict("It was erased.")
        return real(actor, item)

    monkeypatch.setattr(endings, "retry_item", retry_item)
    monkeypatch.setattr(reasons, "MOST_READ", 5)
    monkeypatch.setattr(failures, "GROUPS_SHOWN", 1)
    monkeypatch.setattr(failures, "MOST_RETRIED", 2)
    page = client.get(f"/admin/queues/queue/{queue.pk}/failures/")

    def press():
        ticket = {"group": page.context["rows"][0]["ticket"]}
        return client.post(page.context["retry_url"], ticket, follow=True).text

    for words in ("6 items to deal with", "newest 5 of 6", "rarer reasons: 1 more", "&lt;b&gt;#", "Retry 4"):
        assert words in page.text
    answer = press()
    for words in ("Retried 2 items.", "1 item was not retried. It was erased.", "1 item is left"):
        assert words in answer
    answer = press()
    assert "Retried 1 item." in answer
    assert "2 items had already been retried" in answer
    assert set(queue.items.filter(status="retried")) == set(others)
    assert QueueItem.objects.get(pk=unread.pk).status == "failed"


def test_reasons_are_for_those_who_may_read_data(world, api, clock):
    queue = world.queue()
    failed(world, queue, "Salary of Kim")
    [group] = groups_of(api, queue)
    auditor, outsider = world.user("auditor"), world.user("operator", world.create(Folder))
    reader = api_with(tokens.create_token(world.actor, world.admin, "reader", scopes=["read"])[1])

    def statuses(caller):
        urls = (f"/api/v1/queues/{queue.pk}/{name}/" for name in ("report", "failures"))
        return [*(caller.get(url).status_code for url in urls), retry(caller, queue, group).status_code]

    assert statuses(world.api(auditor)) == [200, 403, 403]
    assert statuses(world.api(outsider)) == [404, 404, 404]
    assert statuses(reader) == [200, 200, 403]
    assert world.api(auditor).get(f"/api/v1/queues/{queue.pk}/report/").json()["reasons"] is None
    pages = f"/admin/queues/queue/{queue.pk}"
    assert "Kim" in signed_in(world.admin).get(f"{pages}/report/").text
    assert "Kim" not in (text := signed_in(auditor).get(f"{pages}/report/").text)
    assert "does not allow reading reasons" in text
    assert signed_in(auditor).get(f"{pages}/failures/").status_code == 403


@pytest.fixture
def worked(world, clock):
    """A queue that was worked on around October 31, which has 25 hours in Berlin."""
    world.update(world.tenant, timezone=ZoneInfo("Europe/Berlin"))
    queue = world.queue(max_retries=1)

    def attempt(ended, waits, takes, status="successful", item=None, result=(), **values):
        clock.set(utc(ended) - timedelta(seconds=waits + takes))
        item = item or world.add_items(queue, 1, **values)[0]
        clock.advance(seconds=waits)
        item = claimed(world, queue, item)
        clock.advance(seconds=takes)
        claiming.set_result(world.actor, item, status, **dict(result))

    attempt("2027-10-29 23:59:59+02:00", 900, 900)
    attempt("2027-10-30 23:59:59+02:00", 10, 1, deadline=utc("2027-10-30 23:59:59+02:00"))
    attempt("2027-10-31 00:00:00+02:00", 20, 2, deadline=utc("2027-10-30 23:59:59+02:00"))
    noon = utc("2027-10-31 12:00+01:00")
    attempt("2027-10-31 09:00:00+01:00", 30, 3, "failed", result={"reason": "Port 1 is shut"}, deadline=noon)
    retried = queue.items.get(status="new")
    attempt("2027-10-31 09:00:44+01:00", 40, 4, "failed", retried, {"reason": "Port 2 is shut"})
    attempt("2027-10-31 23:59:59+01:00", 650, 10.5, defer_until=utc("2027-10-31 23:58:58.5+01:00"))
    clock.set("2027-11-01 00:00+01:00")
    claimed(world, queue, deadline=clock.now + timedelta(hours=1))
    endings.discard_item(world.actor, world.add_items(queue, 2, deadline=clock.now + timedelta(hours=2))[0])
    world.add_items(queue, 1, deadline=utc("2027-11-02 12:00"))
    clock.advance(days=1)
    endings.abandon_stale_items()
    failed(world, world.queue(), "Another queue's")
    return queue


def test_the_report_counts_attempts_by_the_tenants_days(world, api, worked):
    url = f"/api/v1/queues/{worked.pk}/report/"

    report = api.get(url, {"date_from": "2027-10-30", "date_to": "2027-11-02"}).json()

    assert [{name: value for name, value in day.items() if value} for day in report["days"]] == [
        {"date": "2027-10-30", "added": 2, "successful": 1, "missed_deadlines": 1}
        | {"mean_waiting_seconds": 10, "mean_handling_seconds": 1},
        {"date": "2027-10-31", "added": 2, "successful": 2, "failed": 1, "retried": 1, "missed_deadlines": 1}
        | {"mean_waiting_seconds": 35, "mean_handling_seconds": 4.875},
        {"date": "2027-11-01", "added": 4, "deleted": 1, "missed_deadlines": 2},
        {"date": "2027-11-02", "abandoned": 1},
    ]
    assert list(report["totals"].values()) == [8, 3, 1, 1, 1, 1, 4]
    assert report["failures"] == {"application": 1, "business": 0}
    assert report["deadlines"] == {"met": 1, "late": 1, "unfinished": 1, "not_done": 2}
    assert list(report["waiting"].values()) == [6, 25, 20, 50, 50]
    assert list(report["handling"].values()) == [5, 4.1, 3, 10.5, 10.5]
    assert [(each["reason"], each["count"]) for each in report["reasons"]["groups"]] == [
        ("Port # is shut", 2),
        ("It had no result after 24 hours.", 1),
    ]
    assert (report["timezone"], report["incomplete_before"]) == ("Europe/Berlin", None)

    for asked, successful in (({}, 4), ({"date_from": "2026-11-02"}, 4), ({"date_to": "2027-10-29"}, 1)):
        assert api.get(url, asked).json()["totals"]["successful"] == successful
    one_day = api.get(url, {"date_from": "2027-10-31", "date_to": "2027-10-31"}).json()
    assert one_day["days"] == report["days"][1:2]

    type(worked).objects.filter(pk=worked.pk).update(retention_days=2)
    client, page = signed_in(world.admin), f"/admin/queues/queue/{worked.pk}/report/"
    assert utc(api.get(url).json()["incomplete_before"]) == utc("2027-10-30 23:00")
    assert "Retention removes" in client.get(page).text
    assert "Retention removes" not in client.get(page, {"date_from": "2027-11-01"}).text
    assert "Nothing on these dates" in client.get(page, {"date_to": "2027-01-01"}).text
    for dates, why in {
        "date_from=2027-11-03": "after the last date",
        "date_from=2026-11-01": "at most 366 days",
        "date_to=9999-12-31": "years 1900 to 2999",
        "date_to=2027-02-30": "date",
    }.items():
        refusal = api.get(f"{url}?{dates}")
        assert (refusal.status_code, why in refusal.text) == (400, True)
        assert why in str(client.get(f"{page}?{dates}").context["form"].errors)


@pytest.mark.slow
def test_the_charts_are_drawn_and_a_group_is_retried_in_a_browser(world, worked, browse):
    page = browse(world.admin, f"/admin/queues/queue/{worked.pk}/report/?date_from=2027-10-29")
    assert_usable(page)
    successful = "Chart.getChart('outcomes-chart').data.datasets[0]"
    assert page.evaluate(f"{successful}.data") == [1, 1, 2, 0, 0]
    light = page.evaluate(f"{successful}.backgroundColor")
    assert_legible_in_the_dark(page)
    assert page.evaluate(f"{successful}.backgroundColor") != light
    page.set_viewport_size({"width": 375, "height": 800})
    assert_usable(page)

    page.locator("#page-buttons").get_by_text("Failures").click()
    page.wait_for_url("**/failures/")
    assert_usable(page)
    page.get_by_role("row").filter(has_text="Port # is shut").get_by_role("button").click()
    page.get_by_text("Retried 1 item.").wait_for()
    assert worked.items.filter(retry_number=2, status="new").exists()
