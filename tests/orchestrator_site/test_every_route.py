"""Walks every page and API route that is registered, so that a new one is covered without being listed."""

import json
import re
from dataclasses import dataclass, replace
from functools import cache
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db.models import F
from django.test import Client
from rest_framework.response import Response
from rest_framework.test import APIClient, APIRequestFactory, force_authenticate

from jobs.models import Job
from queues.models import Queue
from tenants import editing, tenancy
from tenants.access import tokens
from tenants.access.actor import Actor
from tenants.access.rights import Right
from tenants.api.base import ScopedViewSet
from tenants.clients import access_tokens, managing
from tenants.models import DEFAULT_TENANT, Folder, RoleAssignment, Scoped, Tenant
from tests.support.browser import signed_in
from tests.support.furnish import DATA, MARKUP, data_of, furnish
from tests.support.routes import FormValues, all_routes, trial
from tests.support.world import World, api_with
from triggers.models import TimeTrigger

# The visited tenant's two folders, and another tenant.
HOME, ASIDE, ABROAD = "Homely", "Sideways", "Faraway"
# A queue trigger, a firing of a certain kind, or a job's file.
NEED_MORE_THAN_AN_ID = {
    f"/admin/triggers/trigger/PK/{page}/" for page in ("simulate", "calendar_change", "occurrences")
} | {"/admin/jobs/job/PK/file/"}
OWN_TOKENS = {"/admin/tenants/apitoken/add/", "/admin/tenants/client/add/"}
# All that each scope opens beside GET, which only `read` and the scopes of a client open.
OPENED_BY = {
    "read": {
        "post /api/v1/schedules/preview/",
        "post /api/v1/queue-triggers/PK/simulate/",
        "post /odata/Assets/GetRobotAssetByNameForRobotKey",
        "post /api/v1/configuration/check/",
    },
    "queue:{queue}:add": {
        "post /api/v1/queues/QUEUE_ID/items/",
        "post /api/v1/queues/QUEUE_ID/items/bulk/",
        "post /api/v1/queues/PK/items/upload/",
        "post /odata/Queues/AddQueueItem",
        "post /odata/Queues/BulkAddQueueItems",
    },
    "queue:{queue}:work": {
        "post /api/v1/queues/PK/claim/",
        *(f"post /api/v1/queue-items/PK/{verb}/" for verb in ("result", "postpone", "progress")),
        "post /odata/Queues/StartTransaction",
        "post /odata/Queues(KEY)/SetTransactionResult",
        "post /odata/QueueItems(KEY)/SetTransactionProgress",
    },
    "trigger:{trigger}:start": {
        "post /api/v1/time-triggers/PK/start/",
        "post /odata/ProcessSchedules(KEY)/Activate",
        *(f"{method} /orchestrator_/t/FOLDER/SLUG" for method in ("get", "post")),
        "get /orchestrator_/t/calls/CALL/PAGE",
    },
}


@dataclass
class Visitor:
    name: str
    pages: Client
    api: APIClient
    barred_from: set[str]
    read_only: bool = False

    def send(self, route, method, url, values=None):
        """The response, its text, and the tables that the request changed."""
        client = self.pages if route.in_admin else self.api
        cookies = client.cookies.copy()
        with trial(after_writing=keep_tenants_apart) as changed:
            response = getattr(client, method)(url, values)
            text = response.getvalue().decode(errors="replace")
        client.cookies.clear()
        client.cookies.update(cookies)
        self.check(f"{self.name}: {method} {url}", response, text)
        return response, text, changed

    def check(self, request, response, text):
        assert response.status_code < 500 or "/healthz" in request, request
        for secret in self.barred_from:
            assert secret.lower() not in text.lower(), f"{request} shows {secret}"
        if "text/html" in response.get("Content-Type", ""):
            assert MARKUP not in text, f"{request} runs a name as HTML"


