"""UiPath's client credentials: making a client, getting its token, and what that token opens."""

import json
import logging
import os
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from urllib.parse import urlencode

import pytest
from axes.models import AccessAttempt
from django.test import Client as Http
from playwright.sync_api import expect

from tenants.access import users
from tenants.clients.models import Client
from tenants.models import AuditEntry, Folder
from tests.support.browser import assert_usable, signed_in
from tests.support.world import api_with
from triggers.http.models import ApiTrigger

CLIENTS, PAGES, TOKEN = "/api/v1/clients/", "/admin/tenants/client/", "/identity_/connect/token"
FORM = "application/x-www-form-urlencoded"
ITEM = {"itemData": {"Name": "Invoices", "SpecificContent": {}}}


@pytest.fixture
def make(api):
    def client(*scopes, **more):
        made = api.post(
            CLIENTS, {"name": "Script", "scopes": scopes or ["OR.Queues", "OR.Jobs.Read"], **more}
        )
        assert made.status_code == 201, made.content
        return made.json()

    return client


def form_of(client, **more):
    own = {name: client[name] for name in ("client_id", "client_secret")}
    return {"grant_type": "client_credentials", **own, **more}


def ask(client, url=TOKEN, address="127.0.0.1", headers=None, **more):
    body = urlencode({name: value for name, value in form_of(client, **more).items() if value is not None})
    return Http(enforce_csrf_checks=True).post(url, body, FORM, headers=headers, REMOTE_ADDR=address)


def script_of(client, **more):
    return api_with(ask(client, **more).json()["access_token"])


def error(response):
    assert response.json()["error_description"]
    assert response["Cache-Control"] == "no-store"
    return response.status_code, response.json()["error"]


def basic(text):
    return {"Authorization": f"Basic {b64encode(text.encode()).decode()}"}


def test_a_script_gets_a_token_at_every_address_and_it_lasts_an_hour(clock, make):
    client = make()
    for prefix in ("", "/org", "/org/tenant", "/org/tenant/orchestrator_"):
        for path in ("/identity_/connect/token", "/identity/connect/token", "/identity/connect/token/"):
            answer = ask(client, prefix + path, scope="OR.Queues")
            assert answer.status_code == 200, prefix + path
    token = answer.json()
    script = api_with(token.pop("access_token"))

    assert token == {"expires_in": 3600, "token_type": "Bearer", "scope": "OR.Queues"}
    assert answer["Cache-Control"] == "no-store"
    clock.advance(minutes=59)
    assert script.get("/org/tenant/orchestrator_/odata/QueueItems").status_code == 200
    assert Client.objects.get().last_used_at == clock.now
    clock.advance(minutes=1)
    assert script.get("/odata/QueueItems").status_code == 401
    assert "expired" in script.get("/odata/QueueItems").json()["message"]


def test_the_secret_may_come_as_basic_as_json_or_as_curl_sends_it(make):
    client = make()
    pair = basic(f"{client['client_id']}:{client['client_secret']}")
    unescaped = urlencode(form_of(client)) + "&scope=OR.Queues  OR.Jobs.Read&acr_values=tenantName:Default"

    answers = [
        ask(client, headers=pair, client_id=None, client_secret=None),
        ask(client, headers=pair, client_secret=None),
        ask(client, client_id=client["client_id"].upper()),
        Http().post(TOKEN, form_of(client), "application/json"),
        Http().post(TOKEN, form_of(client)),
        Http().post(TOKEN, unescaped, FORM),
    ]

    assert [answer.json().get("scope") for answer in answers] == ["OR.Queues OR.Jobs.Read"] * 6


def test_bad_requests_get_oauths_errors(make):
    client, http = make(), Http()
    none = {"client_id": None, "client_secret": None}

    for answer in [
        ask(client, client_secret="wrong\0"),
        ask(client, client_id="nobody\0"),
        ask(client, client_secret=make()["client_secret"]),
        ask(client, **none),
        ask(client, headers={"Authorization": "Basic é"}, **none),
        ask(client, headers=basic("no colon"), **none),
        http.post(TOKEN, json.dumps(form_of(client, client_secret="\ud800")), "application/json"),
    ]:
        assert error(answer) == (401, "invalid_client")
        assert answer["WWW-Authenticate"].startswith("Basic")
    for answer in [
        ask(client, grant_type=None),
        ask(client, f"{TOKEN}?client_secret=x"),
        ask(client, headers=basic("another:client")),
        http.post(TOKEN, urlencode(form_of(client)) + "&scope=OR.Queues&scope=OR.Jobs", FORM),
        *(http.post(TOKEN, body, "application/json") for body in ("{", "[]", '{"scope": ["OR.Jobs"]}')),
    ]:
        assert error(answer) == (400, "invalid_request")
    assert error(ask(client, grant_type="password")) == (400, "unsupported_grant_type")
    assert error(ask(client, scope="x" * 20_000)) == (413, "invalid_request")
    assert error(http.post(TOKEN, "x", "text/plain")) == (415, "invalid_request")
    assert error(http.get(TOKEN)) == (405, "invalid_request")


