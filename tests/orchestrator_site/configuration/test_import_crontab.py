import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from textwrap import dedent
from zoneinfo import ZoneInfo

import pytest
import yaml
from cronsim import CronSim
from django.core.management import CommandError

from calendars.workdays import WorkingDays
from jobs.models import Process, Secret
from triggers import cron
from triggers.models import TimeTrigger
from triggers.schedule import Schedule, runs_in

CRONTAB = r"""
    # Edit this file to introduce tasks to be run by cron.
    # m h  dom mon dow   command
    @weekly /opt/rotate
    SHELL=/bin/bash
    MAILTO = "ops@example.com"
    PGPASSWORD='hunter 2'

    # Nightly backup,
    # für alle
    30 2 * * 7 nice -n 5 /opt/backup.sh "${HOME}" $(date +\%F) >> /var/log/b.log 2>&1
    CRON_TZ=America/New_York
    0 9 1,15 * Friday cd /srv && python3 pay.py
    #0 1 * * * /opt/old
    @reboot /opt/rotate
    0 22-2 * * * /opt/wraps
    0 0 30 2 * /opt/never
    0~30 * * * * /opt/random
    0 0 9 * * ? /opt/quartz
    0 1 * * * /opt/joined \
    export A=1
    PATH=$PATH:/opt # ours
    CRON_TZ=Mars/Olympus
    0 1 * * * /opt/elsewhere
"""


def imported(commands, text, *options, name="jobs"):
    return commands.run("import_crontab", commands.file(text, name), "--timezone", "Europe/Berlin", *options)


def test_a_crontab_is_applied_and_every_line_that_is_lost_is_reported(commands, world, clock):
    machine = world.machine()
    text = imported(commands, CRONTAB, "--folder", "Ops", "--machine", machine.name)
    report = commands.notes
    assert "placeholders" not in commands.apply(text)  # ${HOME} is the shell's

    triggers = TimeTrigger.objects.filter(folder__name="Ops", enabled=False, machine=machine)
    assert {each.name: (each.cron, each.timezone.key, each.description) for each in triggers} == {
        "jobs: rotate": ("0 0 0 ? * SUN", "Europe/Berlin", ""),
        "jobs: backup.sh": ("0 30 2 ? * SUN", "Europe/Berlin", "Nightly backup, für alle"),
        "jobs: pay.py": ("0 0 9 1,15 * ?", "America/New_York", ""),
        "jobs: pay.py, by weekday": ("0 0 9 ? * FRI", "America/New_York", ""),
    }
    backup = Process.objects.get(name="jobs: backup.sh")
    assert backup.command[-1].endswith('/opt/backup.sh "${HOME}" $(date +%F) >> /var/log/b.log 2>&1')
    assert list(backup.secrets.all()) == [Secret.objects.get(name="PGPASSWORD")]
    assert "hunter" not in text + report
    assert not Process.objects.get(name="jobs: rotate 2").triggers.exists()
    said = {5: "not mailed", 6: "not copied", 11: "ignore CRON_TZ", 12: "Enable both", 13: "commented out"}
    said |= {14: "reboot", 15: "22-2 ends before", 16: "never runs", 17: "random", 18: "five fields"}
    said |= {19: "does not join", 20: "no “export”", 21: "expands neither", 23: "Mars/Olympus"}
    for number, words in said.items():
        for where in (report, text):
            assert any(f"line {number}: " in line and words in line for line in where.splitlines()), number
    assert "Lines left out: 8" in report

    for trigger in triggers.filter(process__name="jobs: pay.py"):
        world.update(trigger, enabled=True, count_jobs_by="none")
    clock.run_until("2027-02-02")  # January 15 is a Friday, and February 1 a Monday.
    days = ["01-08", "01-15", "01-22", "01-29", "02-01"]
    assert [f"{job.scheduled_for:%m-%d %H}" for job in world.jobs()] == [f"{day} 14" for day in days]


