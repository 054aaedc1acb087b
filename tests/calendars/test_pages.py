"""The calendar pages, in a browser."""

import re
from datetime import date

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from calendars import changes
from calendars.models import CalendarChange, CalendarDay
from calendars.proposals import Proposal
from jobs.models import Job
from orchestrator_site import retention
from tenants import editing
from tenants.access.actor import Actor
from tests.support.browser import assert_usable, shown
from tests.support.samples import HOLIDAY_FEED
from tests.support.world import PASSWORD
from triggers.models import Firing


@pytest.fixture
def calendar(clock, world):
    return world.calendar("2027-12-24", "2027-12-25", name="Office", weekly_days_off=["sat", "sun"])


@pytest.fixture
def operator(world):
    return world.user("operator")


def address(calendar, page="days"):
    return f"/admin/calendars/calendar/{calendar.pk}/{page}/"


def day(page, date):
    return page.locator(f"#grid [data-date='{date}'][aria-label]")


def stored(calendar):
    return {str(each.date): (each.name, each.worked) for each in calendar.days.all()}


def review(page):
    page.get_by_role("button", name="Review and save").click()
    expect(page.locator("#save")).to_be_enabled()
    return page.locator("#review")


def save(page):
    page.locator("#save").click()
    expect(page.get_by_text("Saved. The triggers")).to_be_visible()


def upload(page, text):
    page.set_input_files("[name=file]", {"name": "days", "mimeType": "text/plain", "buffer": text.encode()})


def test_days_are_marked_named_reviewed_and_saved_as_one_change(browse, world, calendar, operator):
    world.time_trigger("0 0 9 15 * ?", name="Payroll", calendar=calendar, on_non_working_day="previous")
    page = browse(operator, address(calendar))
    day(page, "2027-12-24").click()
    day(page, "2027-01-09").dblclick()
    day(page, "2027-01-07").focus()
    for key in ("ArrowDown", "ArrowRight", "Space", "n"):
        page.keyboard.press(key)
    page.keyboard.type("<b>Founders</b>\n")
    assert (
        page.locator("#grid .day").evaluate_all("days => days.filter(day => day.tabIndex >= 0).length") == 1
    )
    assert_usable(page)
    dialog = review(page)
    expect(dialog.get_by_role("row")).to_contain_text(["Will be moved 2027-01-15 09:00:00 UTC → 2027-01-14"])
    assert_usable(page)
    dialog.get_by_label("Reason").fill("Agreed with staff")
    save(page)
    assert stored(calendar) == {
        "2027-01-09": ("", True),
        "2027-01-15": ("<b>Founders</b>", False),
        "2027-12-25": ("", False),
    }
    entry = CalendarChange.objects.last().entry
    assert (entry.actor, entry.channel, entry.reason) == (operator.username, "admin", "Agreed with staff")


@pytest.mark.slow
def test_a_range_and_the_weekly_days_off_are_set_together(browse, calendar, operator):
    page = browse(operator, address(calendar), dark=True)
    day(page, "2027-08-02").click()
    day(page, "2027-08-04").click(modifiers=["Shift"])
    page.get_by_role("checkbox", name="Saturday").uncheck()
    assert_usable(page)
    review(page)
    save(page)
    calendar.refresh_from_db()
    assert (calendar.weekly_days_off, len(stored(calendar))) == (["sun"], 5)


@pytest.mark.slow
def test_a_closure_over_the_new_year_is_one_edit(browse, calendar, operator):
    page = browse(operator, address(calendar))
    day(page, "2027-12-30").click()
    page.get_by_role("link", name="2028").click()
    day(page, "2028-01-02").focus()
    page.keyboard.press("Shift+Space")
    page.get_by_role("link", name="2027").click()
    expect(page.locator("#grid .edited")).to_have_text(["30", "31"])
    review(page)
    save(page)
    assert CalendarChange.objects.last().summary == "Added 4 dates from 2027-12-30 to 2028-01-02"


@pytest.mark.slow
def test_an_edit_that_would_undo_someone_elses_is_refused_and_kept_on_the_page(
    browse, world, calendar, operator
):
    page = browse(operator, address(calendar))
    day(page, "2027-12-24").click()
    changes.change_days(
        world.actor, calendar, put=[calendar.days.model(date=calendar.days.earliest("date").date, name="Eve")]
    )
    dialog = review(page)
    page.locator("#save").click()
    expect(dialog.get_by_role("alert")).to_contain_text(f"{world.admin.username} changed 2027-12-24")
    assert stored(calendar)["2027-12-24"] == ("Eve", False)


@pytest.mark.slow
def test_a_range_from_a_worked_saturday_marks_only_weekly_days_off(browse, calendar, operator):
    page = browse(operator, address(calendar))
    day(page, "2027-01-09").dblclick()
    day(page, "2027-01-16").click(modifiers=["Shift"])
    expect(page.locator("#grid [data-mark=worked]")).to_have_text(["9", "10", "16"])
    expect(review(page)).to_contain_text("2027-01-09, 2027-01-10, 2027-01-16")


