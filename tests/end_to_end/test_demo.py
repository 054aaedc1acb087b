"""`orchestrator up --demo`, installed in each way that the documentation gives, and its tutorials."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.end_to_end import tutorials
from tests.end_to_end.tutorials import successful
from tests.support import manual
from tests.support.browser import admin_page
from tests.support.programs import ROOT, need, wait_for
from tests.support.server import BIN, environment

pytestmark = pytest.mark.slow


def assert_the_books_are_closed(server):
    def closing():
        jobs = successful(server, "month-end-close")
        return [job for job in jobs if job["trigger_name"] == "Closing report"]

    wait_for(closing, 120)
    log = server.api.http.get(f"jobs/{closing()[0]['id']}/log/").text
    assert "The books are closed, with a difference of 0." in log
    attempts = {job["trigger_name"]: job["attempt"] for job in successful(server, "month-end-close")}
    at_once = ("Extract ledger", "Check ledger", "Bank file", "Reconcile", "Closing report")
    assert attempts == dict.fromkeys(at_once, 1) | {"Ask the bank": 2}


def resident_bytes(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:  # a job that has just ended
        return 0


def committed_copy(folder):
    """A new repository of the files as they are now, whether or not they are committed."""
    copy = shutil.copytree(ROOT, folder / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        subprocess.run([*git, *step], cwd=copy, check=True, capture_output=True)
    return copy


def installed_by(words, folder, port):
    """Runs the deploying page's block with these words. The checkout is gone before the demo starts."""
    [script] = [block for block in manual.blocks("docs/deploying.md", "sh") if words in block]
    checkout = committed_copy(folder)
    env = environment(
        PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}",
        UV_TOOL_DIR=folder / "tools",
        UV_TOOL_BIN_DIR=folder / "bin",
        UV_PYTHON=sys.executable,
        UV_CONSTRAINT=ROOT / "requirements.lock",
    )
    manual.run(script.replace("https://git.example.com/orchestrator.git", checkout.as_uri()), checkout, env)
    shutil.rmtree(checkout)
    return [folder / "bin" / "orchestrator", "up", "--demo", "--port", port]


def from_a_wheel(folder, port):
    return installed_by("uv build --wheel", folder, port)


def from_a_git_url(folder, port):
    return installed_by("install git+", folder, port)


def make_run_in_a_fresh_clone(folder, port):
    subprocess.run([need("git"), "clone", "--quiet", committed_copy(folder), folder / "clone"], check=True)
    make, *target = shlex.split(manual.blocks("README.md", "sh")[0].splitlines()[0], comments=True)
    return [need(make), "-C", folder / "clone", *target, f"PYTHON={sys.executable}", f"ARGS=--port {port}"]


@pytest.mark.only_on("sqlite")  # installing is the same for every database
@pytest.mark.parametrize("command", [from_a_wheel, from_a_git_url, make_run_in_a_fresh_clone])
def test_the_demo_runs_its_triggers_and_ctrl_c_leaves_no_process(
    command, new_server, chromium, tmp_path, monkeypatch
):
    server = new_server(first_start=True)
    server.command = command(tmp_path, str(server.port))
    monkeypatch.chdir(tmp_path)
    server.start()
    wait_for(lambda: any(job["scheduled_for"] for job in successful(server, "invoice-producer")), 120)
    wait_for(lambda: successful(server, "invoice-consumer"), 120)
    assert list((server.home / "invoices" / "booked").iterdir())

    page = admin_page(chromium, server)
    page.goto(f"{server.url}/admin/jobs/job/")
    for trigger in ("Collect invoices", "Book invoices"):
        page.get_by_role("row").filter(has_text=trigger).filter(has_text="Successful").first.wait_for()
    sheets = page.eval_on_selector_all("link[rel=stylesheet]", "links => links.map(link => link.href)")
    assert {httpx.get(sheet, trust_env=False).status_code for sheet in sheets} == {200}

    # The month-end close takes half a minute, in which a tutorial fits.
    if command is make_run_in_a_fresh_clone:
        tutorials.first_chain(server, page, tmp_path / "clone")
    elif command is from_a_wheel:
        tutorials.first_job(server, tmp_path)

    assert_the_books_are_closed(server)
    [report] = server.api.list("after-triggers/", name="Closing report")
    page.goto(f"{server.url}/admin/triggers/trigger/{report['id']}/chain/")
    page.wait_for_selector(".drawn svg")  # the layout library was installed too

    family = server.family()
    assert len(family) >= 3
    assert max(map(resident_bytes, family)) < 200_000_000
    os.killpg(server.process.pid, signal.SIGINT)  # as a terminal does
    assert psutil.wait_procs(family, timeout=60)[1] == []
    assert "Stopped.\n" in server.output
    assert "Traceback" not in server.output


def test_a_second_start_of_the_demo_adds_nothing_and_its_robots_connect_again(new_server):
    server = new_server("--demo").start()
    wait_for(lambda: successful(server, "invoice-consumer"), 120)
    assert_the_books_are_closed(server)
    family = server.family()
    assert server.stop() == 0
    assert psutil.wait_procs(family, timeout=10)[1] == []
    server.start()
    wait_for(lambda: [robot["state"] for robot in server.api.list("robots/")] == ["connected"] * 2)
    assert len(server.api.list("time-triggers/")) == 2
    assert len(server.api.list("after-triggers/")) == 4
