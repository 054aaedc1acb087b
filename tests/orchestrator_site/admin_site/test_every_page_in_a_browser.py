"""Finds every page by itself, so that a new one is covered without being listed.

With SCREENSHOTS set to a folder, it leaves a picture of each page there, at each width.
"""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jobs import actions
from tenants.models import Folder
from tests.support.browser import accessibility_faults, axe_script, layout_faults, shown
from tests.support.furnish import furnish
from tests.support.pages import every_page
from triggers.models import Trigger

WIDTHS = (390, 800, 1024, 1280)
LONG = "AccountsPayableReconciliationForTheNorthernRegionAndItsSubsidiaries"
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


def faults_at_every_width(page, theme):
    page.evaluate("dark => document.documentElement.classList.toggle('dark', dark)", theme == "dark")
    faults = []
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        faults += [f"{width} px, {theme}: {fault}" for fault in layout_faults(page)]
        if folder := os.environ.get("SCREENSHOTS"):
            name = page.url.partition("/admin/")[2].partition("?")[0].replace("/", "-")
            page.screenshot(path=Path(folder, f"{name}{width}-{theme}.png"))
    # Only colours differ in the dark, so the other rules need not run again.
    return faults + accessibility_faults(page, **{"runOnly": COLOUR_RULES} if theme == "dark" else {})


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_every_page_is_accessible_and_fits_every_width_in_light_and_dark(world, browse):
    world.update(world.tenant, name=LONG)
    rows = furnish(world, world.create(Folder, name=LONG), LONG)
    urls = list(every_page(world.admin, rows))
    simulator = f"/admin/triggers/trigger/{Trigger.objects.get(kind='queue').pk}/simulate/"
    assert len(urls) > 80 and simulator in urls
    urls += {f"/admin/triggers/trigger/{pk}/detail/" for pk in rows[Trigger]}.difference(urls)  # of each kind
    page, faults = browse(world.admin), {}
    page.add_init_script(axe_script())  # so that it is not sent to the browser again for each page
    for url in urls:
        page.goto(url)
        if url == simulator:
            with page.expect_navigation():
                page.get_by_role("button", name="Simulate").click()
        shown(page).add_style_tag(content="* { transition: none !important }")
        if found := faults_at_every_width(page, "light") + faults_at_every_width(page, "dark"):
            faults[url] = found
            print(url, *found, sep="\n  ")  # This is shown even if a later page times out.
    assert not faults, "\n".join(f"{url} {fault}" for url, found in faults.items() for fault in found)


@pytest.mark.slow
def test_the_review_of_a_calendar_edit_fits_every_width(clock, world, browse):
    calendar = world.calendar(name=LONG)
    world.time_trigger(name=LONG, calendar=calendar, on_non_working_day="next")
    page = shown(browse(world.admin, f"/admin/calendars/calendar/{calendar.pk}/days/"))
    page.locator("#grid button[data-date='2027-01-20']").click()
    page.get_by_role("button", name="Review and save").click()
    expect(page.locator("#effects")).to_contain_text("Will be moved")
    assert faults_at_every_width(page, "light") + faults_at_every_width(page, "dark") == []


@pytest.mark.slow
def test_row_buttons_stay_within_reach_when_a_narrow_list_refreshes(world, browse):
    page = shown(browse(world.admin, "/admin/jobs/job/"))
    page.set_viewport_size({"width": 390, "height": 800})
    actions.start_jobs(world.actor, world.process(name=LONG))
    expect(page.locator("#rows").get_by_role("button", name="Stop")).to_be_visible()
    assert layout_faults(page) == []


@pytest.mark.slow
def test_the_check_notices_each_kind_of_fault(world, browse):
    world.time_trigger()
    page = shown(browse(world.admin, "/admin/triggers/trigger/"))
    assert layout_faults(page) == []
    for style, fault in [
        ("#content { width: 2000px }", "scrolls sideways"),
        (".tools { display: block; height: 4px; overflow: hidden }", "out of reach"),
        ("#top .btn { display: none }", "not shown"),
        ("#top h1 { max-width: 0 }", "the title is hidden"),
        ("#pause-all { margin-top: 700px !important }", "cut off"),
        (".bulk { margin-top: -5rem }", "covers the last row"),
    ]:
        tag = page.add_style_tag(content=style)
        assert fault in " ".join(layout_faults(page)), style
        tag.evaluate("tag => tag.remove()")