@pytest.fixture(scope="module")
def scene(module_db):
    home, abroad = World(Tenant.objects.get(name=DEFAULT_TENANT)), World(tenancy.create_tenant(ABROAD))
    # A superuser administers every tenant, so every tenant's access review rightly names them.
    abroad.admin.username = "second-superuser"
    abroad.admin.save()
    aside = home.create(Folder, name=f"{ASIDE} {MARKUP}")
    rows = {
        HOME: furnish(home, home.folder, HOME),
        ASIDE: furnish(home, aside, ASIDE, shared_mark=HOME),
        ABROAD: furnish(abroad, abroad.folder, ABROAD),
    }
    visitors = [
        visitor("administrator", home, "administrator", {ABROAD}),
        visitor("operator", home, "operator", {ABROAD}),
        visitor("auditor", home, "auditor", {ABROAD, DATA}, read_only=True),
        visitor("folder's administrator", home, "administrator", {ABROAD, ASIDE}, home.folder),
        visitor("other tenant's administrator", abroad, "administrator", {HOME, ASIDE}),
        visitor("user without a role", home, None, {HOME, ASIDE, ABROAD}, read_only=True),
        Visitor("stranger", Client(), APIClient(), {HOME, ASIDE, ABROAD}, read_only=True),
    ]
    user = home.user("operator", home.folder)
    editing.create(home.actor, RoleAssignment, user=user, role="auditor", folder=aside)
    two_roles = Visitor("operator and auditor", signed_in(user), home.api(user), {ABROAD, data_of(ASIDE)})
    named = {"administrator": visitors[0], "two_roles": two_roles, "stranger": visitors[-1]}
    return SimpleNamespace(rows=rows, visitors=visitors, home=home, strangers_statuses={}, **named)


def visitor(name, world, role, barred_from, folder=None, read_only=False):
    user = world.user(role or "auditor", folder)
    api = world.api(user)
    if role is None:
        editing.delete(world.actor, RoleAssignment.objects.get(user=user))
    return Visitor(name, signed_in(user), api, barred_from, read_only)


@pytest.mark.parametrize("route", all_routes(), ids=str)
def test_an_operator_of_one_folder_only_audits_another(scene, route):
    """Such a visitor has the right to write somewhere, so only a check of the object itself stops them."""
    auditor = replace(scene.two_roles, read_only=True)
    if route.takes_id:
        read(auditor, route, route.url(scene.rows[ABROAD][route.model][0]), out_of_reach=True)
    url = route.url(scene.rows[ASIDE][route.model][0]) if route.takes_id else route.url()
    read(auditor, route, url, out_of_reach=False)
    if not route.unsafe_methods:
        return
    # A form that is refused shows what was typed, which must not be taken for a leak.
    values = json.loads(json.dumps(valid_values(scene, route, url, ASIDE)).replace(DATA, "Typed"))
    if route.takes_id:
        fail_to_write(auditor, route, url, values, out_of_reach=False)
    elif url not in OWN_TOKENS and has_folder(route.model):
        # The address names no row, so the body does, and it has to be read before it can be refused.
        fail_to_write(scene.two_roles, route, url, values, out_of_reach=False)


@pytest.mark.parametrize(
    ("url", "model", "body"),
    [
        ("jobs/", "jobs.Process", lambda ids: {"process": ids[0]}),
        ("jobs/bulk-start/", "jobs.Process", lambda ids: {"process": ids[0]}),
        ("jobs/bulk-stop/", "jobs.Job", lambda ids: {"jobs": ids}),
        ("alerts/bulk-acknowledge/", "tenants.Alert", lambda ids: {"alerts": ids[:1]}),
        ("triggers/bulk/", "triggers.Trigger", lambda ids: {"triggers": ids, "action": "disable"}),
        ("time-triggers/{}/disable/", "triggers.TimeTrigger", lambda ids: {}),
        ("queues/{}/items/bulk/", "queues.Queue", lambda ids: {"items": [{"content": {}}]}),
        ("queues/{}/claim/", "queues.Queue", lambda ids: {}),
    ],
)
def test_the_same_request_works_in_the_operators_own_folder(scene, url, model, body):
    answers = {}
    for place in (HOME, ASIDE):
        ids = scene.rows[place][apps.get_model(model)]
        with trial(after_writing=keep_tenants_apart) as changed:
            response = scene.two_roles.api.post(f"/api/v1/{url.format(ids[0])}", body(ids))
        answers[place] = (response.status_code < 300 or response.status_code, bool(changed))

    assert answers == {HOME: (True, True), ASIDE: (403, False)}


def test_the_apis_base_class_checks_the_object_for_an_action_that_forgets_to(scene):
    class Careless(ScopedViewSet):
        queryset = Job.objects.all()

        def touch(self, request, pk):
            return Response(self.get_object().pk)

    def status(place):
        request = APIRequestFactory().post("/")
        force_authenticate(request, actor.user, actor)
        return Careless.as_view({"post": "touch"})(request, pk=scene.rows[place][Job][0]).status_code

    user = RoleAssignment.objects.get(role="auditor", folder=scene.rows[ASIDE][Folder][0]).user
    actor = Actor.for_user(user, Tenant.objects.get(name=DEFAULT_TENANT), "api")

    assert [status(place) for place in (HOME, ASIDE, ABROAD)] == [200, 403, 404]


