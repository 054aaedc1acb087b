"""Which messages a destination gets, and how many."""

import json

import pytest

from jobs import actions
from jobs.models import Lock
from queues import claiming
from tenants import tasks
from tenants.alerts import Kind, acknowledge, raise_alert, report
from tenants.models import Alert, AlertDestination, Folder
from tests.support.agents import Agent, stay_up
from tests.support.browser import signed_in
from tests.support.receivers import Smtp, serving
from tests.support.threads import together

DESTINATIONS, PAGES = "/api/v1/alert-destinations/", "/admin/tenants/alertdestination/"
MAIL = {"kind": "email", "recipients": ["ops@example.com"]}


def mail(world, **values):
    return world.create(AlertDestination, **MAIL, **values)


def payloads(destination):
    """What has gone out or is about to, once housekeeping has run."""
    tasks.follow_alerts()
    going = destination.deliveries.exclude(state__in=("held", "summed_up")).order_by("pk")
    return [each.payload for each in going]


def events(destination):
    return [payload["type"].removeprefix("alert.") for payload in payloads(destination)]


def run_job(world, process, exit_code, **result):
    actions.start_jobs(world.actor, process)
    world.finish(job := world.take(world.robot()), exit_code, **result)
    return job


def test_a_fault_is_told_with_its_code_attempt_and_page_and_without_its_log(clock, world, api, receiver):
    world.create(AlertDestination, kind="webhook", url=receiver.url)
    process = world.process(name="Payroll", retries=1, retry_delay_seconds=1)
    key = api.post("/api/v1/machines/", {"name": "PC"}).json()["key"]
    actions.start_jobs(world.actor, process)
    agent = Agent(key)
    for _attempt in range(2):
        job = agent.take()
        agent.report("progress", log="IBAN DE02 1203\n")
        agent.report("finish", exit_code=3)
        clock.advance(seconds=2)
    tasks.send_alerts()

    ((body, _headers),) = receiver.received
    facts = json.loads(body)["data"]
    assert b"IBAN" in api.get(f"/api/v1/jobs/{job.pk}/log/").getvalue()
    assert b"IBAN" not in body
    assert facts["message"] == (
        "A job of Payroll faulted at attempt 2, and is not retried. It exited with code 3."
    )
    assert (facts["kind"], facts["object_name"]) == ("job_faulted", f"Payroll #{job.pk}")
    page = signed_in(world.admin).get(facts["url"].removeprefix("https://orchestrator.example"))
    assert f"Payroll #{job.pk}" in page.text


def test_the_exit_code_is_told_also_if_something_else_went_wrong(world):
    run_job(world, world.process(), 3, error="Its output is not JSON.")

    assert "Its output is not JSON. It exited with code 3." in Alert.objects.get().message


def test_an_email_links_to_the_page_and_tells_of_the_end(world, loopback, settings):
    mail(world)
    job = run_job(world, process := world.process(name="Payroll"), 3)
    run_job(world, process, 0)
    tasks.follow_alerts()

    with serving(Smtp) as server:
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        tasks.send_alerts()

    fault, end = server.received
    assert f"Open: https://orchestrator.example/admin/jobs/job/{job.pk}/" in fault.get_content()
    assert end["Subject"].strip().startswith("[Default] Resolved: A job of Payroll faulted.")


def test_a_daily_failure_is_told_each_day_while_nobody_acknowledges_it(clock, world):
    destination, process = mail(world), world.process()
    run_job(world, process, 1)
    clock.advance(hours=23, minutes=59)
    run_job(world, process, 1)
    assert events(destination) == ["opened"]

    clock.advance(minutes=1)
    assert events(destination) == ["opened", "repeated"]
    assert payloads(destination)[-1]["data"]["count"] == 2

    clock.advance(days=3)
    assert events(destination) == ["opened", "repeated"]


def test_a_destination_chooses_how_often_and_an_acknowledged_alert_rests(clock, world):
    hourly, daily, process = mail(world, repeat_hours=1), mail(world), world.process()
    for _hour in range(3):
        run_job(world, process, 1)
        tasks.follow_alerts()
        clock.advance(hours=1)
    acknowledge(world.actor, Alert.objects.get())
    clock.advance(days=1)

    assert (events(hourly), events(daily)) == (["opened", "repeated", "repeated"], ["opened"])


def test_a_failure_after_a_success_is_new_even_before_housekeeping_has_looked(clock, world):
    destination, process = mail(world), world.process()
    for exit_code in (1, 0, 1):
        run_job(world, process, exit_code)
        clock.advance(seconds=1)

    assert events(destination) == ["opened", "resolved", "opened"]


