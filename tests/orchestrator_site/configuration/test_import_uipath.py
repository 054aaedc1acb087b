import json

import pytest
from django.core.management import CommandError

from jobs.models import Machine, Process
from triggers.models import Trigger

CALENDAR = {"Id": 5, "Name": "Bank", "TimeZoneId": "W. Europe Standard Time"}
DATES = {"ExcludedDates": ["2027-12-25T00:00:00Z"]}


def schedule(number, **fields):
    return {
        **{"Id": number, "Name": f"Trigger {number}", "Enabled": True, "ReleaseId": 1, "ReleaseName": "Pay"},
        **{"StartProcessCron": f"0 {number % 60} 9 1/1 * ? *", "StartStrategy": 1, "ExecutorRobots": []},
        **{"TimeZoneId": "W. Europe Standard Time", "TimeZoneIana": "Europe/Amsterdam", "CalendarId": None},
        **{"StopProcessExpression": "", "StopStrategy": None, "RuntimeType": "Unattended", "RunAsMe": False},
        **{"ItemsActivationThreshold": 0, "MachineRobots": [], "Tags": [], "InputArguments": "{}", **fields},
    }


def page(entity, *rows, **envelope):
    return {"@odata.context": f"https://example.test/odata/$metadata#{entity}", "value": rows, **envelope}


SURROUNDINGS = [
    page(
        "Releases",
        {"Id": 1, "Name": "Pay", "ProcessKey": "Pay", "JobPriority": "High", "InputArguments": '{"a":"no"}'},
    ),
    page("QueueDefinitions", {"Id": 2, "Name": "Invoices", "MaxNumberOfRetries": 2, "SlaInMinutes": 60}),
    page("Machines", {"Id": 3, "Name": "Pool", "UnattendedSlots": 4, "LicenseKey": "a-machine-key"}),
    page(
        "Robots",
        {"Id": 4, "Name": "Modern", "Username": "corp\\bot", "MachineName": None},
        {
            "Id": 6,
            "Name": "Classic",
            "Username": "corp\\old",
            "MachineName": "PC1",
            "RobotEnvironments": "Prod",
        },
    ),
    page("Calendars", CALENDAR | {"ExcludedDates": []}),
    CALENDAR | DATES,
]


@pytest.fixture
def convert(commands):
    def run(*answers):
        texts = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in answers]
        files = [commands.file(text, f"answer{number}.json") for number, text in enumerate(texts)]
        return commands.run("import_uipath", *files, "--folder", "Finance")

    return run


@pytest.mark.slow
def test_200_triggers_arrive_disabled_once_the_commands_are_filled_in(commands, convert):
    kinds = [
        {"CalendarId": 5, "UseCalendar": True, "StopProcessExpression": "600", "StopStrategy": "Kill"},
        {"StartStrategy": 0, "ExecutorRobots": [{"Id": 6}], "StopProcessDate": "2020-01-01T00:00:00Z"},
        {"StartStrategy": 3, "MachineRobots": [{"MachineId": 3, "RobotId": 4, "SessionName": "vm1"}]},
        {"StartStrategy": -1, "SpecificPriorityValue": 85, "InputArguments": '{"at":"08:00"}'},
    ]
    rows = [schedule(number, **kinds[number % 4]) for number in range(1, 200)]
    rows.append(schedule(200, QueueDefinitionId=2, MaxJobsForActivation=3, ItemsPerJobActivationTarget=10))
    text = convert(
        page("ProcessSchedules", *rows[:100]), page("ProcessSchedules", *rows[100:]), *SURROUNDINGS
    )
    assert commands.notes.splitlines()[:-1] == [
        "Robot Modern: It has no machine, so it is carried over as account corp\\bot.",
        "Queue Invoices: Not carried over: SlaInMinutes.",
    ]
    assert "a-machine-key" not in text
    assert "process Finance/Pay, command: Replace TODO" in commands.refusal(text)

    commands.apply(text.replace("command: TODO", "command: [pay]"))
    assert Trigger.objects.filter(enabled=False, folder__name="Finance").count() == 200
    specific, narrowed, everywhere, restricted, queued = (
        Trigger.objects.get(name=f"Trigger {number}") for number in (1, 2, 3, 4, 200)
    )
    assert [str(robot) for robot in specific.robots.all()] == ["corp\\old@PC1"]
    assert (narrowed.job_count, narrowed.machine.name, narrowed.account.name) == (3, "Pool", "corp\\bot")
    assert (narrowed.hostname, narrowed.cron) == ("vm1", "0 2 9 1/1 * ? *")
    assert (everywhere.target, everywhere.priority, everywhere.input_arguments) == (
        "all_robots",
        85,
        {"at": "08:00"},
    )
    assert (restricted.timezone.key, restricted.stop_after_seconds) == ("Europe/Amsterdam", 600)
    assert [str(day) for day in restricted.calendar.days.all()] == ["2027-12-25"]
    assert (queued.queue.max_retries, queued.max_jobs, queued.items_per_job) == (2, 3, 10)
    assert not queued.reassess_on_completion
    assert (Process.objects.get().priority, Process.objects.get().input_arguments) == (65, {"a": "no"})
    assert Machine.objects.get(name="Pool").runtimes == 4