def test_a_password_in_a_url_is_not_copied_and_one_in_a_command_is_reported(commands):
    written_out = [
        "mysqldump -u root -pletmein shop",
        "PGPASSWORD=letmein pg_dump shop",
        "curl -s -u bob:letmein https://erp.example",
        "curl -H 'Authorization: Bearer letmein' https://erp.example",
        "wget ftp://bob:letmein@erp.example",
        "/opt/run --password letmein",
    ]
    harmless = [
        'mysqldump -P3306 -p"$DB_PASS" shop && mkdir -pv out',
        "PGPASSWORD=$(cat ~/.pw) pg_dump shop",
        "curl https://erp.example:8443/to/bob@example.com",
    ]
    jobs = "".join(f"@daily {each}\n" for each in written_out + harmless)
    settings = "DB_URL=postgres://app:hunter2@db/app\nERP_URL=https://bob@erp.example:8443\n"

    text = imported(commands, f"{jobs}{settings}@daily /opt/run", "--format", "user")

    warned = [line.split(":")[0].split()[-1] for line in commands.notes.splitlines() if "a password" in line]
    assert warned == ["1", "2", "3", "4", "5", "6"]
    assert "hunter2" not in text + commands.notes
    assert yaml.safe_load(text)["processes"][-1]["secrets"] == ["DB_URL"]


def test_a_file_gives_the_same_however_it_was_saved(commands):
    clean = dedent(CRONTAB).lstrip("\n")
    expected = imported(commands, clean)

    for saved in (
        clean.replace("\n", "\r\n").encode("utf-8-sig"),
        clean.replace("\n", "\r").encode("utf-16"),
        clean.replace("\n", " \t\n  ").replace("30 2 * * 7 ", "30\t2 \t*\t*\t7\t").rstrip().encode(),
    ):
        assert imported(commands, saved) == expected


def test_the_systems_crontab_is_told_from_a_users_and_a_doubt_is_refused(commands, tmp_path):
    def read(text, *options, **where):
        document = yaml.safe_load(imported(commands, text, *options, **where))
        return document["time_triggers"][0].get("account"), document["processes"][0]["command"][-1]

    (tmp_path / "cron.d").mkdir()
    doubtful, as_deploy = "@daily deploy /opt/run", ("deploy", "cd || exit; /opt/run")

    assert read(doubtful, name="cron.d/app") == read(doubtful, "--format", "system") == as_deploy
    assert read(doubtful, "--format", "user") == (None, "cd || exit; deploy /opt/run")
    assert read("@daily python3 run.py") == (None, "cd || exit; python3 run.py")
    assert "any robot may run its jobs" in commands.notes
    assert read(f"{doubtful}\n@daily root true\n@daily /opt/forgot") == as_deploy
    assert "line 3: Left out. In the system's crontab" in commands.notes
    commands.apply(imported(commands, doubtful, name="cron.d/app"))
    assert TimeTrigger.objects.get().account.name == "deploy"
    for text, why in {
        doubtful: "line 1: “deploy” may be a user or a program",
        "name,date\n": "No job could be carried over.\n.*\n.*line 1: Left out",
        "@daily /x\n" * 5001: "limit of 5,000 lines",
        f"A={'a' * 9000}\n" + "@reboot /x\n" * 1200: "limit of 10 MB",
    }.items():
        with pytest.raises(CommandError, match=why):
            imported(commands, text)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a Unix shell")
def test_commands_get_the_variables_directory_and_input_that_cron_gives(commands, tmp_path):
    text = rf"""
        HOME={tmp_path}
        A = " padded $B "
        API_TOKEN=first
        @daily echo "[$A]" "$PWD" 100\% $API_TOKEN # a remark
        A=it's
        API_TOKEN=second
        @daily echo "$A" $API_TOKEN; cat # a remark%one 'two' \n%50\% $A
        SHELL={sys.executable}
        @daily import os; print(os.getcwd(), 7 \% 4)
    """
    processes = yaml.safe_load(imported(commands, text))["processes"]
    values = {"API_TOKEN": "first", "API_TOKEN_2": "second"}

    def output(process):
        given = {"PATH": os.defpath} | {name: values[name] for name in process["secrets"]}
        return subprocess.check_output(process["command"], env=given, text=True, stdin=subprocess.DEVNULL)

    assert list(map(output, processes)) == [
        f"[ padded $B ] {tmp_path} 100% first\n",
        "it's second\none 'two' \\n\n50% $A\n",
        f"{tmp_path} 3\n",
    ]