@pytest.mark.slow
@pytest.mark.parametrize("route", all_routes(), ids=str)
def test_a_route_keeps_to_the_visitors_tenant_folder_and_role(scene, route):
    for place, url, visitors in visits(scene, route):
        values = valid_values(scene, route, url) if route.unsafe_methods else {}
        for each in visitors:
            out_of_reach = place in each.barred_from and (place != ASIDE or has_folder(route.model))
            read(each, route, url, out_of_reach)
            if each.read_only or out_of_reach:
                fail_to_write(each, route, url, values, out_of_reach)
        if scene.administrator in visitors and place != ABROAD:
            fail_to_refer(scene, route, url, values)


@pytest.mark.slow
def test_the_walk_finds_the_rows_that_it_asks_for(scene):
    """A wrong id would give every visitor the same harmless 404."""
    missed = set()
    for route in all_routes():
        if route.takes_id:
            url = route.url(scene.rows[HOME][route.model][0])
            if scene.administrator.send(route, "get", url)[0].status_code == 404:
                missed.add(str(route))
    assert missed == NEED_MORE_THAN_AN_ID


@pytest.mark.slow
@pytest.mark.parametrize("scope", OPENED_BY)
def test_a_superusers_token_with_one_scope_opens_only_the_routes_of_that_scope(scene, scope):
    ids = {"queue": scene.rows[HOME][Queue][0], "trigger": scene.rows[HOME][TimeTrigger][0]}
    home = scene.home
    token = tokens.create_token(home.actor, home.admin, "narrow", scopes=[scope.format(**ids)])[1]
    barred_from = {ABROAD} if scope == "read" else {ABROAD, ASIDE}

    opened, closed = walk_with(scene, token, barred_from, read_only=scope == "read")

    if scope == "read":
        assert {each for each in closed if each.startswith("get ")} == {"get /orchestrator_/t/FOLDER/SLUG"}
        opened = {each for each in opened if not each.startswith("get ")}
    assert opened == OPENED_BY[scope]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("OR.Queues.Read", r"get /odata/Queue"),
        ("OR.Jobs.Write", r"(post|put|delete) /odata/(Jobs|ProcessSchedules)|.*/t/FOLDER|post .*/t/calls"),
        ("OR.Default", r"\w+ /(odata|orchestrator_)/"),
    ],
)
def test_a_clients_token_opens_only_the_uipath_routes_of_its_scope(scene, scope, expected):
    client = managing.create(scene.home.actor, scene.home.admin, "script", [scope])[0]
    # Every client finds folders, reads the description, and is told of a route that is not served.
    expected += r"|\w+ (/odata(/\$metadata)?|(/\.)?/odata/\.|/api/FoldersNavigation/.*|/./\./orchestrator_/)$"

    opened, closed = walk_with(scene, access_tokens.issue(client, [scope]), {ABROAD}, "Read" in scope)

    assert opened == {each for each in opened | closed if re.match(expected, each)}


def walk_with(scene, token, barred_from, read_only):
    """The requests that a token's scopes let through, and those that they refuse, where a token counts."""
    visitor = Visitor("narrow token", Client(), api_with(token), barred_from)
    opened, closed, seen = set(), set(), set()
    for route in all_routes():
        # Pages take no token, and OData's routes come a second time under an organisation's name.
        if route.in_admin or route.view in seen:
            continue
        seen.add(route.view)
        url = route.url(scene.rows[HOME][route.model][0]) if route.takes_id else route.url()
        served = getattr(route.view, "actions", None) or ["get"]
        for method in ["get"] * ("get" in served) + route.unsafe_methods:
            response, text, changed = visitor.send(route, method, url)
            refused = response.status_code == 403 and "scopes do not allow" in text
            assert changed == [] or not (refused or read_only), f"{method} {url} changes something"
            if refused:
                closed.add(f"{method} {route}")
            elif response.status_code != status_for_a_stranger(scene, route, method, url):
                opened.add(f"{method} {route}")
    return opened, closed


def status_for_a_stranger(scene, route, method, url):
    """Every walk compares with it, so it is asked for once."""
    if (method, url) not in scene.strangers_statuses:
        scene.strangers_statuses[method, url] = scene.stranger.send(route, method, url)[0].status_code
    return scene.strangers_statuses[method, url]


def visits(scene, route):
    """Everyone asks for a row at home; other rows are asked for by those who might get too much of them."""
    if not route.takes_id:
        return [(None, route.url(), scene.visitors)]
    administrator, _operator, auditor, in_one_folder, *_others = scene.visitors
    home, aside, abroad = (scene.rows[place][route.model] for place in (HOME, ASIDE, ABROAD))
    return [
        (HOME, route.url(home[0]), scene.visitors),
        *[(HOME, route.url(pk), [auditor]) for pk in home[1:][-1:]],
        (ASIDE, route.url(aside[0]), [in_one_folder]),
        (ABROAD, route.url(abroad[0]), [administrator]),
    ]


