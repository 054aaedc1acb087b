"""A delete page lists what blocks it and what goes with it, from the code that refuses."""

import re
from html import unescape

import pytest
from django.contrib import admin
from django.db import transaction
from django.urls import reverse

from jobs import actions
from jobs.models import Process
from queues import endings
from queues.models import Queue
from tenants.admin.deleting import DeletingAdmin
from tenants.models import Folder, RoleAssignment
from tests.support.browser import signed_in
from tests.support.furnish import furnish
from tests.support.routes import FormValues


@pytest.fixture
def client(world):
    return signed_in(world.admin)


def url_of(obj):
    return reverse(f"admin:{obj._meta.app_label}_{obj._meta.model_name}_delete", args=[obj.pk])


def section(page, name):
    """The words of a section, and the addresses that it links to."""
    [html] = re.findall(f'<section id="{name}">(.*?)</section>', page.text, re.DOTALL)
    return " ".join(unescape(re.sub("<[^>]+>", "", html)).split()), re.findall('href="([^"]+)"', html)


def test_a_page_offers_its_button_exactly_when_the_deletion_goes_through(world, client):
    rows, outcomes = furnish(world, world.folder, "Sample"), set()
    for model, ids in rows.items():
        pages = admin.site.is_registered(model) and admin.site.get_model_admin(model)
        for obj in model.objects.filter(pk__in=ids) if isinstance(pages, DeletingAdmin) else ():
            page = client.get(url_of(obj)).text
            offered = 'name="post"' in page and "until a second person approves" not in page
            with transaction.atomic():
                client.post(url_of(obj), {"post": "yes"})
                assert offered != model.objects.filter(pk=obj.pk).exists(), f"{model.__name__} {obj}"
                transaction.set_rollback(True)
            outcomes.add(offered)
    assert outcomes == {True, False}


def test_a_queue_names_all_its_obstacles_at_once_and_counts_its_history(world, client):
    queue = world.queue(name="Invoices")
    trigger = world.queue_trigger(queue, name="Booking", enabled=False)
    new, *ended = world.add_items(queue, 4)
    for item in ended:
        endings.delete_item(world.actor, item)
    page = client.get(url_of(queue))
    words, links = section(page, "obstacles")
    assert "1 trigger uses Invoices. Booking" in words and "new or in progress" in words
    assert links == [
        f"/admin/triggers/trigger/{trigger.pk}/detail/",
        f"/admin/queues/queueitem/{new.pk}/change/",
    ]
    assert "4 queue items" in section(page, "deleted-too")[0]


def test_a_refusal_names_the_kind_of_a_user_that_has_the_same_name(world, api):
    process = world.process(name="Payroll")
    for name in ("Payroll", "Bonus"):
        world.queue_trigger(world.queue(), name=name, process=process, enabled=False)
    refusal = api.delete(f"/api/v1/processes/{process.pk}/")
    assert refusal.status_code == 409
    assert refusal.data["detail"] == "Payroll is in use by Bonus, the trigger Payroll."


def test_a_machine_is_blocked_by_what_blocks_its_robots(world, client):
    robot = world.robot()
    [job] = actions.start_jobs(world.actor, world.process(), robots=[robot])
    world.time_trigger(name="Payroll", target="specific_robots", robots=[robot])
    page = client.get(url_of(robot.machine))
    words = section(page, "obstacles")[0]
    assert (str(job) in words, "is a target of Payroll" in words) == (True, True)
    assert str(robot) in section(page, "deleted-too")[0]


def test_obstacles_in_other_folders_are_counted_and_not_named(world):
    calendar, folder = world.calendar(), world.create(Folder, name="Finance")
    queue = world.queue(shared_with=[folder])
    world.queue_trigger(queue, world.process(folder=folder), name="Hidden", folder=folder, calendar=calendar)
    page = signed_in(world.user("administrator", world.folder)).get(url_of(queue))
    assert ("1 that you cannot see" in page.text, "Hidden" in page.text) == (True, False)


def test_a_role_is_named_with_its_folder(world, client):
    folder = world.create(Folder, name="Finance")
    role = RoleAssignment.objects.get(user=world.user("operator", folder))
    assert "Operator (Finance)”?" in client.get(url_of(role)).text
    assert "Operator (Finance)" in section(client.get(url_of(folder)), "deleted-too")[0]


def test_history_that_the_page_did_not_show_is_not_deleted_unasked(world, client):
    queue = world.queue()
    opened = FormValues(client.get(url_of(queue)).text).values
    endings.delete_item(world.actor, world.add_items(queue, 1)[0])
    again = client.post(url_of(queue), opened, follow=True)
    assert ("More would be deleted" in again.text, Queue.objects.count()) == (True, 1)
    client.post(url_of(queue), FormValues(again.text).values)
    assert not Queue.objects.exists()


def test_deleting_several_leaves_out_those_that_are_blocked(world, client):
    free, used = world.process(name="Free"), world.process(name="Used")
    world.time_trigger(process=used, name="Payroll")
    url, chosen = (
        "/admin/jobs/process/",
        {"action": "delete_selected", "_selected_action": [free.pk, used.pk]},
    )
    page = client.post(url, chosen)
    assert "Delete 1 process?" in page.text
    assert "1 trigger uses Used. Payroll" in section(page, "obstacles")[0]
    assert "Deleted 1 process." in client.post(url, FormValues(page.text).values, follow=True).text
    assert list(Process.objects.all()) == [used]
