"""Publishing and choosing a version say what they change, and the pages ask before they destroy anything."""

import re

import pytest

from jobs.models import Package, Process
from jobs.packages import publishing
from tenants.models import Alert, AuditEntry
from tests.support.browser import assert_usable, shown, signed_in
from tests.support.packages import package
from tests.support.routes import FormValues
from triggers.models import QueueTrigger
from triggers.queue import declared

UPLOAD = "/admin/jobs/package/upload/"
DECLARING = 'trigger = {queue = "Requests"}'


@pytest.fixture(autouse=True)
def stored(settings, tmp_path):
    """Returns the endings of the files in the packages' folder."""
    settings.ORCHESTRATOR_HOME = tmp_path
    return lambda: [path.suffix for path in tmp_path.glob("packages/*")]


@pytest.fixture
def plain(world):
    return world.process(name="greeter", command=["python", "C:\\pay roll\\run.py"])


@pytest.fixture
def declaring(world):
    """A process on version 2, with the trigger that version 1 does not declare."""
    world.queue(name="Requests")
    publishing.publish(world.actor, package(version="1"))
    publishing.publish(world.actor, package(version="2", settings=DECLARING))
    declared.add_trigger(world.actor, Process.objects.get())
    return Process.objects.get()


def effects_of(api, **options):
    answer = api.post("/api/v1/packages/", {"file": package(**options)}, format="multipart").json()
    return {effect["kind"]: effect["message"] for effect in answer["effects"]}


def asked(client, world, **options):
    """The values of the page that asks."""
    return values_in(client.post(UPLOAD, {"file": package(**options), "folder": world.folder.pk}).text)


def values_in(page):
    return dict(
        re.findall(r'name="(ticket|folder|agreed)" value="([^"]+)"', page.partition('id="effects"')[2])
    )


def test_the_api_names_the_command_that_was_replaced(api, plain):
    assert effects_of(api) == {
        "command_replaced": "Process greeter runs greeter 1.0 in place of its own command: "
        'python "C:\\pay roll\\run.py"'
    }


def test_the_api_says_which_version_each_process_runs(world, api):
    assert effects_of(api, version="2") == {"process_created": "A new process, greeter, runs greeter 2."}
    assert effects_of(api, version="3") == {
        "version_changed": "Process greeter moves from greeter 2 to greeter 3."
    }
    assert "stays on greeter 3. That is the highest" in effects_of(api, version="1")["version_kept"]
    world.update(Process.objects.get(), pinned=True)
    assert "stays on greeter 3. It is pinned" in effects_of(api, version="4")["version_kept"]
    world.update(Process.objects.get(), name="other")
    assert list(effects_of(api, name="other")) == ["no_process"]


def test_the_api_names_a_trigger_that_was_changed_or_deleted(api, declaring):
    changed = effects_of(api, version="3", settings='trigger = {queue = "Requests", max_jobs = 7}')
    assert changed["trigger_changed"].endswith("1 → 7.")
    url = f"/api/v1/processes/{declaring.pk}/"
    answer = api.patch(url, {"package": Package.objects.get(version="1").pk}).json()
    assert [effect["kind"] for effect in answer["effects"]] == ["version_changed", "trigger_deleted"]
    assert api.get(url).json()["effects"] == []
    assert api.put(url, answer).status_code == 200


def test_a_cancelled_upload_changes_nothing_and_leaves_no_file(world, plain, stored):
    client, entries = signed_in(world.admin), AuditEntry.objects.count()
    client.post(UPLOAD, asked(client, world) | {"cancel": "yes"})
    assert (Package.objects.count(), AuditEntry.objects.count(), stored()) == (0, entries, [])


def test_cancel_does_not_claim_that_nothing_was_published_once_it_has_been(world, plain):
    client = signed_in(world.admin)
    answer = asked(client, world)
    client.post(UPLOAD, answer, follow=True)
    page = client.post(UPLOAD, answer | {"cancel": "yes"}, follow=True).text
    assert ("Nothing was published" in page, "has been published, cancelled or" in page) == (False, True)


def test_an_agreement_covers_only_what_the_page_showed(world, plain, stored):
    client = signed_in(world.admin)
    answer = asked(client, world)
    world.update(plain, command=["newer"])
    asked_again = client.post(UPLOAD, answer).text
    assert "its own command: newer" in asked_again and not Package.objects.exists()
    answer = values_in(asked_again)
    assert "Published greeter 1.0." in client.post(UPLOAD, answer, follow=True).text
    assert "has been published, cancelled or" in client.post(UPLOAD, answer, follow=True).text
    assert (Process.objects.get().command, stored()) == (["python", "main.py"], [".zip"])


def test_a_held_upload_is_its_own_users(world, plain):
    answer = asked(signed_in(world.admin), world)
    signed_in(world.user("administrator")).post(UPLOAD, answer)
    assert not Package.objects.exists()


def test_an_upload_that_would_delete_a_trigger_asks_first(world, declaring):
    assert set(asked(signed_in(world.admin), world, version="3")) == {"ticket", "folder", "agreed"}
    assert (QueueTrigger.objects.count(), Alert.objects.count()) == (1, 0)


@pytest.mark.parametrize("version", ["1", None])
def test_a_form_that_would_delete_a_trigger_saves_nothing_unasked(world, declaring, version):
    client, url = signed_in(world.admin), f"/admin/jobs/process/{declaring.pk}/change/"
    chosen = Package.objects.get(version=version).pk if version else ""
    page = client.post(url, FormValues(client.get(url).text).values | {"package": chosen}).text
    assert "Trigger greeter on Requests is deleted" in page
    assert (Process.objects.get().package.version, QueueTrigger.objects.count()) == ("2", 1)


@pytest.mark.slow
def test_both_questions_are_answered_in_a_browser(world, declaring, browse):
    page = shown(browse(world.admin, f"/admin/jobs/process/{declaring.pk}/change/"))
    page.select_option("[name=package]", label="greeter 1")
    page.click("[name=_save]")
    page.check("[name=agreed]")
    assert_usable(page)
    page.click("[name=_save]")
    page.wait_for_url("/admin/jobs/process/")
    assert (Process.objects.get().package.version, QueueTrigger.objects.count()) == ("1", 0)

    payroll = world.process(name="payroll")
    page.goto(UPLOAD)
    file = {"name": "p.zip", "mimeType": "application/zip", "buffer": package(name="payroll").read()}
    shown(page).set_input_files("[name=file]", file)
    page.get_by_role("button", name="Publish").click()
    page.get_by_text("Nothing has been changed yet").wait_for()
    assert_usable(page)
    assert not page.get_by_text("Enter again").is_visible()
    page.get_by_role("button", name="Publish").click()
    page.get_by_text("Published payroll 1.0.").wait_for()
    assert Process.objects.get(pk=payroll.pk).command == ["python", "main.py"]
