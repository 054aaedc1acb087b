import pytest

from jobs import actions, logs
from jobs.models import Secret, Variable
from tenants.access import tokens
from tenants.clients import access_tokens, managing
from tenants.models import Folder
from tests.support.world import api_with

ODATA = "/odata/Assets/UiPath.Server.Configuration.OData."


def ask(client, name):
    return client.post(f"{ODATA}GetRobotAssetByNameForRobotKey", {"assetName": name, "robotKey": "any"})


@pytest.fixture
def job(world):
    listed = {
        "variables": [world.create(Variable, name="URL", value="https://erp")],
        "secrets": [world.create(Secret, name="BANK", value="open sesame")],
    }
    world.process(
        variables=[world.create(Variable, name="OTHER", value="other")],
        secrets=[world.create(Secret, name="VAULT", value="locked")],
    )
    world.create(Variable, name="FAR", folder=world.create(Folder))
    actions.start_jobs(world.actor, world.process(**listed))
    return world.take(world.robot())


def test_a_job_gets_what_its_process_lists_while_it_runs(world, job, ok, refused):
    own = world.job_api(job)
    assert ok(ask(own, "url"))["StringValue"] == "https://erp"
    assert ok(ask(own, "BANK"))["CredentialPassword"] == "open sesame"
    for name in ("OTHER", "VAULT", "FAR", "NONE"):
        assert f"lists no variable or secret {name}" in refused(ask(own, name), 404, 1002)
    listed = own.get(f"{ODATA}GetFiltered?$orderby=Name")
    assert [each["Name"] for each in ok(listed)["value"]] == ["BANK", "URL"]
    assert "sesame" not in listed.text
    assert own.get("/api/v1/variables/").status_code == 401
    world.update(job.process, secrets=[world.create(Secret, name="LATER", value_comes_later=True)])
    refused(ask(own, "BANK"), 404, 1002)
    assert "no value yet" in refused(ask(own, "LATER"), 409)

    world.finish(job)

    refused(ask(own, "URL"), 401, 0)
    refused(own.get("/odata/Assets"), 401, 0)


def test_a_job_that_names_no_folder_is_in_its_own(world, ok, refused):
    folder = world.create(Folder, name="Finance")
    variable = world.create(Variable, name="URL", value="https://finance", folder=folder)
    actions.start_jobs(world.actor, world.process(folder=folder, variables=[variable]))
    own = world.job_api(world.take(world.robot()))

    assert ok(ask(own, "URL"))["Value"] == "https://finance"
    assert [each["Name"] for each in ok(own.get("/odata/Assets"))["value"]] == ["URL"]
    elsewhere = own.get("/odata/Assets", headers={"X-UIPATH-FolderPath": "Shared"})
    assert "no access to a folder Shared" in refused(elsewhere, 400, 1100)


def test_a_secret_that_changed_after_the_start_is_masked_once_it_is_fetched(world, job, ok):
    world.update(Secret.objects.get(name="BANK"), value="new password")
    assert ok(ask(world.job_api(job), "BANK"))["SecretValue"] == "new password"

    logs.append(job, 0, "It is new pa")
    logs.append(job, 12, "ssword.")

    assert logs.read(job)[0] == "It is ********."


def test_a_user_gets_a_folders_variables_and_never_a_secret(world, other_world, api, job, ok, refused):
    def names(query, client=api):
        return [each["Name"] for each in ok(client.get(f"/odata/Assets?{query}"))["value"]]

    def client_with(scope):
        client = managing.create(world.actor, world.admin, scope, [scope])[0]
        return api_with(access_tokens.issue(client, [scope]))

    reader = api_with(tokens.create_token(world.actor, world.admin, "reader", scopes=["read"])[1])
    for client in (api, reader, client_with("OR.Assets.Read")):
        assert ok(ask(client, "OTHER"))["Value"] == "other"
        assert "Only a running job" in refused(ask(client, "BANK"), 403, 0)
    assert "OR.Assets.Read" in refused(ask(client_with("OR.Queues"), "URL"), 403, 0)
    everything = api.get("/odata/Assets")
    assert len({each["Id"] for each in ok(everything)["value"]}) == ok(everything)["@odata.count"] == 4
    assert "sesame" not in everything.text
    assert names("$orderby=Name desc&$skip=1&$top=2") == ["URL", "OTHER"]
    assert names("$filter=ValueType eq 'Credential'&$orderby=ValueType,Id desc") == ["VAULT", "BANK"]
    assert names("$filter=Name eq 'url'") == ["URL"]
    assert names("", other_world.api()) == []
    world.create(Variable, name="Url")
    assert "Spell the name" in refused(ask(api, "url"), 409)