def random_field(rng, low, high, names=()):
    def term():
        first, last = sorted(rng.randint(low, high) for _ in range(2))
        if names and last - low < len(names) and rng.random() < 0.4:
            first, last = names[first - low], names[last - low]
        step = rng.choice([2, 3, 5, high + 1])
        return rng.choice([f"{first}", f"{first}", f"{first}-{last}", f"{first}-{last}/{step}", f"*/{step}"])

    return rng.choice(["*", term(), term(), f"{term()},{term()}", f"{low}-{high}"])


def our_times(document, process, start):
    """Of all its triggers together, so that one instant would show twice."""
    calendars = {each["name"]: each["weekly_days_off"] for each in document.get("calendars", ())}
    found = []
    for trigger in document["time_triggers"]:
        if trigger["process"] == process:
            days = WorkingDays(weekly_off=frozenset(calendars.get(trigger.get("calendar"), ())))
            schedule = Schedule(cron.parse(trigger["cron"]), ZoneInfo(trigger["timezone"]), days)
            runs = (run.at for run in runs_in(schedule.spans(start.date() - timedelta(days=1))))
            found += islice((at for at in runs if at > start), RUNS_COMPARED)
    return sorted(found)[:RUNS_COMPARED]


RUNS_COMPARED = 40
# Shortly before the clocks change. No zone here skips midnight: cronsim then gives hours that do not match.
STARTS = {
    "Europe/Berlin": ("2027-03-27 23:00", "2027-10-30 23:00"),
    "America/New_York": ("2027-03-14 05:00", "2027-11-07 04:00"),
    "Australia/Sydney": ("2027-10-02 14:00", "2027-04-03 14:00"),
}


def test_the_times_are_those_of_an_independent_cron_library(commands):
    rng = random.Random(23)
    months, weekdays = (
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
        ["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
    )
    expressions = [
        "30 2 * * *",
        "*/60 2 * * *",
        "0 */24 * * *",
        "10,40 1-3 * * *",
        "0-59/20 2 * * *",
        "0 * * * *",
    ]
    expressions += [
        "0 0 31 2 mon",
        "0 0 29 2 *",
        "0 9 1-31 * mon",
        "0 9 1 * 0-7",
        "0 9 */2 * 1",
        "0 9 13 * */5",
    ]
    while len(expressions) < 150:
        times = random_field(rng, 0, 59), random_field(rng, 0, rng.choice([3, 23]))
        month = rng.choice(["*", random_field(rng, 1, 12, months)])
        expressions.append(
            " ".join([*times, random_field(rng, 1, 28), month, random_field(rng, 0, 7, weekdays)])
        )
    zones = [rng.choice(list(STARTS)) for _ in expressions]
    lines = (
        f"CRON_TZ={zone}\n{each} /job{n}\n"
        for n, (each, zone) in enumerate(zip(expressions, zones, strict=True))
    )
    document = yaml.load(imported(commands, "".join(lines)), getattr(yaml, "CSafeLoader", yaml.SafeLoader))

    for number, (expression, zone) in enumerate(zip(expressions, zones, strict=True)):
        for start in (datetime.fromisoformat(each).replace(tzinfo=UTC) for each in STARTS[zone]):
            theirs = (at.astimezone(UTC) for at in CronSim(expression, start.astimezone(ZoneInfo(zone))))
            expected = list(takewhile(lambda at: at.year < 2100, islice(theirs, RUNS_COMPARED)))
            assert our_times(document, f"jobs: job{number}", start) == expected, (expression, zone, start)