def test_the_end_is_told_to_those_who_heard_of_it_or_want_only_ends(world):
    early, ends, process = mail(world), mail(world, events=["alert.resolved"]), world.process()
    run_job(world, process, 1)
    late = mail(world)
    run_job(world, process, 0)

    assert [events(each) for each in (early, ends, late)] == [["opened", "resolved"], ["resolved"], []]


def test_an_alert_that_outlasts_the_log_is_not_told_anew_and_its_end_is_told(clock, world):
    destination, process = mail(world, repeat_hours=720), world.process()
    job = run_job(world, process, 1)
    Alert.objects.all().delete()
    report(Kind.JOB_FAULTED, process.pk, job, "Twice.", times=2)
    destination.deliveries.update(state="delivered")
    clock.advance(days=30, hours=1)
    tasks.forget_old_deliveries()
    assert events(destination) == []

    run_job(world, process, 0)

    assert events(destination) == ["resolved"]


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # It takes too long to run twice.
def test_5000_failed_items_are_one_message_and_one_the_next_day(clock, world):
    destination, queue = mail(world), world.queue(max_retries=0)
    world.add_items(queue, 5000)
    for _item in range(20):
        item = claiming.claim(world.actor, queue)
        claiming.set_result(world.actor, item, "failed", reason="IBAN DE02 1203 is wrong")
    # Claiming the rest one by one would take a minute, so one job holds them all, and ends.
    actions.start_jobs(world.actor, world.process())
    job = world.take(world.robot())
    queue.items.filter(status="new").update(status="in_progress", job=job, started_at=clock.now)
    world.finish(job)
    assert events(destination) == ["opened"]

    clock.advance(days=1)

    assert [payload["data"]["count"] for payload in payloads(destination)] == [1, 5000]
    assert "IBAN" not in str(payloads(destination))


def test_items_that_fail_side_by_side_are_each_counted_in_one_alert(world):
    destination, queue = mail(world), world.queue(max_retries=0)
    world.add_items(queue, 24)

    def fail_all():
        while item := claiming.claim(world.actor, queue):
            claiming.set_result(world.actor, item, "failed")

    together(fail_all, fail_all, fail_all, tasks.follow_alerts)

    assert (Alert.objects.get().count, events(destination)) == (24, ["opened"])


@pytest.mark.slow
@pytest.mark.parametrize(("locked", "most"), [(False, 2), (True, 6)])
def test_a_dead_host_with_50_jobs_is_a_few_messages(clock, world, locked, most):
    destination, machine = mail(world), world.machine(runtimes=50)
    locks = [world.create(Lock, capacity=50)] if locked else []
    for number in range(50):
        actions.start_jobs(world.actor, world.process(locks=locks))
        assert world.take(world.robot(machine, "pc1", f"account{number}"))

    stay_up(clock, 130)
    clock.advance(minutes=1)

    assert len(payloads(destination)) == most
    counts = dict(Alert.objects.exclude(kind="locks_kept").values_list("kind", "count"))
    assert counts == {"robot_lost": 50, "outcome_unknown": 50}
    assert "Its host is pc1." in Alert.objects.get(kind="outcome_unknown").message


def test_many_different_alerts_end_in_a_summary_with_the_worst_first(clock, world):
    destination, each_one = mail(world), mail(world, events=["alert.opened"])
    for number in range(30):
        raise_alert("error" if number == 29 else "warn", f"topic {number}", world.folder, f"No. {number}.")
    assert events(destination) == ["opened"] * 5

    clock.advance(minutes=1)

    assert (events(destination), events(each_one)) == ([*["opened"] * 5, "digest"], ["opened"] * 30)
    summary = payloads(destination)[-1]["data"]
    lines = summary["message"].splitlines()
    assert lines[:3] == ["Many alerts at once: 25 new, 0 repeated and 0 resolved.", "- No. 29.", "- No. 5."]
    assert (lines[-1], summary["severity"], len(summary["alerts"])) == ("And 15 more.", "error", 25)


def test_an_end_does_not_overtake_its_alert_that_waits_for_the_summary(clock, world):
    destination, process = mail(world), world.process(name="Payroll")
    for number in range(5):
        raise_alert("error", f"topic {number}", world.folder, "Trouble.")
    clock.advance(seconds=50)
    run_job(world, process, 1)
    clock.advance(seconds=20)
    run_job(world, process, 0)
    assert events(destination) == ["opened"] * 5

    clock.advance(minutes=1)

    assert "\n- Resolved: A job of Payroll faulted." in payloads(destination)[5]["data"]["message"]


def test_one_message_too_many_goes_out_as_it_is(clock, world):
    destination = mail(world)
    for number in range(6):
        raise_alert("error", f"topic {number}", world.folder, "Trouble.")
    clock.advance(minutes=1)

    assert events(destination) == ["opened"] * 6
    assert not destination.deliveries.filter(next_attempt_at=None).exists()