@pytest.mark.slow
def test_edits_outlast_a_reload_back_and_the_end_of_the_session(browse, world, calendar, operator):
    page = browse(operator, address(calendar))
    day(page, "2027-03-01").click()
    page.get_by_role("checkbox", name="Saturday").uncheck()
    page.get_by_role("link", name="2028").click()
    day(page, "2028-03-01").click()
    changes.change_days(world.actor, calendar, put=[CalendarDay(date=date(2027, 3, 1), name="Theirs")])
    page.route("**/?year=2027", lambda request: request.fulfill(status=204), times=1)
    with page.expect_event("dialog", lambda dialog: "Reload the page to go on" in dialog.message):
        page.reload()
    expect(page.locator("#grid")).to_have_attribute("inert", "")
    page.reload()
    expect(page.locator("#overtaken")).to_contain_text("in place of theirs: 2027-03-01")
    expect(page.locator("#draft-restored")).to_be_visible()
    page.goto("/admin/")
    page.go_back()
    expect(page.locator("#edit-count")).to_have_text("(3)")
    review(page)
    Session.objects.all().delete()
    page.locator("#save").click()
    signing_in = page.locator("#sign-in-again")
    signing_in.get_by_label("Username").fill(operator.username)
    signing_in.get_by_label("Password").fill(PASSWORD)
    signing_in.get_by_label("Password").press("Enter")
    expect(page.get_by_text("Saved. The triggers")).to_be_visible()
    calendar.refresh_from_db()
    assert (calendar.weekly_days_off, len(stored(calendar))) == (["sun"], 4)

    day(page, "2028-03-02").click()
    page.reload()
    page.get_by_role("button", name="Discard it").click()
    expect(page.locator("#draft-restored")).to_be_hidden()
    expect(page.locator("#grid .edited")).to_have_count(0)


@pytest.mark.slow
def test_the_review_says_that_the_calendar_was_deleted(browse, world, calendar, operator):
    page = browse(operator, address(calendar))
    day(page, "2027-03-01").click()
    editing.delete(world.actor, calendar)
    page.get_by_role("button", name="Review and save").click()
    expect(page.locator("#refusal")).to_contain_text("This calendar has been deleted")
    assert "404" in page.errors.pop()


@pytest.mark.slow
def test_an_effect_that_changed_while_it_was_shown_is_shown_again(browse, clock, world, calendar, operator):
    world.time_trigger("0 0 9 5 1 ?", calendar=calendar, on_non_working_day="previous")
    page = browse(operator, address(calendar))
    day(page, "2027-01-05").click()
    expect(review(page)).to_contain_text("Will be moved")
    clock.run_until("2027-01-04 09:05")
    page.locator("#save").click()
    expect(page.locator("#effects")).to_contain_text("Moved into the past")
    assert "2027-01-05" not in stored(calendar)
    save(page)


@pytest.mark.slow
def test_a_new_zone_shows_the_runs_that_it_moves_before_it_is_saved(browse, world, calendar):
    trigger = world.time_trigger(name="Payroll", calendar=calendar)
    page = browse(world.admin)
    for settings in (address(calendar, "change"), "/admin/tenants/tenant/settings/"):
        page.goto(settings)
        shown(page).locator("[name=timezone]").fill("Tokyo")
        effects = page.locator("#timezone-effects")
        expect(effects).to_contain_text("1 trigger has to move to Asia/Tokyo")
        expect(effects).to_contain_text("Moved into the past 2027-01-04 00:00:00 UTC", use_inner_text=True)
        assert_usable(page)
    page.get_by_label("Move triggers too").check()
    with page.expect_navigation():
        page.click("[name=_save]")
    assert trigger.firings.get().outcome == "missed"


def test_an_import_saves_only_the_ticked_lines(browse, calendar, operator):
    page = browse(operator, address(calendar, "import_days"))
    shown(page).get_by_label("Replace").check()
    upload(page, HOLIDAY_FEED)
    expect(page.get_by_label("Carnival")).not_to_be_checked()
    page.get_by_label("May Day").uncheck()
    assert_usable(page)
    review(page)
    save(page)
    assert stored(calendar) == {"2027-12-25": ("Christmas", False)}
    assert CalendarChange.objects.last().kind == "import"


@pytest.mark.slow
def test_an_ambiguous_file_is_asked_about_without_being_chosen_again(browse, calendar, operator):
    page = shown(browse(operator, address(calendar, "import_days")))
    upload(page, "01/02/2027")
    expect(page.locator("#plan")).to_contain_text("choose the date order")
    page.get_by_label("Date order", exact=True).select_option("mdy")
    expect(page.locator("#plan")).to_contain_text("2027-01-02")


