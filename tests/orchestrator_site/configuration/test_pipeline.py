"""Runs the commands of docs/promotion.md against a real server, as a pipeline with only a token would."""

import os

import pytest

from tests.support import manual
from tests.support.packages import write_package
from tests.support.programs import free_port
from tests.support.server import BIN, environment

PAGE = "docs/promotion.md"

pytestmark = pytest.mark.slow


@pytest.fixture
def shell(tmp_path):
    manual.write_files(PAGE, tmp_path)

    def run(script, expected=0, **variables):
        path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        # Loading the settings would make this data folder, and fail on this database.
        local = {"ORCHESTRATOR_HOME": tmp_path / "home", "DATABASE_URL": "none"}
        env = environment(PATH=path, COMMIT="4f2a", **local, **variables)
        return manual.run(script, tmp_path, env, expected)

    return run


def test_the_worked_pipeline(server, shell, tmp_path):
    deploy, check, export, curl = manual.blocks(PAGE, "sh")
    api = server.api
    folder, user = api.post("folders/", name="Finance"), api.post("users/", username="pipeline")
    api.post("roles/", user=user["id"], role="administrator", folder=folder["id"])
    token = api.post("tokens/", user=user["id"], name="pipeline")["token"]
    reader = api.post("tokens/", user=user["id"], name="nightly", scopes=["read"])["token"]
    stage = {"ORCHESTRATOR_URL": server.url, "ORCHESTRATOR_TOKEN": token, "STAGE": "production"}
    write_package(tmp_path / "invoices", name="invoices", version="1.4.0")

    assert "3 created, 1 changed, 0 deleted." in shell(deploy, **stage)
    [process], [trigger], [queue] = (
        api.list(f"{each}/") for each in ("processes", "time-triggers", "queues")
    )
    assert (process["pinned"], trigger["enabled"], queue["max_retries"]) == (True, True, 3)
    assert api.list("variables/")[0]["value"] == "https://erp.example/api"
    assert {each["actor"] for each in api.list("audit/") if each["reason"] == "Commit 4f2a"} == {"pipeline"}

    api.patch(f"time-triggers/{trigger['id']}/", enabled=False)
    nightly = stage | {"ORCHESTRATOR_TOKEN": reader}
    assert "Left time trigger Finance/Nightly invoices disabled." in shell(check, **nightly)
    api.patch(f"queues/{queue['id']}/", max_retries=9, description="Löhne")
    drift = shell(check, 1, PYTHONIOENCODING="ascii", **nightly)
    assert "max_retries: 9 -> 3" in drift and "L\\xf6hne" in drift
    assert "token is wrong" in shell(check, 2, **stage | {"ORCHESTRATOR_TOKEN": "wrong"})

    assert "needed where it is applied: calendar BankHoliday." in shell(export, **nightly)
    exported = (tmp_path / "current.yaml").read_text()
    assert exported.startswith("folder: Finance\n") and "version: 1.4.0" in exported

    shell(curl, **stage | {"STAGE": "test"})
    exported = (tmp_path / "current.yaml").read_text()
    assert "https://erp-test.example/api" in exported and "version: latest" in exported
    assert not (tmp_path / "home").exists()


def test_a_check_that_cannot_be_made_is_not_drift(shell):
    nobody = f"orchestrator apply finance.yaml --url http://127.0.0.1:{free_port()}"

    assert "Cannot reach" in shell(f"{nobody} --check", 2, ORCHESTRATOR_TOKEN="token")
    assert "Set ORCHESTRATOR_TOKEN" in shell(nobody, 1)
    assert "DATABASE_URL" in shell("orchestrator apply finance.yaml --check", 2)
