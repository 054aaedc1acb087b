import json

import pytest

from tenants.models import AuditEntry
from tests.support.time import utc
from triggers.models import Trigger

URL = "/odata/ProcessSchedules"
DO = "UiPath.Server.Configuration.OData"


@pytest.fixture
def schedule(clock, world):
    return {
        "Name": "Payroll",
        "ReleaseId": world.process(name="Pay").pk,
        "TimeZoneId": "W. Europe Standard Time",
        "StartProcessCron": "0 30 9 ? * MON-FRI",
        "StartStrategy": 2,
    }


def test_a_schedule_reads_back_equal_and_fires(clock, world, api, schedule, ok):
    robot = world.robot()
    sent = schedule | {
        "Enabled": True,
        "Description": "",
        "ReleaseName": "Pay",
        "StartProcessCron": "0 30 9 ? * mon-fri *",
        "StartProcessCronDetails": '{"type":5,"advancedCronExpression":"0 30 9 ? * mon-fri *"}',
        "JobPriority": "High",
        "SpecificPriorityValue": 65,
        "RuntimeType": "Unattended",
        "InputArguments": '{"zone": "süd", "n": 1}',
        "StopProcessExpression": "600",
        "StopStrategy": "SoftStop",
        "KillProcessExpression": "60",
        "AlertPendingExpression": "",
        "AlertRunningExpression": None,
        "StopProcessDate": "2028-01-01T00:00:00.000Z",
        "UseCalendar": False,
        "CalendarId": None,
        "ExecutorRobots": [],
        "MachineRobots": [{"MachineId": robot.machine_id, "RobotId": robot.pk, "SessionId": robot.pk}],
        "ItemsActivationThreshold": 0,
        "ConsecutiveJobFailuresThreshold": 0,
        "Tags": [{"Name": "finance"}],
    }
    made = api.post(URL, sent)
    assert made.status_code == 201, made.content
    read = ok(api.get(f"/acme/Default/orchestrator_{URL}({made.json()['Id']})"))
    assert {name: read[name] for name in sent} == sent
    assert read["ActivateOnJobComplete"] is False
    assert (read["TimeZoneIana"], read["StartProcessNextOccurrence"]) == (
        "Europe/Berlin",
        "2027-01-04T08:30:00Z",
    )

    clock.run_until("2027-01-04 08:31")
    first, second = world.jobs()
    assert first.scheduled_for == second.scheduled_for == utc("2027-01-04 08:30")
    assert (first.priority, first.input_arguments) == (65, {"zone": "süd", "n": 1})
    assert (first.stop_at, first.kill_at) == (utc("2027-01-04 08:40"), utc("2027-01-04 08:41"))
    assert (first.for_machine, first.for_account, first.for_hostname) == (
        robot.machine,
        robot.account,
        robot.hostname,
    )
    assert AuditEntry.objects.get(object_type="trigger", action="create").channel == "api"


def test_an_edit_elsewhere_replaces_the_spelling_that_was_sent(world, api, schedule, ok):
    key = ok(api.post(URL, schedule | {"InputArguments": '{"a": 1}', "StartProcessCronDetails": "{}"}))["Id"]
    world.update(Trigger.objects.get(), input_arguments={"a": 2}, cron="0 0 7 * * ?")
    read = ok(api.get(f"{URL}({key})"))
    assert (json.loads(read["InputArguments"]), read["StartProcessCronDetails"]) == ({"a": 2}, None)


def test_putting_back_what_was_read_changes_nothing(clock, world, api, ok):
    world.update(world.tenant, timezone="Europe/Amsterdam")
    robot = world.robot()
    triggers = [
        world.time_trigger(
            calendar=world.calendar(), missed_runs="run_all", priority=7, stop_strategy="kill"
        ),
        world.time_trigger(target="specific_robots", robots=[robot], timezone="Europe/Rome"),
        world.time_trigger(target="all_robots", timezone="Asia/Kolkata"),
        world.queue_trigger(max_jobs=3, items_per_job=10, account=robot.account, machine=robot.machine),
    ]
    entries = AuditEntry.objects.count()
    for trigger in triggers:
        assert api.put(f"{URL}({trigger.pk})", ok(api.get(f"{URL}({trigger.pk})"))).status_code == 204
    assert AuditEntry.objects.count() == entries
    assert ok(api.get(f"{URL}/{DO}.GetRobotIdsForSchedule(key={triggers[1].pk})"))["value"] == [robot.pk]


def test_a_changed_windows_zone_wins_over_the_old_iana_name(api, schedule, ok, refused):
    read = ok(api.post(URL, schedule))
    ok(api.put(f"{URL}({read['Id']})", read | {"TimeZoneId": "Tokyo Standard Time"}))
    assert Trigger.objects.get().timezone.key == "Asia/Tokyo"
    assert "TimeZoneIana" in refused(api.post(URL, schedule | {"Name": "B", "TimeZoneIana": "Asia/Tokyo"}))