def test_a_token_gets_the_scopes_that_it_asks_for_within_its_clients(make):
    client = make()
    granted = {
        "OR.Queues.Read": "OR.Queues.Read",
        "OR.Jobs.View": "OR.Jobs.Read",
        "OR.Default": "OR.Queues OR.Jobs.Read",
        " ": "OR.Queues OR.Jobs.Read",
        "OR.Assets OR.Queues offline_access": "OR.Queues",
    }

    assert {scope: ask(client, scope=scope).json()["scope"] for scope in granted} == granted
    for scope in ("OR.Jobs", "OR.Jobs.Write", "OR.Queues OR.Machines", "OR.Queue", "OR.Assets", "read", "OR"):
        assert error(ask(client, scope=scope)) == (400, "invalid_scope"), scope
    assert ask(make("OR.Default"), scope="OR.Jobs").json()["scope"] == "OR.Jobs"


def test_scopes_narrow_and_a_refusal_names_the_one_that_is_needed(world, make):
    world.queue(name="Invoices")
    world.create(ApiTrigger, name="hook", process=world.process())
    client, add = make("OR.Default"), "/odata/Queues/UiPathODataSvc.AddQueueItem"

    def statuses(scope):
        script = script_of(client, scope=scope)
        answers = [script.get("/odata/QueueItems"), script.post(add, ITEM), script.get("/odata/Jobs")]
        return [each.status_code for each in (*answers, script.get("/o/t/orchestrator_/t/Shared/hook"))]

    assert statuses("OR.Queues") == [200, 201, 403, 403]
    assert statuses("OR.Queues.Read OR.Jobs.Read") == [200, 403, 200, 403]
    assert statuses("OR.Queues.Write OR.Jobs.Write") == [403, 201, 403, 202]
    assert "It needs OR.Queues.Write." in script_of(client, scope="OR.Jobs").post(add, ITEM).json()["message"]
    assert "only the UiPath routes" in script_of(client).get("/api/v1/jobs/").json()["detail"]


def test_a_client_has_no_more_than_its_users_roles(world, make):
    world.queue(name="Invoices")
    auditor = script_of(make("OR.Default", user=world.user("auditor").pk))
    elsewhere = script_of(make("OR.Default", user=world.user("operator", world.create(Folder)).pk))

    assert auditor.post("/odata/Queues/UiPathODataSvc.AddQueueItem", ITEM).status_code == 403
    assert elsewhere.get("/odata/QueueDefinitions").json()["errorCode"] == 1100


def test_an_access_token_cannot_be_edited_or_moved_to_another_client(make):
    narrow, wide = make("OR.Jobs.Read"), make("OR.Default")
    own, other = (ask(each).json()["access_token"] for each in (narrow, wide))
    edited = [
        own.replace(f"orca_{narrow['id']}_", f"orca_{wide['id']}_"),
        f"orca_{narrow['id']}_{other.split('_', 2)[2].split('.')[0]}.{own.split('.')[1]}",
        own[:-1],
        "orca_",
        narrow["client_secret"],
    ]

    assert {api_with(token).get("/odata/Jobs").status_code for token in edited} == {401}


def test_five_wrong_guesses_lock_that_client_out_at_that_address_for_15_minutes(clock, make, caplog):
    client, other = make(), make()

    def guess(times):
        return {ask(client, client_secret="a near miss").status_code for _ in range(times)}

    assert (guess(4), ask(client).status_code, guess(5)) == ({401}, 200, {401})
    assert (error(ask(client)), ask(client)["Retry-After"]) == ((429, "invalid_client"), "900")
    assert ask(other).status_code == ask(client, address="127.0.0.2").status_code == 200
    assert "near" not in str(list(AccessAttempt.objects.values())) + caplog.text
    locked = AuditEntry.objects.get(object_type="client", action="locked_out")
    assert (locked.object_id, locked.after) == (client["id"], {"address": "127.0.0.1"})
    clock.advance(minutes=15, seconds=1)
    assert ask(client).status_code == 200