def has_folder(model):
    return getattr(model, "folder_path", None) and model._meta.model_name != "auditentry"


def read(visitor, route, url, out_of_reach):
    response, _text, changed = visitor.send(route, "get", url)
    assert changed == [], f"{visitor.name}: GET {url} changes something"
    assert not (out_of_reach and response.status_code == 200), f"{visitor.name} opens {url}"


def fail_to_write(visitor, route, url, values, out_of_reach):
    for method in route.unsafe_methods:
        response, _text, changed = visitor.send(route, method, url, values)
        # A refusal of the body would hide that rights were not checked.
        for_all_readers = getattr(getattr(route.view, "cls", None), "right", None) is Right.READ
        asks_for_a_token = url.endswith("/connect/token")  # Its body is what proves the caller.
        if visitor.read_only and not (route.in_admin or for_all_readers or asks_for_a_token):
            assert response.status_code != 400, f"{visitor.name}: {method} {url} reads the body"
        own_token = url in OWN_TOKENS and visitor.name == "auditor" and not out_of_reach
        own_session = url == "/admin/logout/"  # Its end is audited.
        assert changed == [] or own_token or own_session, f"{visitor.name}: {method} {url} changes something"


def fail_to_refer(scene, route, url, values):
    """Name another tenant's rows in the address and in the body. `send` checks what comes of it."""
    foreign = foreign_ids(scene)
    scene.administrator.send(route, "get", url, foreign)
    for method in set(route.unsafe_methods) - {"delete"}:
        for name in foreign.keys() & values.keys():
            given = [foreign[name]] if isinstance(values[name], list) else foreign[name]
            scene.administrator.send(route, method, url, values | {name: given})
        scene.administrator.send(route, method, url, foreign | values)


def valid_values(scene, route, url, place=HOME):
    """A body that the route should accept from someone who has the right."""
    existing = (scene.rows[place][route.model] or [0])[-1]
    if route.in_admin:
        page = scene.administrator.send(route, "get", url.replace("/add/", f"/{existing}/change/"))[1]
        chosen = {"action": "delete_selected", "_selected_action": existing} if route.is_list else {}
        values = FormValues(page).values | chosen | {"post": "yes"}
    else:
        response = scene.administrator.send(route, "get", f"{url}{existing}/" if route.is_list else url)[0]
        shown = response.status_code == 200 and response["Content-Type"].startswith("application/json")
        values = response.json() if shown and isinstance(response.json(), dict) else {}
    return values | {name: "Renamed" for name in ("name", "Name", "username") if name in values}


@cache
def relations():
    return [
        (model, field)
        for model in apps.get_models()
        if issubclass(model, Scoped) and not model._meta.proxy
        for field in model._meta.get_fields()
        if field.concrete and field.is_relation
    ]


def foreign_ids(scene):
    abroad = scene.rows[ABROAD]
    by_model = {
        model._meta.model_name: ids[0] for model, ids in abroad.items() if ids and issubclass(model, Scoped)
    }
    by_field = {f.name: abroad[f.related_model][0] for _, f in relations() if abroad[f.related_model]}
    return by_model | by_field


def _join_table(field):
    return field.m2m_db_table() if field.many_to_many else None


def keep_tenants_apart(tables):
    links = [
        f"{model.__name__}.{field.name}"
        for model, field in relations()
        if issubclass(field.related_model, Scoped) and tables & {model._meta.db_table, _join_table(field)}
        for theirs in [f"{field.name}__{field.related_model.tenant_path}"]
        if model.objects.annotate(theirs=F(theirs))
        .filter(theirs__gt=0)
        .exclude(theirs=F(model.tenant_path))
        .exists()
    ]
    assert links == [], "these now point into another tenant"


def test_the_walk_would_notice_a_name_a_value_and_a_change(scene):
    process = scene.rows[HOME][apps.get_model("jobs.Process")][0]
    for address in ("/admin/jobs/process/OBJECT_ID/change/", "/api/v1/processes/PK/"):
        [route] = [route for route in all_routes() if str(route) == address]
        url = route.url(process)
        text = scene.administrator.send(route, "get", url)[1]
        changed = scene.administrator.send(
            route, route.unsafe_methods[0], url, valid_values(scene, route, url)
        )[2]
        assert HOME in text
        assert DATA in text
        assert "jobs_process" in changed
