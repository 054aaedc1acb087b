"""The two tutorials, followed step by step on a running demo."""

import os
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.support import manual
from tests.support.browser import PATIENCE, shown
from tests.support.programs import ROOT, wait_for
from tests.support.server import environment

FIRST_CHAIN, FIRST_JOB = "docs/first-chain.md", "docs/first-job.md"


class Reader:
    """Works a browser, and uses only the words that its page of the manual gives."""

    def __init__(self, page, tutorial):
        self.page, self.text = page, " ".join(manual.text_of(tutorial).split())

    def told(self, words):
        assert f"**{words}**" in self.text or f"`{words}`" in self.text, f"the tutorial lacks {words!r}"
        return words

    def field(self, label):
        field = self.page.get_by_label(label, exact=True)
        expect(field).to_be_visible(timeout=PATIENCE)
        return field

    def press(self, name, within=None):
        place, named = within or self.page, {"name": self.told(name), "exact": True}
        with self.page.expect_navigation():
            place.get_by_role("link", **named).or_(place.get_by_role("button", **named)).first.click()
        shown(self.page)

    def name_trigger(self, name):
        self.field("Name").fill(self.told(name))
        self.field("Process").select_option(label=self.told("payroll"))

    def step(self, name):
        return self.page.locator(".step", has=self.page.get_by_role("heading", name=name, exact=True))

    def see(self, words, within=None):
        expect(within or self.page.locator("body")).to_contain_text(words, timeout=PATIENCE)


def first_chain(server, page, checkout, photograph=lambda name: None):
    start, publish = manual.blocks(FIRST_CHAIN, "sh")
    assert start == "make run\n"
    manual.run(manual.aimed_at(server, publish), checkout, environment())
    reader = Reader(page, FIRST_CHAIN)

    page.goto("/admin/triggers/trigger/")
    reader.press("Add time trigger")
    reader.name_trigger("Hours")
    reader.field(reader.told("Monthly")).check()
    reader.field("Day of the month").select_option(label=reader.told("The 25th"))
    reader.field("Time of day").fill(reader.told("06:00"))
    reader.see(" 25 ", page.locator("#preview li").nth(1))
    reader.see("06:00", page.locator("#preview li").nth(1))
    photograph("schedule")
    reader.press("Save")
    hours = page.url

    reader.press("Add a step after this")
    reader.name_trigger("Pay")
    reader.press("Save")
    pay = page.url
    reader.press("Add a step after this")
    reader.name_trigger("Payslips")
    reader.field(reader.told("Or within (minutes)")).fill(reader.told("30"))
    reader.press("Save")

    page.goto(hours)
    reader.press("Start now")
    reader.press("Show the picture")
    picture = page.url
    reader.see("Blocked", reader.step("Payslips"))
    wait_for(lambda: open_alerts(server) == {"job_faulted", "at_risk"})
    photograph("failed")
    reader.press("Failed", reader.step("Pay"))
    reader.see(reader.told("Pay needs the argument 'rate'."))
    page.goto("/admin/")
    reader.see("At risk")
    photograph("today")

    page.goto(pay)
    reader.press("Edit")
    reader.field(reader.told("Input arguments")).fill(reader.told('{"rate": 25}'))
    reader.press("Save")
    page.goto(picture)
    reader.press("Run again from here", reader.step("Pay"))
    with page.expect_navigation():
        page.get_by_role("button", name="Run again").click()
    reader.see("Succeeded", reader.step("Payslips"))
    wait_for(lambda: not open_alerts(server))
    photograph("mended")
    assert reader.told("Sent payslips for 4000 in all.") in last_log(server, "payroll")


def first_job(server, folder):
    manual.write_files(FIRST_JOB, folder / "size-report")
    script = "".join(manual.blocks(FIRST_JOB, "sh")).replace("/path/to/orchestrator", str(ROOT))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert "\n2.5 MB\n" in manual.run(manual.aimed_at(server, script), folder, environment(PATH=path))
    [ending] = manual.blocks(FIRST_JOB, "text")
    assert wait_for(lambda: last_log(server, "size-report"), 120).endswith(ending)


def successful(server, process):
    return [job for job in server.api.list("jobs/", state="successful") if job["process_name"] == process]


def last_log(server, process):
    jobs = successful(server, process)
    return server.api.http.get(f"jobs/{jobs[0]['id']}/log/").text if jobs else ""


def open_alerts(server):
    """The kinds of those about the payroll."""
    alerts = server.api.list("alerts/")
    return {each["kind"] for each in alerts if "pay" in each["message"].lower() and not each["resolved_at"]}
