"""Packages, from `publish` to a real robot."""

import subprocess

import pytest

from tests.support.browser import admin_page
from tests.support.installing import install_wheel_of
from tests.support.packages import write_package, write_wheel
from tests.support.programs import ROOT, wait_for

BUILDING = "Building the environment"
LOCAL_WHEELS = '[tool.uv]\nno-index = true\nfind-links = ["wheels"]'
# The pause puts a heartbeat between the two halves of the secret.
SCRIPT = """
import os, pathlib, time, shouting
from orchestrator_robot import Job
password = os.environ["ERP_PASSWORD"]
print("password:", password[:6], end="")
time.sleep(1.5)
print(password[6:])
Job().output(word=shouting.shout("hi"), length=len(password), fresh=not os.path.exists("scratch"))
pathlib.Path("scratch").touch()
"""


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # installing is the same for every database
def test_a_robot_from_the_agents_wheel_alone_runs_a_package_and_builds_it_once(fleet, tmp_path):
    programs = install_wheel_of(ROOT / "orchestrator_robot", tmp_path)
    assert subprocess.run([programs / "python", "-I", "-c", "import django"], capture_output=True).returncode
    dependencies = 'dependencies = ["shouting", "orchestrator-robot"]'
    source = write_package(
        tmp_path / "p", SCRIPT, name="shouter", project=dependencies, settings=LOCAL_WHEELS
    )
    write_wheel(source / "wheels", "shouting", "shout = str.upper")
    process = fleet.published(source, "shouter", program=programs / "orchestrator-robot")
    secret = fleet.api.post("secrets/", name="ERP_PASSWORD", value="open-sesame-42")
    fleet.api.patch(f"processes/{process['id']}/", secrets=[secret["id"]])
    robot = fleet.robot()
    robot.kill()
    robot.command[0] = str(programs / "orchestrator-robot")
    robot.start()

    first, second = fleet.run(process), fleet.run(process)
    assert BUILDING in fleet.log(first)
    assert fleet.log(second) == "password: ********\n"
    assert (
        first["output_arguments"] == second["output_arguments"] == {"word": "HI", "length": 14, "fresh": True}
    )
    assert second["package_version"] == "1.0"


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # installing is the same for every database
def test_a_failed_install_names_its_cause_and_leaves_the_earlier_version_working(fleet, tmp_path):
    fleet.robot()
    process = fleet.published(write_package(tmp_path, name="fragile"), "fragile")
    assert fleet.run(process)["state"] == "successful"
    (tmp_path / "wheels").mkdir()
    broken = {"project": 'dependencies = ["absent"]', "settings": "[tool.uv]\nno-index = true"}
    fleet.published(write_package(tmp_path, name="fragile", version="2", **broken), "fragile")
    failed = fleet.run(process)
    assert "fragile 2 could not be installed" in failed["info"]
    assert "absent was not found" in fleet.log(failed)
    fleet.api.patch(f"processes/{process['id']}/", package=process["package"])
    assert fleet.log(fleet.run(process)) == "hello\n"


@pytest.mark.slow
def test_a_package_that_was_damaged_on_the_server_is_not_run_until_published_again(fleet, tmp_path):
    fleet.robot()
    process = fleet.published(write_package(tmp_path, name="damaged"), "damaged")
    checksum = fleet.api.get(f"packages/{process['package']}/")["sha256"]
    (fleet.server.home / "packages" / f"{checksum}.zip").write_bytes(b"other")
    assert "does not match its checksum" in fleet.run(process)["info"]
    assert fleet.run(fleet.published(tmp_path, "damaged"))["state"] == "successful"


def test_publish_names_a_fault_in_one_line(fleet, tmp_path):
    assert fleet.publish(tmp_path).stderr == f"{tmp_path} has no pyproject.toml, so it is not a package.\n"
    fleet.published(write_package(tmp_path, name="twice"), "twice")
    refused = fleet.publish(write_package(tmp_path, "print(2)", name="twice"))
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "already published with other content" in refused.stderr
    assert "no folder named 'Nowhere'" in fleet.publish(tmp_path, "--folder", "Nowhere").stderr


@pytest.mark.slow
def test_publish_goes_to_the_folder_named(fleet, tmp_path):
    folder = fleet.create("folders")
    done = fleet.publish(write_package(tmp_path, name="placed"), "--folder", folder["name"])
    assert done.stdout == "Published placed 1.0.\nA new process, placed, runs placed 1.0.\n"
    assert fleet.api.list("processes/", name="placed")[0]["folder"] == folder["id"]


def add_declared_trigger(fleet, chromium, process):
    page = admin_page(chromium, fleet.server)
    page.goto(f"{fleet.server.url}/admin/jobs/process/{process['id']}/change/")
    page.locator("#page-buttons").get_by_role("link", name="Package requirements").click()
    page.get_by_role("button", name="Add trigger").click()
    page.get_by_text("Added as").wait_for()
    page.close()


@pytest.mark.slow
def test_a_version_that_cannot_be_installed_costs_a_declared_trigger_no_item(fleet, chromium, tmp_path):
    fleet.robot()
    queue = fleet.queue({})
    script = "from orchestrator_robot import Job\nJob().item.succeed()"
    settings = f'trigger = {{queue = "{queue["name"]}"}}\n[tool.uv]\nno-index = true'
    write_package(tmp_path, script, name="handed", project='dependencies = ["absent"]', settings=settings)
    process = fleet.published(tmp_path, "handed")
    add_declared_trigger(fleet, chromium, process)
    wait_for(lambda: fleet.api.list("jobs/", process=process["id"], state="faulted"))
    fleet.published(write_package(tmp_path, script, name="handed", version="2", settings=settings), "handed")
    [trigger] = fleet.api.list("queue-triggers/", process=process["id"])
    fleet.api.post(f"queue-triggers/{trigger['id']}/start/")
    wait_for(lambda: [item["status"] for item in fleet.items(queue)] == ["successful"], 120)


def test_the_example_with_a_declared_trigger_logs_each_new_item(fleet, chromium):
    fleet.robot()
    queue = fleet.queue(name="Requests")
    process = fleet.published(ROOT / "examples" / "item-logger", "item-logger")
    add_declared_trigger(fleet, chromium, process)
    for reference in ("A-1", "A-2", "A-3"):
        fleet.api.post(f"queues/{queue['id']}/items/", content={"n": 1}, reference=reference)
    wait_for(lambda: len(fleet.items(queue, status="successful")) == 3, 120)
    logs = [fleet.log(fleet.ended({"id": item["job"]})) for item in fleet.items(queue)]
    assert [f"reference: A-{n}" in log for n, log in enumerate(logs, 1)] == [True] * 3
    assert [log.count("reference:") for log in logs] == [1] * 3