@pytest.mark.slow
def test_a_regions_holidays_are_imported(browse, calendar, operator):
    page = shown(browse(operator, address(calendar, "import_days")))
    page.get_by_label("A country's").check()
    page.route("**/?country=FR", lambda request: request.fulfill(status=204))
    with page.expect_event("dialog", lambda dialog: "You are signed out" in dialog.message):
        page.locator("[name=country]").select_option(label="France")
    page.locator("[name=country]").select_option(label="Germany")
    page.get_by_label("Region").select_option(label="Bayern")
    expect(page.locator("#plan")).to_contain_text("Epiphany")
    review(page)
    save(page)
    assert stored(calendar)["2031-01-06"] == ("Epiphany", False)


def assert_nothing_to_change(page):
    assert_usable(page)
    content = page.locator("#main")
    offered = content.locator("button:visible, .btn:visible, [type=submit]:visible").all_inner_texts()
    assert not {"Save", "Import", "Settings", "Delete", "Review and save"} & {
        text.strip() for text in offered
    }
    assert (
        content.locator(
            "form[method=post] :is(button, input, select):visible, [formaction], .addlink"
        ).count()
        == 0
    )


@pytest.mark.slow
def test_an_auditor_finds_who_removed_a_date_when_why_and_what_ran(browse, clock, world, calendar, operator):
    world.time_trigger("0 0 9 24 12 ?", name="Payroll", calendar=calendar)
    clock.run_until("2027-12-01 14:30")
    remover = Actor.for_user(operator, world.tenant, "admin").because("Year-end payments")
    changes.apply(remover, calendar, Proposal(remove=[calendar.days.earliest("date").date]))
    clock.run_until("2027-12-25")
    world.finish(world.take(world.robot()))
    clock.run_until("2028-06-01")
    while retention.remove_expired():
        pass
    assert not Job.objects.exists()
    assert not Firing.objects.exists()

    page = shown(browse(world.user("auditor")))
    page.locator("#side").get_by_role("link", name="Audit").click()
    assert_nothing_to_change(page)
    page.get_by_role("link", name="Non-working day changes").click()
    shown(page).get_by_label("Date changed").fill("2027-12-24")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#result_list tbody tr")).to_have_count(2)
    assert_nothing_to_change(page)
    page.get_by_role("link", name="Removed 2027-12-24").click()
    for fact in (operator.username, "2027-12-01 14:30:00 UTC", "Year-end payments"):
        expect(page.locator(".facts")).to_contain_text(fact)
    expect(page.locator("#affected tbody tr")).to_contain_text(["Fri 2027-12-24Payroll Started 1"])
    assert_nothing_to_change(page)
    page.get_by_role("link", name="The calendar after this").click()
    expect(page.locator("#grid [data-mark=off]")).to_have_text(["25"])
    expect(page.get_by_label("As it stood at")).to_have_value(re.compile("2027-12-01T14:30"))
    assert_nothing_to_change(page)
    page.goto(address(calendar))
    assert_nothing_to_change(page)


@pytest.mark.slow
def test_the_grid_shows_where_dates_come_from_and_has_an_inherited_one_worked(
    browse, world, calendar, operator
):
    france = world.calendar(name="<i>France</i>", weekly_days_off=["sun"])
    changes.change_days(world.actor, france, put=[CalendarDay(date=date(2027, 7, 14), name="Fête nationale")])
    world.update(calendar, includes=[france])
    page = browse(operator, address(calendar))
    expect(day(page, "2027-07-14")).to_have_attribute("title", "Fête nationale (from <i>France</i>)")
    expect(page.locator("#listed")).to_contain_text("from <i>France</i>")
    assert_usable(page)
    day(page, "2027-07-14").click()
    review(page)
    save(page)
    assert stored(calendar)["2027-07-14"] == ("Fête nationale", True)
    day(page, "2027-07-14").click()
    review(page)
    page.locator("#save").click()
    expect(page.locator("#edit-count")).to_be_empty()
    assert calendar.days.get(date="2027-07-14").inherited_from == france


def test_an_edit_becomes_a_request_that_another_person_approves(browse, world, calendar, operator):
    world.time_trigger("0 0 9 15 * ?", name="Payroll", calendar=calendar, on_non_working_day="previous")
    world.update(calendar, needs_approval=True)
    page = browse(operator, address(calendar))
    day(page, "2027-01-15").click()
    review(page).get_by_label("Reason").fill("Agreed with staff")
    page.get_by_role("button", name="Ask for approval").click()
    expect(page.get_by_text("Nothing has changed yet")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    assert "2027-01-15" not in stored(calendar)

    second = browse(world.admin)
    second.get_by_role("link", name="for Office").first.click()
    expect(second.get_by_text("Will be moved")).to_be_visible()
    assert_usable(second)
    second.get_by_label("Comment").fill("Checked")
    second.keyboard.press("Enter")
    second.get_by_role("button", name="Approve").click()
    expect(second.get_by_text("Approved. The change is made.")).to_be_visible()
    assert "2027-01-15" in stored(calendar)