def test_what_cannot_be_carried_over_is_reported_by_name(commands, convert):
    rows = [
        schedule(1, Enabled=False, RunAsMe=True, Tags=[{"Name": "x"}]),
        schedule(2, StartProcessCron="0 9 * * *"),
        schedule(3, StartStrategy=0),
        schedule(4, CalendarId=99),
        schedule(5, Name="Trigger 1"),
        schedule(6, Name="Two\nlines", TimeZoneId="Moon"),
    ]
    text = convert(page("ProcessSchedules", *rows, **{"@odata.count": 9}))
    for note in [
        "ProcessSchedules: Only 6 of 9 are in these files.",
        "Trigger Trigger 1: Not carried over: RunAsMe.",
        "Trigger Trigger 1: Not carried over: Tags.",
        "Trigger Trigger 1: It was disabled in Orchestrator too.",
        "Trigger Trigger 1: Pay is not among the saved Releases",
        "Trigger Trigger 2: Left out. StartProcessCron “0 9 * * *”: ",
        "Trigger Trigger 3: Left out. Its robots are unknown.",
        "Trigger Trigger 4: Left out. Its Calendar is not among",
        "Trigger Trigger 1: Left out. Another trigger has the same name.",
        "Trigger Two lines: Left out. TimeZoneId: ",
    ]:
        assert note in commands.notes
        assert f"# {note}" in text
    assert "Left out altogether: 5;" in commands.notes
    commands.apply(text.replace("command: TODO", "command: [pay]"))
    assert Trigger.objects.get().name == "Trigger 1"


def test_answers_as_tools_save_them_give_the_same_file(convert):
    one, two = schedule(1, Description="Löhne"), schedule(2)
    whole = page("ProcessSchedules", one, two)
    assert {
        convert(json.dumps(whole, ensure_ascii=False, indent=4).encode("utf-16")),
        convert(json.dumps(whole, ensure_ascii=False).encode("utf-8-sig")),
        convert([one, two]),
        convert(whole, two),
        convert("\n".join(json.dumps(page("ProcessSchedules", row)) for row in (one, two)).encode()),
        convert([{name[0].lower() + name[1:]: value for name, value in row.items()} for row in (one, two)]),
    } == {convert(whole)}


@pytest.mark.parametrize(
    "answer, said",
    [
        (
            page("Calendars", CALENDAR),
            "Calendar Bank was saved without its ExcludedDates. Save odata/Calendars(5)",
        ),
        (page("Calendars", CALENDAR | {"ExcludedDates": []}), "without its ExcludedDates"),
        (CALENDAR, "without its ExcludedDates"),
        (page("Assets"), "Assets cannot be imported"),
        ({"message": "You are not authenticated!", "errorCode": 0}, "answered with an error: You are not"),
        (b"<html>Sign in</html>", "answer0.json: This is not JSON"),
        (b"", "The file is empty."),
    ],
)
def test_an_unusable_answer_is_refused_with_the_reason(convert, answer, said):
    with pytest.raises(CommandError) as refused:
        convert(answer)
    assert said in str(refused.value)


def test_an_argument_like_a_placeholder_brings_no_advice_to_fill_it(commands, convert):
    text = convert(page("Releases", {"Id": 1, "Name": "Pay", "InputArguments": '{"to":"${HOME}"}'}))

    assert "placeholders" not in commands.apply(text.replace("command: TODO", "command: [pay]"))
    assert Process.objects.get().input_arguments == {"to": "${HOME}"}
