import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from calendars.models import CalendarRequest
from jobs.models import Process
from queues.models import Queue
from tenants.access import tokens
from tenants.models import AuditEntry, Folder
from tests.orchestrator_site.configuration.test_promotion import TENANT
from tests.support.world import api_with
from triggers.models import Trigger

pytestmark = pytest.mark.usefixtures("clock")
ROUTES = "/api/v1/configuration"


def send(api, text, route="apply/", **fields):
    file = SimpleUploadedFile("finance.yaml", text if isinstance(text, bytes) else text.encode())
    return api.post(f"{ROUTES}/{route}", {"file": file, **fields}, format="multipart")


def outcome(response):
    return response.status_code, response.json().get("code")


@pytest.fixture
def finance(commands):
    follower = "{name: Next, folder: Finance, process: Pay, after: [Night, {folder: HR, name: Bonus}]}"
    commands.apply(f"{TENANT}after_triggers: [{follower}]")
    return Folder.objects.get(name="Finance")


@pytest.mark.slow
def test_a_folders_administrator_does_their_folder_and_no_more(world, commands, finance):
    user = world.user("administrator", finance)
    api = world.api(user)
    exported = api.get(f"{ROUTES}/export/?folder=Finance").text

    assert "# Not in the file: what shared_with of queue Finance/Bills names in folders that" in exported
    assert "Bonus" not in exported and "shared_with:" not in exported
    for file in (exported, commands.run("export", "--folder", "Finance")):
        assert send(api, file, prune=True).json() == {
            "saved": False,
            "changes": [],
            "report": ["No changes."],
        }

    changed = exported.replace("name: Bills", "name: Bills\n    max_retries: 2")
    assert not send(api, changed, dry_run=True).json()["saved"]
    answer = send(api, changed, prune=True).json()
    change = {"action": "update", "section": "queues", "label": "queue Finance/Bills"}
    assert (answer["saved"], answer["changes"]) == (True, [change | {"changed_fields": ["max_retries"]}])
    assert Queue.objects.get(max_retries=2).shared_with.get().name == "HR"
    entry = AuditEntry.objects.latest("pk")
    assert (entry.actor, entry.channel, entry.reason) == (user.username, "api", "Applied from finance.yaml.")

    before = commands.run("export")
    assert api.get(f"{ROUTES}/export/").status_code == send(api, TENANT).status_code == 403
    assert api.get(f"{ROUTES}/export/?folder=HR").json()["detail"] == "There is no folder “HR”."
    assert send(api, "folder: HR\nqueues: [X]").json()["detail"] == "There is no folder “HR”."
    shared = send(api, "folder: Finance\nqueues: [{name: X, shared_with: [HR]}]")
    assert "There is no folder HR." in shared.json()["detail"]
    in_use = send(api, "folder: Finance\nqueues: []", prune=True)
    assert "Bills is in use by something in another folder" in in_use.json()["detail"]
    assert commands.run("export") == before


@pytest.mark.slow
def test_roles_and_scopes(world, other_world, commands, finance):
    whole = commands.run("export")
    drifted = whole.replace("[pay]", "[pay, all]")
    operator, auditor = world.api(world.user("operator")), world.api(world.user("auditor"))
    reader, adder = (
        api_with(tokens.create_token(world.actor, world.admin, scope, scopes=[scope])[1])
        for scope in ("read", f"queue:{Queue.objects.first().pk}:add")
    )

    for api in (auditor, adder):
        assert api.get(f"{ROUTES}/export/?folder=Finance").status_code == 403
        assert send(api, whole, "check/").status_code == 403
    for api in (operator, reader):
        assert api.get(f"{ROUTES}/export/").text == whole
        assert send(api, whole, "check/").status_code == 200
        drift = send(api, drifted, "check/")
        assert outcome(drift) == (409, "drift")
        assert "    command: [pay] -> [pay, all]" in drift.json()["report"]
        assert outcome(refusal := send(api, drifted)) == (403, "permission_denied")
    assert "scopes" in refusal.json()["detail"]
    assert "process Finance/Pay: Your role does not allow this." in send(operator, drifted).json()["detail"]
    assert "Finance" not in other_world.api().get(f"{ROUTES}/export/").text
    assert commands.run("export") == whole
    assert send(operator, whole.replace("0 0 2", "0 0 3")).json()["saved"]


def test_a_change_that_needs_approval_fails_the_pipeline_and_becomes_the_callers_request(world, api):
    world.calendar(name="Bank", needs_approval=True, timezone=world.tenant.zone)
    file = api.get(f"{ROUTES}/export/").text.replace("queues: []", "queues: [Mail]")
    file = file.replace("days: {}", "days: {2030-01-02: Closed}", 1)

    assert outcome(send(api, file, "check/")) == (409, "drift")
    assert not CalendarRequest.objects.exists()
    assert outcome(send(api, file, reason="CR-7")) == (409, "needs_approval")
    request = CalendarRequest.objects.get()
    assert (request.requested_by, request.reason, Queue.objects.count()) == (world.admin.username, "CR-7", 0)


def test_unclear_or_oversized_requests_change_nothing(api):
    file = "processes: [{name: Pay, command: [pay]}]"

    for route, fields in [
        ("apply/?dry_run=true", {}),
        ("apply/", {"dry_run": ""}),
        ("apply/", {"dryrun": True}),
        ("apply/", {"folder": ""}),
        ("apply/", {"folder": ["Shared", "Other"]}),
        ("apply/", {"values": "A: 1"}),
    ]:
        assert outcome(send(api, file, route, **fields)) == (400, "invalid"), (route, fields)
    assert api.get(f"{ROUTES}/export/?folder=").status_code == 400
    assert "file" in api.post(f"{ROUTES}/apply/").json()
    for megabytes in (2, 5):
        assert outcome(send(api, file + " " * megabytes * 2**20)) == (413, "too_large")
    assert "Save it as UTF-8" in send(api, b"\x89PNG\0\0\1").json()["detail"]
    mistakes = send(api, "queues:\n" + "".join(f"- {{name: q{n}, colour: red}}\n" for n in range(8))).json()
    assert len(mistakes["report"]) == len(mistakes["detail"].splitlines()) == 8
    assert not (Process.objects.exists() or Trigger.objects.exists())
