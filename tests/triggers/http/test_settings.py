"""Making and changing API triggers: in the API, on the pages and in YAML."""

import html
import re
import subprocess
from io import StringIO

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from tenants.models import Folder
from tests.support.browser import assert_usable, signed_in
from tests.support.programs import need
from tests.support.server import environment
from triggers.http.models import ApiTrigger

ROUTE = "/api/v1/api-triggers/"


def command(*arguments):
    call_command(*map(str, arguments), stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def test_settings_that_do_not_fit_are_refused_by_field(world, api, new_hook):
    process, queue = world.process().pk, world.queue().pk
    elsewhere = world.queue(folder=world.create(Folder)).pk
    new_hook(slug="orders/new")
    cases = [
        ({}, "process"),
        ({"process": process, "queue": queue}, "process"),
        ({"queue": elsewhere}, "queue"),
        ({"queue": queue, "target": "all_robots"}, "target"),
        ({"queue": queue, "finish_by": "09:00"}, "queue"),
        ({"process": process, "auth": "none"}, "auth"),
        ({"process": process, "repeat_header": "X Order"}, "repeat_header"),
        ({"process": process, "calls_per_minute": 0}, "calls_per_minute"),
        ({"process": process, "count_jobs_by": "process"}, "count_jobs_by"),
        ({"process": process, "slug": "Orders/New"}, "slug"),
    ]
    for values, field in cases:
        answer = api.post(ROUTE, {"name": "Bad", **values})
        assert (answer.status_code, field in answer.json()) == (400, True), (values, answer.text)


def test_a_change_is_audited_and_keeps_the_address(hook, world, api):
    queue = world.queue()
    changed = api.patch(hook.route, {"process": None, "queue": queue.pk, "calls_per_minute": 5})

    assert changed.status_code == 200, changed.text
    entry = api.get("/api/v1/audit/").json()["results"][0]
    assert (entry["before"]["calls_per_minute"], entry["after"]["calls_per_minute"]) == (600, 5)
    assert hook.result(hook.call())["state"] == "added"


def test_a_queue_stays_shared_with_a_folder_whose_trigger_adds_to_it(new_hook, world, api):
    queue = world.queue(folder=world.create(Folder), shared_with=[world.folder])
    hook = new_hook(queue=queue.pk, folder=world.folder.pk)

    refusal = api.patch(f"/api/v1/queues/{queue.pk}/", {"shared_with": []})
    assert (
        refusal.status_code == 400
        and f"API trigger of folder {world.folder}" in refusal.json()["shared_with"][0]
    )

    api.delete(hook.route)
    assert api.patch(f"/api/v1/queues/{queue.pk}/", {"shared_with": []}).status_code == 200


def test_a_copy_has_its_own_address_and_secret(new_hook, api):
    hook = new_hook(repeat_field="id", slug="orders")
    copy = api.post(f"{hook.route}clone/").json()

    assert (copy["repeat_field"], copy["enabled"]) == ("id", False)
    assert copy["secret"] != hook.secret and copy["endpoint"] != hook.made["endpoint"]
    assert "Trigger Orders answers at this slug" in api.post(f"{ROUTE}{copy['id']}/enable/").text


def test_rights(hook, world, other_world):
    auditor, operator = (world.api(world.user(role)) for role in ("auditor", "operator"))
    stranger = world.api(world.user("operator", world.create(Folder)))

    assert auditor.get(f"{hook.route}calls/").status_code == 200
    assert auditor.post(f"{hook.route}secret/").status_code == 403
    for outsider in (stranger, other_world.api()):
        assert outsider.get(f"{hook.route}calls/").status_code == 404
        assert outsider.post(f"{hook.route}secret/").status_code == 404
    assert hook.call().status_code == 202
    assert operator.post(f"{hook.route}secret/").status_code == 200


def test_yaml_carries_the_settings_and_never_the_secret(new_hook, world, other_world, tmp_path):
    hook = new_hook(queue=world.queue(name="Inbox").pk, repeat_field="id", calls_per_minute=9)
    (file := tmp_path / "all.yaml").write_text(text := command("export"))
    assert hook.secret not in text

    command("apply", file, "--tenant", "Other")
    copy = ApiTrigger.objects.get(folder__tenant=other_world.tenant)
    assert (copy.queue.name, copy.repeat_field, copy.calls_per_minute) == ("Inbox", "id", 9)
    assert copy.queue.folder == other_world.folder

    file.write_text(text.replace("calls_per_minute: 9", "calls_per_minute: 1"))
    command("apply", file)
    assert [hook.call().status_code, hook.call().status_code] == [202, 429]


@pytest.mark.parametrize("auth", ["url", "token", "github", "standard_webhooks"])
def test_the_curl_line_on_its_page_works(new_hook, world, site_url, auth):
    need("curl"), need("openssl")
    hook = new_hook(auth=auth)
    page = signed_in(world.admin).get(hook.page, headers={"Host": site_url.removeprefix("http://")})
    line = html.unescape(re.search(r'id="curl"[^>]*>(.*?)</pre>', page.text, re.DOTALL)[1])

    done = subprocess.run(
        ["sh", "-c", line], env=environment(SECRET=hook.secret), capture_output=True, timeout=60
    )

    assert hook.arguments() == [{"name": "value"}], done


def test_the_page_lists_each_call_and_hides_a_callers_text_from_an_auditor(new_hook, world):
    queue = world.queue(unique_reference=True)
    world.add_items(queue, 1, reference="<b>7</b>")
    hook = new_hook(queue=queue.pk, repeat_field="id")
    hook.call({"id": "8"})
    hook.call({"id": "<b>7</b>"})
    hook.call(url=hook.url + "x")

    page = signed_in(world.admin).get(hook.page).text
    for words in (
        "Item added",
        "Not added",
        "&lt;b&gt;7",
        "Refused: 401",
        "was refused: The secret is wrong.",
    ):
        assert words in page
    assert "<b>7" not in page and "made no job" not in page
    assert "&lt;b&gt;7" not in signed_in(world.user("auditor")).get(hook.page).text


@pytest.mark.slow
def test_an_operator_adds_one_tries_it_and_replaces_its_secret(world, browse):
    world.queue(name="Inbox")
    page = browse(world.user("operator"), "/admin/triggers/apitrigger/add/")
    page.fill("[name=name]", "Orders")
    page.click("[name=_save]")
    expect(page.get_by_text("Choose a process, or else a queue.")).to_be_visible()
    assert_usable(page)
    page.select_option("[name=queue]", label="Inbox")
    page.click("[name=_save]")

    first, line = page.inner_text("#secret"), page.inner_text("#curl")
    subprocess.run(["sh", "-c", line], env=environment(), check=True, capture_output=True, timeout=60)
    page.get_by_role("link", name="Done").click()
    expect(page.locator("#calls")).to_contain_text("Item added")
    page.set_viewport_size({"width": 390, "height": 800})
    assert_usable(page)

    page.get_by_role("link", name="Edit").click()
    page.select_option("[name=auth]", "token")
    page.click("[name=_save]")
    page.get_by_role("link", name="New secret").click()
    page.get_by_role("button", name="Replace the secret").click()
    assert page.inner_text("#secret") != first
    assert (ApiTrigger.objects.get().auth, ApiTrigger.objects.get().queue.name) == ("token", "Inbox")
