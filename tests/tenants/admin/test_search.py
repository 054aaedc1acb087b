"""A search finds a row by the name that pages give it."""

import pytest
from django.contrib import admin
from django.urls import reverse

from jobs import actions
from tests.support.browser import signed_in
from tests.support.furnish import furnish

ITEMS, JOBS = "/admin/queues/queueitem/", "/admin/jobs/job/"


@pytest.fixture
def find(world):
    client = signed_in(world.admin)
    return lambda url, text: list(client.get(url, {"q": text}).context["cl"].result_list)


@pytest.mark.slow
def test_every_list_with_a_search_box_finds_each_of_its_rows_by_name(world, find):
    furnish(world, world.folder, "Sample")
    world.add_items(world.queue(), 1)
    searched = set()
    for model in [model for model, pages in admin.site._registry.items() if pages.search_fields]:
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for row in find(url, ""):
            assert row in find(url, str(row)), f"{url} does not find {row}"
            searched.add(model._meta.model_name)
        assert find(url, "#999999 nothing") == []
    assert searched >= {"job", "queueitem", "robot", "package", "roleassignment", "trigger"}


def test_a_number_finds_its_item_and_the_references_that_hold_it(world, api, find):
    queue = world.queue()
    plain, _other = world.add_items(queue, 2, content={})
    [order] = world.add_items(queue, 1, reference=f"Order #{plain.pk}")
    assert find(ITEMS, str(plain)) == find(ITEMS, plain.pk) == [order, plain]
    assert find(ITEMS, f'"order {plain}"') == [order]
    for text, expected in [(str(plain), {order.pk, plain.pk}), (plain.pk, {order.pk})]:
        rows = api.get("/api/v1/queue-items/", {"search": text}).json()["results"]
        assert {row["id"] for row in rows} == expected


@pytest.mark.parametrize("text", ["#", "#" + "9" * 30, "#²", "#-1", '"', "%", "_"])
def test_odd_text_finds_nothing(world, find, text):
    world.add_items(world.queue(), 1)
    actions.start_jobs(world.actor, world.process())
    assert find(ITEMS, text) == find(JOBS, text) == []


def test_a_number_finds_nothing_of_another_tenant(other_world, find):
    [item] = other_world.add_items(other_world.queue(), 1)
    [job] = actions.start_jobs(other_world.actor, other_world.process())
    assert find(ITEMS, str(item)) == find(JOBS, str(job)) == []


def test_a_jobs_number_does_not_hide_a_process_that_is_named_with_it(world, api, find):
    first, _second = actions.start_jobs(world.actor, world.process(name="Pay roll"), count=2)
    [named] = actions.start_jobs(world.actor, world.process(name=f"Form {first.pk}"))
    assert find(JOBS, first.pk) == [named, first]
    assert find(JOBS, f"#{first.pk}") == find(JOBS, f"pay #{first.pk}") == find(JOBS, str(first)) == [first]
    assert find(JOBS, f"Form #{first.pk}") == []
    [row] = api.get("/api/v1/jobs/", {"search": str(first)}).json()["results"]
    assert row["id"] == first.pk
