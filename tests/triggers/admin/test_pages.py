"""The Triggers page, a trigger's own page and the forecast."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tenants.models import AuditEntry, Folder
from tests.support.browser import signed_in
from tests.support.consumers import work
from triggers import control
from triggers.models import Trigger

LIST = "/admin/triggers/trigger/"


@pytest.fixture
def admin(clock, world):
    return signed_in(world.admin)


def listed(client, query=""):
    return [row["name"] for row in client.get(LIST + query).context["rows"]]


def press(client, path, **data):
    return [str(message) for message in client.post(LIST + path, data, follow=True).context["messages"]]


def test_tabs_search_filters_and_order(admin, world):
    calendar = world.calendar()
    late = world.time_trigger("0 0 20 * * ?", name="a late one", calendar=calendar)
    world.time_trigger(name="Early")
    world.queue_trigger(world.queue(name="Invoices"), name="Backlog", enabled=False)
    assert listed(admin) == ["a late one", "Backlog", "Early"]
    assert listed(admin, "?o=next") == ["Early", "a late one", "Backlog"]
    assert listed(admin, "?kind=time&state=&q=") == ["a late one", "Early"]
    for query in ("?kind=queue", "?q=invoice", "?state=disabled"):
        assert listed(admin, query) == ["Backlog"]
    for query in (f"?calendar={calendar.pk}", f"?process={late.process_id}"):
        assert listed(admin, query) == ["a late one"]
    for query in ("?process=x", "?state=paused"):
        assert "No trigger matches" in admin.get(LIST + query).text


def test_missed_runs_and_faulted_jobs_need_attention(admin, clock, world):
    world.time_trigger(name="Missed")
    world.time_trigger("0 0 20 * * ?", name="Fine")
    control.start_now(world.actor, world.time_trigger("0 0 20 * * ?", name="Faulted"))
    world.finish(world.take(world.robot()), exit_code=1)
    clock.set("2027-01-04 10:00")
    clock.tick()
    assert listed(admin, "?state=attention") == ["Faulted", "Missed"]
    assert "Last job: Faulted" in admin.get(LIST).text


def test_a_failed_run_needs_attention_until_a_later_one_succeeds(admin, world):
    queue, robot, found = world.queue_trigger(name="Invoices").queue, world.robot(), []
    for status in ("failed", "successful"):
        world.add_items(queue, 1)
        found.append(listed(admin, "?state=attention"))
        work(job := world.take(robot), queue, status)
        world.finish(job)
    assert [*found, listed(admin, "?state=attention")] == [[], ["Invoices"], []]


def test_the_report_on_runs_exports_no_other_period_for_a_mistyped_date(admin):
    for dates in ("date_from=0027-01-04", "date_to=soon"):
        assert "Give dates from 1970 to 2099." in admin.get(f"/admin/triggers/run/report/?{dates}&csv").text


def test_start_now_says_what_it_made_or_why_nothing(admin, world):
    trigger = world.time_trigger(name="Payroll", job_count=2, enabled=False)
    assert press(admin, f"{trigger.pk}/start/")[0].startswith("Payroll: Started 2 jobs.")
    assert press(admin, f"{trigger.pk}/start/") == [
        "“Payroll” started nothing: The Robots already have pending jobs for this process"
    ]


@pytest.mark.parametrize("button", ["start", "enable", "disable", "run_occurrence"])
def test_buttons_need_a_post_and_an_operator(admin, world, button):
    url = f"{LIST}{world.time_trigger().pk}/{button}/"
    assert admin.get(url).status_code == 405
    assert signed_in(world.user("auditor")).post(url).status_code == 403


def test_a_refusal_does_not_hold_back_the_rest_of_a_bulk_action(admin, world):
    never = world.time_trigger("0 0 9 30 2 ?", name="Never", enabled=False)
    other = world.time_trigger(enabled=False)
    said = press(admin, "", index=0, action="enable_selected", _selected_action=[never.pk, other.pk])
    assert said == [
        "Never: This schedule will never run, so it cannot be saved enabled.",
        "Enabled 1 trigger.",
    ]
    assert list(Trigger.objects.filter(enabled=True)) == [other]


def test_a_bulk_action_counts_only_the_triggers_that_it_changed(admin, world):
    off = [world.time_trigger(name=name, enabled=False).pk for name in ("A", "B")]
    said = press(admin, "", action="disable_selected", _selected_action=off)
    assert said == ["A, B: Disabled already.", "2 triggers were left as they are."]
    said = press(admin, "", action="disable_selected", _selected_action=[off[0], world.time_trigger().pk])
    assert said == ["A: Disabled already.", "Disabled 1 trigger."]
    assert press(admin, f"{off[0]}/disable/") == ["A: Disabled already."]


def test_a_bulk_start_names_the_triggers_that_started_nothing(admin, world):
    waiting, fresh = world.time_trigger(name="Waiting"), world.time_trigger(job_count=2)
    control.start_now(world.actor, waiting)
    assert press(admin, "", action="start_selected", _selected_action=[waiting.pk, fresh.pk]) == [
        "Waiting: Started nothing: The Robots already have pending jobs for this process",
        "Started 2 jobs.",
    ]
    assert waiting.firings.count() == 2


def test_an_operator_pauses_only_their_own_folder(admin, world):
    folder = world.create(Folder, name="Finance")
    operator = signed_in(world.user("operator", folder))
    assert operator.post(f"{LIST}pause/").status_code == 403
    assert operator.post(f"{LIST}pause/", {"folder": world.folder.pk}).status_code == 404
    operator.post(f"{LIST}pause/", {"folder": folder.pk, "reason": "Year end"})
    assert "All triggers in folder Finance are paused" in admin.get(LIST).text
    assert AuditEntry.objects.get(action="pause").reason == "Year end"


def test_any_of_a_row_of_missed_runs_can_be_run_once(admin, clock, world):
    trigger = world.time_trigger("0 * * * * ?")
    clock.set("2027-01-04 10:00:30")
    clock.tick()
    world.take(world.robot())
    missed = trigger.firings.get(outcome="missed")
    page = admin.get(f"{LIST}{trigger.pk}/occurrences/", {"firing": missed.pk, "page": 3}).context
    assert [f"{page['instants'][n]:%H:%M}" for n in (0, -1)] == ["09:41", "09:59"]
    chosen = {"firing": missed.pk, "scheduled_for": page["instants"][1].isoformat()}
    press(admin, f"{trigger.pk}/run_occurrence/", **chosen)
    assert world.jobs(trigger)[-1].scheduled_for == page["instants"][1]
    assert press(admin, f"{trigger.pk}/run_occurrence/", **chosen) == [
        "This occurrence has already been run."
    ]


def test_a_skipped_firing_leads_to_the_calendar_change(admin, clock, world):
    trigger = world.time_trigger(calendar=world.calendar("2027-01-04"))
    clock.run_until("2027-01-04 10:00")
    link = f"{LIST}{trigger.pk}/calendar_change/?firing={trigger.firings.get().pk}"
    assert link in admin.get(f"{LIST}{trigger.pk}/detail/").text
    assert "2027-01-04" in admin.get(link, follow=True).text


def test_a_firing_that_no_calendar_change_caused_says_so(admin, world):
    firing = control.start_now(world.actor, world.time_trigger())
    page = admin.get(f"{LIST}{firing.trigger_id}/calendar_change/?firing={firing.pk}", follow=True)
    assert "No recorded calendar change" in page.text


def test_an_auditor_reads_a_trigger_but_not_its_arguments(admin, world):
    trigger = world.time_trigger(name="Payroll", input_arguments={"iban": "DE-1234"})
    page = signed_in(world.user("auditor")).get(
        f"/admin/triggers/timetrigger/{trigger.pk}/change/", follow=True
    )
    assert "Payroll" in page.text
    assert not any(text in page.text for text in ("DE-1234", "Start now"))
    assert "DE-1234" in admin.get(f"{LIST}{trigger.pk}/detail/").text


def test_a_damaged_schedule_can_still_be_seen_and_mended(admin, clock, world):
    trigger = world.time_trigger()
    type(trigger.crontab).objects.update(hour="noon")
    for page in (LIST, f"{LIST}{trigger.pk}/detail/", f"/admin/triggers/timetrigger/{trigger.pk}/change/"):
        assert "0 0 noon * * ?" in admin.get(page).text


@pytest.mark.parametrize(
    ("by", "headings"),
    [
        ("folder", ["Shared", "Shared"]),
        ("machine", ["Any machine", "vm"]),
        ("robot", ["Any free robot", "robot@one", "robot@two"]),
    ],
)
def test_the_forecast_groups_its_rows(admin, world, by, headings):
    machine = world.machine(name="vm")
    world.robot(machine, "one")
    world.robot(machine, "two")
    world.time_trigger(target="all_robots")
    world.time_trigger()
    assert [heading for heading, _ in admin.get(f"{LIST}forecast/?by={by}").context["page"]] == headings


@pytest.mark.parametrize(
    ("day", "first"), [("soon", "2027-01-04"), ("0001-01-01", "2027-01-04"), ("9999-12-31", "2099-12-25")]
)
def test_the_forecast_keeps_to_days_that_can_come(admin, world, day, first):
    world.time_trigger()
    assert str(admin.get(f"{LIST}forecast/?from={day}").context["first"]) == first


def test_queries_do_not_grow_with_the_rows(admin, clock, world):
    robot, calendar = world.robot(), world.calendar("2027-01-06")
    hourly = world.time_trigger("0 0 * * * ?", count_jobs_by="none")

    def queries_after_adding(number):
        for _ in range(number):
            world.time_trigger(target="specific_robots", robots=[robot], calendar=calendar)
            world.queue_trigger(machine=robot.machine, account=robot.account)
            control.start_now(world.actor, hourly)
        with CaptureQueriesContext(connection) as queries:
            for page in ("", "forecast/?by=robot", f"{hourly.pk}/detail/"):
                assert admin.get(LIST + page).status_code == 200
        return sum(not query["sql"].startswith("PREPARE") for query in queries)  # which happens once only

    assert queries_after_adding(2) == queries_after_adding(20)


def test_names_with_markup_stay_text(admin, clock, world):
    name = "<i>x</i>"
    folder, machine = world.create(Folder, name=name), world.machine(name=name, runtimes=0)
    robot, process = world.robot(machine, name, name), world.process(name=name, folder=folder)
    shared = {"process": process, "folder": folder, "machine": machine, "account": robot.account}
    shared |= {"calendar": world.calendar("2027-01-04", name=name), "description": name, "hostname": name}
    timed = world.time_trigger(name=name, **shared)
    queued = world.queue_trigger(world.queue(name=name, folder=folder), name=name * 2, **shared)
    clock.run_until("2027-01-04 10:00")
    control.set_paused(world.actor, folder, True)
    pages = [admin.post(f"{LIST}{timed.pk}/start/", follow=True) for _made_then_refused in range(2)]
    pages += [
        admin.get(LIST + page)
        for page in ("forecast/?by=robot", f"{timed.pk}/detail/", f"{queued.pk}/detail/")
    ]
    pages += [admin.get(f"/admin/triggers/{each.kind}trigger/{each.pk}/change/") for each in (timed, queued)]
    for page in pages:
        assert name not in page.text
        assert "&lt;i&gt;x" in page.text


@pytest.mark.slow
@pytest.mark.parametrize(("selected", "status"), [(19_990, 302), (20_001, 413)])
def test_a_selection_past_the_limit_of_a_form_is_told_so(world, client, selected, status):
    trigger = world.time_trigger()
    client.force_login(world.admin)
    chosen = {"action": "delete_selected", "post": "yes", "_selected_action": [trigger.pk] * selected}
    answer = client.post("/admin/triggers/trigger/", chosen)
    refused = status == 413
    assert (answer.status_code, "limit of 20,000 values" in answer.text) == (status, refused)
    assert type(trigger).objects.exists() == refused
