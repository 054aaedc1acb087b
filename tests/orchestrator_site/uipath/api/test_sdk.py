"""UiPath's own Python SDK, in a job on a real robot, with only the variables that the robot gives it."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.programs import wait_for

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).with_name("sdk_script.py")
# The SDK must talk to our server and to nobody else.
QUIET = ["env", "UIPATH_TELEMETRY_ENABLED=false", "UIPATH_TRACING_ENABLED=false"]
URL = "https://erp.example/löhne"
DOUBLE = "from orchestrator_robot import Job; job = Job(); job.output(n=2 * job.arguments['n'])"


def test_a_script_written_for_the_sdk_runs_as_a_job(server):
    api = server.api
    folder = api.post("folders/", name="Löhne")
    here = {"folder": folder["id"]}
    queue = api.post("queues/", name="Invoices", **here)
    api.post("secrets/", name="UNLISTED", value="not for it", **here)
    listed = {
        "variables": [api.post("variables/", name="ERP_URL", value=URL, **here)["id"]],
        "secrets": [api.post("secrets/", name="BANK", value="open sesame", **here)["id"]],
    }
    command = [*QUIET, sys.executable, str(SCRIPT)]
    script = api.post("processes/", name="Script", command=command, **listed, **here)
    api.post("processes/", name="Double", command=[sys.executable, "-c", DOUBLE], **here)
    nowhere = api.post("environments/", name="Empty")["id"]
    api.post("processes/", name="Unreachable", command=["true"], environment=nowhere, **here)
    server.robot(), server.robot()

    trigger = api.post("time-triggers/", name="Now", process=script["id"], cron="0 0 0 1 1 ? 2099", **here)
    api.post(f"time-triggers/{trigger['id']}/start/")
    [job] = wait_for(lambda: [j for j in api.list("jobs/", trigger=trigger["id"]) if j["ended_at"]], 300)

    log = api.http.get(f"jobs/{job['id']}/log/").text
    assert job["state"] == "successful", log
    assert json.loads(log.partition("SEEN")[2]) == {
        "folder": folder["key"],
        "bulk": True,
        "items": [[1, "New", None], [2, "Successful", "halfway"], [3, "New", None], [4, "Failed", None]],
        "child": ["Successful", {"n": 42}],
        "jobs": [[True, "Pending"], [False, "Stopped"]],
        "exists": [True, False],
        "url": [URL, URL],
        "passwords": [["********", "emases nepo"]] * 2,
        "assets": [["BANK", None], ["ERP_URL", URL]],
        "unlisted": 404,
    }
    [paid] = api.list(f"queues/{queue['id']}/items/", status="successful")
    assert (paid["job"], paid["output"]) == (job["id"], {"paid": True})