def test_a_new_secret_ends_a_lockout(api, make):
    client = make()
    for _ in range(5):
        ask(client, client_secret="the old one")

    assert ask(api.post(f"/api/v1/clients/{client['id']}/secret/").json()).status_code == 200


def test_no_secret_or_token_reaches_the_most_detailed_log(make, caplog):
    client = make()
    with caplog.at_level(logging.DEBUG):
        token = ask(client).json()["access_token"]

    assert token not in caplog.text and client["client_secret"] not in caplog.text


def test_a_secret_is_shown_once_and_replacing_or_revoking_ends_its_tokens(api, make):
    client = make()
    url, script = f"{CLIENTS}{client['id']}/", script_of(client)
    assert "client_secret" not in api.get(url).json()

    renewed = api.post(f"{url}secret/").json()
    assert (script.get("/odata/Jobs").status_code, ask(client).status_code) == (401, 401)
    script = script_of(renewed)
    assert script.get("/odata/Jobs").status_code == 200

    api.post(f"{url}revoke/")
    assert (script.get("/odata/Jobs").status_code, ask(renewed).status_code) == (401, 401)
    assert api.post(f"{url}secret/").status_code == 409
    entries = AuditEntry.objects.filter(object_type="client").order_by("pk")
    assert [entry.action for entry in entries] == ["create", "replace_secret", "revoke"]
    assert "orcs_" not in str(list(entries.values()))


def test_deactivating_its_user_ends_a_client_for_good(world, api, make):
    user = world.user("operator")
    client = make(user=user.pk)
    script = script_of(client)

    users.update_user(world.actor, user, is_active=False)
    assert "user" in api.post(CLIENTS, {"name": "Late", "scopes": ["OR.Jobs"], "user": user.pk}).json()
    users.update_user(world.actor, user, is_active=True)

    assert (script.get("/odata/Jobs").status_code, ask(client).status_code) == (401, 401)


def test_nobody_gets_the_secret_of_a_user_whom_they_do_not_manage(world, make):
    client = make()  # a superuser's
    url = f"{CLIENTS}{client['id']}/"
    boss, auditor, operator = (
        world.api(world.user(role)) for role in ("administrator", "auditor", "operator")
    )

    assert [each.post(f"{url}secret/").status_code for each in (boss, auditor, operator)] == [403, 403, 404]
    assert [each.post(f"{url}revoke/").status_code for each in (operator, auditor, boss)] == [404, 403, 200]
    others = {"name": "Mine", "scopes": ["OR.Jobs"], "user": world.user("operator").pk}
    assert [each.post(CLIENTS, others).status_code for each in (operator, auditor, boss)] == [400, 403, 201]


def test_a_client_needs_scopes_of_orchestrators(api):
    for scopes in ([], ["read"], ["OR.Buckets"], "OR.Jobs", None):
        assert "scopes" in api.post(CLIENTS, {"name": "Script", "scopes": scopes}).json()


def test_the_page_replaces_a_secret_and_revokes(world, make):
    client, pages = make(), signed_in(world.admin)

    secret = pages.post(f"{PAGES}{client['id']}/secret/").context["secret"]
    assert ask(client, client_secret=secret).status_code == 200
    assert client["client_id"] in pages.get(PAGES).text and secret not in pages.get(PAGES).text
    pages.post(f"{PAGES}{client['id']}/revoke/")
    assert ask(client, client_secret=secret).status_code == 401


@pytest.mark.slow
def test_a_client_made_in_the_browser_serves_uipaths_sdk(world, browse, site_url, tmp_path):
    queue = world.queue(name="Invoices")
    page = browse(world.admin, f"{PAGES}add/")
    page.set_viewport_size({"width": 390, "height": 800})
    page.fill("[name=name]", "Script")
    page.get_by_label("Queues and items (read and write)").check()
    assert_usable(page)
    page.get_by_role("button", name="Create client").click()
    expect(page.locator("#address")).to_have_text(site_url + TOKEN)
    assert_usable(page)

    # The SDK must talk to our server and to nobody else.
    quiet = dict.fromkeys(("UIPATH_TELEMETRY_ENABLED", "UIPATH_TRACING_ENABLED"), "false")
    script = [sys.executable, Path(__file__).with_name("sdk_script.py"), site_url]
    ran = subprocess.run(
        [*script, page.inner_text("#client-id"), page.inner_text("#secret")],
        env=os.environ | quiet | {"UIPATH_FOLDER_PATH": "Shared"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert ran.returncode == 0, ran.stderr
    seen = {"expires_in": 3600, "folder": str(world.folder.key), "items": [{"n": 1}], "jobs": 403}
    assert json.loads(ran.stdout) == seen
    assert queue.items.count() == 1
