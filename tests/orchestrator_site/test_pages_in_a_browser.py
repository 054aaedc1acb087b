import pytest
from playwright.sync_api import expect

from jobs import control, logs
from tenants.models import Folder
from tests.support.browser import assert_usable
from tests.support.furnish import furnish
from tests.support.routes import all_routes


@pytest.mark.parametrize("dark", [False, True], ids=["light", "dark"])
def test_every_list_is_accessible_and_fits_the_window(world, browse, dark):
    furnish(world, world.folder, "Sample")
    page = browse(world.admin, dark=dark)
    assert_usable(page)
    for route in all_routes():
        if route.in_admin and route.is_list:
            page.goto(route.url())
            assert_usable(page)


def test_the_list_of_jobs_refreshes_itself_and_its_buttons_still_work(world, browse):
    page = browse(world.user("operator"), "/admin/jobs/job/")
    expect(page.locator("#rows")).to_contain_text("No jobs yet")
    control.start_jobs(world.actor, world.process(), count=2)
    page.locator("#rows tbody input.action-select").first.check()
    expect(page.locator(".action-counter")).to_contain_text("1 of")
    page.get_by_role("button", name="Stop:").last.click()
    expect(page.locator("#rows")).to_contain_text("Stopped")
    assert [job.state for job in world.jobs()] == ["stopped", "pending"]


def test_a_jobs_page_follows_its_log_state_and_buttons(world, browse):
    [job] = control.start_jobs(world.actor, world.process())
    page = browse(world.user("operator"), f"/admin/jobs/job/{job.pk}/change/")
    job = world.take(world.robot())
    logs.append(job, 0, "one\n")
    expect(page.locator("#log")).to_have_text("one")
    logs.append(job, 4, "two\n")
    world.finish(job, output_arguments={"total": 12})
    expect(page.locator("#log")).to_have_text("one two")
    expect(page.locator("#job-state")).to_contain_text("Successful")
    expect(page.locator("#job-results")).to_contain_text('"total": 12')
    expect(page.locator("#page-buttons")).to_contain_text("Restart")
    assert_usable(page)


def test_the_folder_is_switched_by_keyboard(world, browse):
    world.process(name="In Shared")
    world.process(name="In Finance", folder=world.create(Folder, name="Finance"))
    page = browse(world.admin, "/admin/jobs/process/")
    page.locator("#folder-switcher summary").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#rows")).not_to_contain_text("In Shared")
    expect(page.locator("#rows")).to_contain_text("In Finance")


def test_the_accessibility_check_notices_a_fault(browse):
    page = browse(None)
    assert_usable(page)
    page.evaluate("document.body.append(document.createElement('button'))")
    page.evaluate("document.body.lastChild.style.padding = '1rem'")
    with pytest.raises(AssertionError, match="button-name"):
        assert_usable(page)
