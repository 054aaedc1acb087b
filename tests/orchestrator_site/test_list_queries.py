"""Every list that is registered, in the admin and the APIs, with 10 rows and with 1,000."""

import copy
import re
import uuid
from datetime import timedelta
from itertools import count, cycle, islice

import pytest
from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from jobs.models import Job
from tenants.models import DEFAULT_TENANT, RoleAssignment, Scoped, Tenant, User
from tests.support.browser import signed_in
from tests.support.furnish import furnish
from tests.support.routes import LAST_USE, all_routes
from tests.support.world import World
from triggers.after.models import AfterSettings
from triggers.file.models import FileSettings
from triggers.http.models import ApiSettings
from triggers.models import Backfill, Run, Trigger

pytestmark = pytest.mark.slow

LISTS = [route for route in all_routes() if route.is_list or str(route) == "/admin/"]
DISTINCT_TEXT = {"name", "group", "username", "hostname", "topic", "digest", "key_digest", "occurrence"}
_numbers = count(1)


@pytest.fixture(scope="module")
def queries(module_db):
    """By number of rows, the queries of each list."""
    world = World(Tenant.objects.get(name=DEFAULT_TENANT))
    made = furnish(world, world.folder, "Sample")
    user = world.user("administrator")
    pages, api = signed_in(user), world.api(user)
    found = {}
    ContentType.objects.get_for_models(*apps.get_models())  # Django asks for each only once
    for rows in (10, 1000):
        grow(made, rows)
        found[rows] = {route: queries_of(pages if route.in_admin else api, route, made) for route in LISTS}
    return found


@pytest.mark.parametrize("route", LISTS, ids=str)
def test_a_list_makes_as_many_queries_with_1000_rows_as_with_10(queries, route):
    assert len(queries[1000][route]) == len(queries[10][route]), queries[1000][route][-1]


def queries_of(client, route, made):
    url = route.url(made[route.model][0]) if route.takes_id else route.url()
    if "name" in getattr(getattr(route.view, "cls", None), "ordering_fields", ()):
        url += "?ordering=name"  # which puts the originals on the page
    with CaptureQueriesContext(connection) as captured:
        assert client.get(url, follow=True).status_code == 200, url
    once_only = re.compile(f"PREPARE|{LAST_USE}")
    return [query["sql"] for query in captured if not once_only.match(query["sql"])]


@transaction.atomic
def grow(made, rows):
    for model in apps.get_models():
        if issubclass(model, Scoped | User) and model is not Tenant and not model._meta.proxy:
            originals = list(model.objects.filter(pk__in=made[model]))
            missing = max(0, rows - model.objects.count())
            patterns = list(islice(cycle(originals), missing))
            twins = clone(model, patterns)
            if model is Trigger:
                copy_settings(patterns, twins)
    # The list of runs asks why a run waits only if one of its own does, and the newest runs are twins.
    waiting = Job.objects.filter(pk__in=made[Job], ended_at=None).exclude(trigger_run_id=None)
    waiting.update(trigger_run_id=Run.objects.filter(ended_at=None).latest("pk").pk)


def copy_settings(triggers, twins):
    """Some kinds keep settings in a table of their own."""
    for model in (AfterSettings, ApiSettings, FileSettings):
        stored = model.objects.in_bulk({trigger.pk for trigger in triggers})
        copies = []
        for trigger, twin in zip(triggers, twins, strict=True):
            if trigger.pk in stored:
                copies.append(copy.copy(stored[trigger.pk]))
                copies[-1].trigger = twin
        model.objects.bulk_create(copies)


def clone(model, originals):
    twins = [_twin(original) for original in originals]
    for field in model._meta.concrete_fields:
        own_row = field.one_to_one or (model is RoleAssignment and field.name == "user")
        if own_row and not field.remote_field.parent_link:
            holders = [twin for twin in twins if getattr(twin, field.attname)]
            others = clone(field.related_model, [getattr(twin, field.name) for twin in holders])
            for twin, other in zip(holders, others, strict=True):
                setattr(twin, field.name, other)
    if not model._meta.parents:
        return model.objects.bulk_create(twins)
    for twin in twins:
        twin.save_base(force_insert=True)
    return twins


def _twin(original):
    twin, number = copy.copy(original), next(_numbers)
    twin.pk = twin.id = None
    twin._state.adding = True
    for field in original._meta.concrete_fields:
        value = getattr(twin, field.attname)
        if field.name in DISTINCT_TEXT and value:
            # Sorted after the originals, which have the related rows that a page fetches.
            setattr(twin, field.name, f"{value[:6]}z{number}")
        elif field.name in ("key", "client_id"):
            setattr(twin, field.name, uuid.uuid4())
        elif field.name == "date":
            twin.date += timedelta(days=number)
    if isinstance(twin, Job) and twin.ended_at is None:
        twin.robot = None
    if isinstance(twin, Backfill):
        twin.ended_at = twin.created_at
    return twin
