"""The rows of the Triggers page, which are drawn with what the page has read once for all of them."""

from datetime import timedelta
from html import escape
from zoneinfo import ZoneInfo

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from tenants.models import Folder
from tests.support.browser import signed_in
from tests.support.time import utc
from triggers import control
from triggers.admin.listing import row_data
from triggers.after.models import AfterTrigger
from triggers.file.models import FileTrigger
from triggers.http.models import ApiTrigger
from triggers.models import Run, Trigger
from triggers.schedule.describe import describe
from triggers.templatetags.trigger_tags import from_now, short_moment

LIST = "/admin/triggers/trigger/"
MARKUP = "\"'><img src=x>"


def one_of_each(world, name):
    robot, process = world.robot(), world.process(name=name)
    aimed = {"target": "specific_robots", "robots": [robot], "calendar": world.calendar(name=name)}
    first = world.time_trigger(name=name, process=process, **aimed)
    world.time_trigger(process=process, machine=robot.machine, account=robot.account)
    world.queue_trigger(world.queue(name=name), process)
    world.create(AfterTrigger, name=f"{name} next", process=process, after=[first])
    world.create(ApiTrigger, queue=world.queue())
    world.create(
        FileTrigger, process=process, machine=robot.machine, hostname=robot.hostname, directory="/in"
    )
    control.start_now(world.actor, first)
    return first, robot


def test_rows_of_every_kind_add_no_query_and_their_names_stay_text(clock, world):
    client, counts = signed_in(world.admin), []
    for name in ("Plain", MARKUP):
        first, robot = one_of_each(world, name)
        first.firings.update(reason=name)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(LIST).text
        counts.append(sum(not query["sql"].startswith("PREPARE") for query in queries))

    assert counts[0] == counts[1]
    assert "<img src=x" not in page
    for label in ("Select ", "Disable: ", "Start now: ", "Edit: ", "Clone: "):
        assert f'aria-label="{label}{escape(MARKUP)}"' in page
    assert f"do not run while it is disabled: {escape(MARKUP)} next. Disable it?" in page
    assert f'href="/admin/triggers/timetrigger/add/?copy={first.pk}"' in page
    assert f'formaction="{LIST}{first.pk}/start/"' in page
    assert str(robot) in page


def test_plain_sql_reads_the_rows_as_the_orm_does(clock, world):
    first, _robot = one_of_each(world, "Plain")
    stored = list(Trigger.objects.order_by("-pk"))
    ids = [each.pk for each in stored]

    loaded = row_data.load([*ids, 0], [])  # 0 stands for a trigger that was deleted meanwhile

    for name in ("pk", "cron", *row_data.SHOWN, *row_data.NAMED):
        assert [getattr(each, name) for each in loaded] == [getattr(each, name) for each in stored]
    assert [each.pk for each in loaded if each.is_followed] == [first.pk]


def test_a_row_has_its_own_last_firing_job_and_five_runs(clock, world):
    busy, quiet, idle = (world.time_trigger(count_jobs_by="none") for _ in range(3))
    for minute, trigger in enumerate([quiet, *[busy] * 6]):
        clock.set(f"2027-01-04 08:1{minute}")
        control.start_now(world.actor, trigger)
    for _job in range(2):
        world.finish(world.take(world.robot()), exit_code=1)

    history = row_data.history_of([busy.pk, quiet.pk, idle.pk])

    assert history.job_states == {busy.pk: "pending", quiet.pk: "faulted"}
    assert history.firings.keys() == history.runs.keys() == {busy.pk, quiet.pk}
    for trigger in (busy, quiet):
        firings = trigger.firings.order_by("pk").values_list("outcome", "reason", "last_at")
        runs = Run.objects.filter(trigger_id=trigger.pk).order_by("pk").values_list("pk", "state", "due_at")
        assert history.firings[trigger.pk] == firings.last()
        assert history.runs[trigger.pk] == list(runs)[-5:]


def test_the_question_before_disabling_only_counts_followers_out_of_sight(clock, world):
    first, hidden = world.time_trigger(), world.create(Folder, name="Hidden")
    for name, folder, enabled in (
        ("Seen", world.folder, True),
        ("Off", world.folder, False),
        ("X", hidden, True),
    ):
        process = world.process(folder=folder)
        world.create(AfterTrigger, name=name, folder=folder, process=process, after=[first], enabled=enabled)

    page = signed_in(world.user("operator", world.folder)).get(LIST).text

    assert "while it is disabled: Seen, 1 other trigger. Disable it?" in page


def test_remembered_words_follow_the_language_and_the_clock(clock):
    clock.set("2027-10-31 00:00")
    zone, instant = ZoneInfo("Europe/Berlin"), utc("2027-10-31 00:30")
    repeated = [each.astimezone(zone) for each in (instant, instant + timedelta(hours=1))]

    assert [short_moment(each, zone).split(", ")[1] for each in repeated] == [
        "02:30 CEST</time>",
        "02:30 CET</time>",
    ]
    assert "Monday" in describe("0 0 9 ? * MON")
    assert from_now(instant) == "in 30\xa0minutes"
    with translation.override("de"):
        assert "Montag" in describe("0 0 9 ? * MON")
        assert "Minuten" in from_now(instant)
    clock.set("2027-10-31 00:29:30")
    assert from_now(instant) == "within a minute"
    clock.set("2027-10-31 00:32:30")
    assert from_now(instant) == "2\xa0minutes ago"
    clock.set("2028-01-01 00:00")
    assert "Oct 2027" in short_moment(repeated[0], zone)
