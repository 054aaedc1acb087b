"""`orchestrator up --demo`, installed from a wheel outside the checkout."""

import os
import signal

import httpx
import psutil

from tests.support.fleet import ROOT, install, signed_in
from tests.support.programs import wait_for


def successful(server, process):
    return [job for job in server.api.list("jobs/", state="successful") if job["process_name"] == process]


def test_the_installed_demo_runs_both_triggers_and_ctrl_c_leaves_no_process(
    new_server, chromium, tmp_path, monkeypatch
):
    server = new_server("--demo")
    server.command[0] = str(install(ROOT, tmp_path) / "orchestrator")
    monkeypatch.chdir(tmp_path)
    server.start()
    wait_for(lambda: any(job["scheduled_for"] for job in successful(server, "invoice-producer")), 120)
    wait_for(lambda: successful(server, "invoice-consumer"), 120)
    assert list((server.home / "invoices" / "booked").iterdir())

    page = signed_in(chromium, server)
    page.goto(f"{server.url}/admin/jobs/job/")
    for trigger in ("Collect invoices", "Book invoices"):
        page.get_by_role("row").filter(has_text=trigger).filter(has_text="Successful").first.wait_for()
    sheets = page.eval_on_selector_all("link[rel=stylesheet]", "links => links.map(link => link.href)")
    assert {httpx.get(sheet, trust_env=False).status_code for sheet in sheets} == {200}

    family = server.family()
    assert len(family) >= 3
    os.killpg(server.process.pid, signal.SIGINT)  # as a terminal does
    assert server.process.wait(60) == 0
    assert psutil.wait_procs(family, timeout=10)[1] == []
    assert "Traceback" not in server.output


def test_a_second_start_of_the_demo_adds_nothing_and_its_robots_connect_again(new_server):
    server = new_server("--demo").start()
    wait_for(lambda: successful(server, "invoice-producer"), 120)
    family = server.family()
    assert server.stop() == 0
    assert psutil.wait_procs(family, timeout=10)[1] == []
    server.start()
    wait_for(lambda: [robot["state"] for robot in server.api.list("robots/")] == ["connected"] * 2)
    assert len(server.api.list("time-triggers/")) == 1