def test_a_schedule_with_a_queue_is_a_queue_trigger(world, api, schedule, ok, refused):
    queue = world.queue()
    numbers = {"ItemsActivationThreshold": 31, "ItemsPerJobActivationTarget": 10, "MaxJobsForActivation": 3}
    sent = schedule | numbers | {"QueueDefinitionId": queue.pk, "StartStrategy": 1}
    read = ok(api.post(URL, sent))
    assert {name: read[name] for name in sent} == sent
    assert read["ActivateOnJobComplete"] is False
    world.add_items(queue, 60)
    assert len(world.jobs()) == 3
    assert "QueueDefinitionId" in refused(api.post(URL, sent | {"Name": "Second"}))


def test_activate_starts_only_what_the_queue_calls_for(world, api, ok, refused):
    trigger = world.queue_trigger(max_jobs=2, items_per_job=1)
    assert ok(api.post(f"{URL}({trigger.pk})/{DO}.Activate")) == {}
    assert world.jobs() == []
    world.add_items(trigger.queue, 1)
    world.take(world.robot())
    world.update(world.tenant, pending_jobs_strategy=True)  # the running job no longer counts
    ok(api.post(f"{URL}({trigger.pk})/{DO}.Activate"))
    assert [job.state for job in world.jobs()] == ["running", "pending"]
    assert AuditEntry.objects.latest("pk").action == "evaluate"
    refused(api.post(f"{URL}({world.time_trigger().pk})/{DO}.Activate"), 409)


@pytest.mark.parametrize(
    "field, value",
    [
        ("StartProcessCron", "30 9 * * 1-5"),
        ("TimeZoneId", "Moon Standard Time"),
        ("TimeZoneId", "../../x"),
        ("StartStrategy", 10_001),
        ("StopProcessExpression", "soon"),
        ("KillProcessExpression", "60"),
        ("InputArguments", "[1]"),
        ("InputArguments", '{"a": NaN}'),
        ("InputArguments", {"a": 1}),
        ("RunAsMe", True),
        ("JobFailuresGracePeriodInHours", 4),
        ("EntryPointPath", "Other.xaml"),
        ("StopProcessDate", "9999-12-31T23:59:59Z"),
        ("UseCalendar", True),
        ("CalendarKey", "60cdfa20-a752-49bb-b38a-8a3a835380fe"),
        ("MachineRobots", [{"MachineId": 1}, {"MachineId": 2}]),
        ("StartProcessCronDetails", "a\0b"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_its_name(api, schedule, refused, field, value):
    assert refused(api.post(URL, schedule | {field: value})).startswith(f"{field}: ")
    assert not Trigger.objects.exists()


def test_a_calendar_ties_a_schedule_to_the_tenants_zone(world, api, schedule, ok, refused):
    sent = schedule | {"CalendarId": world.calendar().pk, "UseCalendar": True}
    assert "Europe/Berlin" in refused(api.post(URL, sent))
    world.update(world.tenant, timezone="Europe/Amsterdam")
    assert ok(api.post(URL, sent))["TimeZoneIana"] == "Europe/Amsterdam"


def test_a_name_in_use_and_a_missing_row_have_orchestrators_numbers(api, schedule, ok, refused):
    key = ok(api.post(URL, schedule))["Id"]
    refused(api.post(URL, schedule), 409, 1001)
    assert api.delete(f"{URL}({key})").status_code == 204
    refused(api.get(f"{URL}({key})"), 404, 1002)
    refused(api.get("/odata/Buckets"), 404, 1002)


def test_set_enabled_changes_all_or_none(world, api, ok, refused):
    ids = [world.time_trigger().pk, world.queue_trigger().pk]
    refused(api.post(f"{URL}/{DO}.SetEnabled", {"enabled": False, "scheduleIds": [*ids, 999_999]}), 404, 1002)
    assert Trigger.objects.filter(enabled=True).count() == 2
    assert ok(api.post(f"{URL}/{DO}.SetEnabled", {"enabled": False, "scheduleIds": ids})) == {"value": True}
    assert not Trigger.objects.filter(enabled=True).exists()


def test_a_calendar_keeps_the_names_of_dates_that_stay(world, api, ok, refused):
    world.update(world.tenant, timezone="Europe/Berlin")
    dates = ["2027-12-25T00:00:00Z", "2027-12-25T23:00:00Z", "2027-05-01"]
    made = ok(api.post("/odata/Calendars", {"Name": "Bank", "ExcludedDates": dates}))
    assert made["ExcludedDates"] == [f"2027-{day}T00:00:00Z" for day in ("05-01", "12-25", "12-26")]
    assert made["TimeZoneId"] == "W. Europe Standard Time"
    assert all("ExcludedDates" not in each for each in ok(api.get("/odata/Calendars"))["value"])

    calendar, url = world.tenant.calendar_set.get(name="Bank"), f"/odata/Calendars({made['Id']})"
    calendar.days.filter(date="2027-12-25").update(name="Christmas")
    world.update(world.tenant, calendar_reason_required=True)
    fewer = made | {"ExcludedDates": dates[:1]}
    assert "reason" in refused(api.put(url, fewer))
    assert "TimeZoneId" in refused(api.put(url, fewer | {"TimeZoneId": "UTC"}))
    ok(api.put(f"{url}?reason=Merger", fewer))
    assert [day.name for day in calendar.days.all()] == ["Christmas"]
    entry = AuditEntry.objects.latest("pk")
    assert (sorted(entry.before), entry.reason) == (["2027-05-01", "2027-12-26"], "Merger")