def test_a_destination_can_be_kept_to_folders_and_kinds(world):
    finance, sales = world.create(Folder, name="Finance"), world.create(Folder, name="Sales")
    everything, own = mail(world), mail(world, folder=finance)
    two, limits = mail(world, folders=[finance, sales]), mail(world, folders=[sales], kinds=["time_limit"])
    for folder in (world.folder, finance, sales):
        run_job(world, world.process(folder=folder), 1)
    report(Kind.TIME_LIMIT, 0, run_job(world, world.process(folder=sales), 0), "Too slow.")
    report(Kind.OUTAGE, 0, world.tenant, "An outage.")

    def told(destination):
        opened = destination.deliveries.filter(payload__type="alert.opened").order_by("pk")
        return [each.payload["data"]["folder"] for each in opened]

    assert told(everything) == ["Shared", "Finance", "Sales", "Sales", None]
    assert (told(own), told(two), told(limits)) == (["Finance"], ["Finance", "Sales", "Sales"], ["Sales"])


def test_the_last_folder_of_a_destination_cannot_be_deleted_from_under_it(world, api):
    folder = world.create(Folder)
    mail(world, folders=[folder])

    assert api.delete(f"/api/v1/folders/{folder.pk}/").status_code == 409


@pytest.mark.parametrize(
    ("values", "field"),
    [
        ({"kinds": ["gremlins"]}, "kinds"),
        ({"events": ["alert.eaten"]}, "events"),
        ({"events": []}, "events"),
        ({"repeat_hours": 0}, "repeat_hours"),
        ({"kinds": ["item_failed"], "min_severity": "error"}, "min_severity"),
    ],
)
def test_a_choice_that_could_send_nothing_is_refused(api, values, field):
    assert field in api.post(DESTINATIONS, {"name": "Bad", **MAIL, **values}).json()


def test_a_folders_administrator_adds_one_for_that_folder_and_nothing_wider(world):
    finance, wide = world.create(Folder), mail(world)
    api = world.api(world.user("administrator", finance))

    def add(name, **scope):
        return api.post(DESTINATIONS, {"name": name, **MAIL, **scope})

    mine, listed = add("Mine", folder=finance.pk).json(), add("Listed", folders=[finance.pk]).json()
    assert mine["folder"] == listed["folder"] == finance.pk
    other = world.folder.pk
    wider = [add("A"), add("B", folder=other), add("C", folders=[finance.pk, other])]
    wider += [
        api.patch(f"{DESTINATIONS}{mine['id']}/", to) for to in ({"folder": None}, {"folders": [other]})
    ]
    assert [answer.status_code for answer in wider] == [403, 400, 400, 400, 400]
    assert api.patch(f"{DESTINATIONS}{listed['id']}/", {"folders": []}).json()["folder"] == finance.pk
    assert api.post(f"{DESTINATIONS}{wide.pk}/test/").status_code == 404

    run_job(world, world.process(), 1)
    run_job(world, world.process(folder=finance), 1)

    seen = api.get("/api/v1/alert-deliveries/").json()["results"]
    assert sorted(each["destination"] for each in seen) == [mine["id"], listed["id"]]
    assert {each["payload"]["data"]["folder"] for each in seen} == {finance.name}


def test_a_folders_administrator_does_the_same_on_the_pages(world):
    finance = world.create(Folder, name="Finance")
    mail(world, name="Everything")
    client = signed_in(world.user("administrator", finance))
    form = {"name": "Mine", "kind": "email", "recipients": "a@example.com", "min_severity": "warn"}

    assert PAGES in client.get("/admin/tenants/alert/").text
    assert "folder" in client.post(f"{PAGES}add/", form).context["adminform"].form.errors
    client.post(f"{PAGES}add/", form | {"folder": finance.pk})

    assert AlertDestination.objects.get(name="Mine").folder == finance
    assert ("Mine" in (page := client.get(PAGES).text), "Everything" in page) == (True, False)


def test_saving_the_form_asks_for_no_further_messages(world):
    destination, client = mail(world, events=["alert.opened"]), signed_in(world.admin)

    page = client.get(f"{PAGES}{destination.pk}/change/")

    assert page.context["adminform"].form["events"].value() == ["alert.opened"]
    assert "Not told of repeats." in client.get(PAGES).text


def test_unticking_every_message_is_refused_and_does_not_pass_for_saved(world):
    destination = mail(world, name="Ops", events=["alert.opened"])
    form = {"name": "Renamed", "recipients": "ops@example.com", "min_severity": "warn", "repeat_hours": 24}

    page = signed_in(world.admin).post(f"{PAGES}{destination.pk}/change/", form, follow=True)

    assert "Tick at least one of the messages" in page.text
    assert list(AlertDestination.objects.values_list("name", "events")) == [("Ops", ["alert.opened"])]
