"""Dispatch and time limits beside many waiting jobs, and beside ones that are locked or broken."""

import random
from itertools import product
from unittest import mock

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from jobs import dispatch, lines, time_limits
from jobs.eligibility import Aim, FreeRobots, Wish, robots_for
from jobs.models import Environment, Job
from jobs.signals import job_starting
from tenants.models import Alert, AuditEntry, Folder
from tests.jobs.test_dispatch import drain, start
from tests.support.threads import locked_by_another
from triggers.control import start_now


def statements_of(action):
    action()  # The first call prepares the statements.
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries)


def bury(world):
    """Put more jobs that no robot matches before all others than the front of the jobs holds."""
    start(world, count=lines.FRONT + 1, priority=100, aim=Aim(machine_id=world.machine().pk))


def test_matching_takes_the_same_statements_whatever_the_number_of_folders(world):
    robots, counts = [world.robot().pk for _robot in range(3)], []
    for folders in (2, 6):
        for _folder in range(folders):
            start(world, world.process(folder=world.create(Folder)))
        counts.append(statements_of(lambda: dispatch.robots_to_wake(robots)))
    assert counts[0] == counts[1]


def test_one_robot_is_woken_for_each_job_longest_idle_first(world):
    robots = [world.robot() for _robot in range(5)]
    start(world, count=2)
    start(world, robots=[robots[0]])
    assert dispatch.robots_to_wake([robot.pk for robot in robots]) == {robot.pk for robot in robots[:3]}


def test_jobs_behind_unmatched_ones_are_found_and_keep_their_order(world):
    rng, robot, processes = random.Random(1), world.robot(), [world.process() for _process in range(3)]
    bury(world)
    assert not dispatch.has_work(robot)
    aims = [Aim(), Aim(account_id=robot.account_id), Aim(machine_id=robot.machine_id)]
    jobs = [
        start(world, rng.choice(processes), aim=rng.choice(aims), priority=rng.randint(1, 3))
        for _ in range(15)
    ]
    assert dispatch.has_work(robot)
    assert dispatch.robots_to_wake([robot.pk]) == {robot.pk}
    assert list(drain(world, robot)) == sorted(jobs, key=lambda job: (-job.priority, job.pk))


def test_the_matchers_form_of_the_rule_agrees_with_the_databases(world, other_world):
    folders = [world.folder, world.create(Folder)]
    machines = [world.machine(), world.machine(folders=folders[1:])]
    robots = [world.robot(*each) for each in product(machines, ["pc", "Läptop"], ["ann", "bob"])]
    environment, one = world.create(Environment, robots=robots[::3]), robots[0]
    free = FreeRobots([robot.pk for robot in [*robots, other_world.robot()]])
    aims = [
        Aim(*each)
        for each in product([None, one.pk], [None, one.account_id], [None, one.machine_id], ["", "PC"])
    ]
    for folder, environment_id, aim in product(folders, [None, environment.pk], aims):
        wish = Wish(world.tenant.pk, folder.pk, environment_id, *vars(aim).values())
        assert free.able(wish) == {robot.pk for robot in robots_for(folder.pk, environment_id, aim)}


@pytest.mark.only_on("postgresql")
def test_a_locked_job_is_passed_over_for_the_next_in_turn(world):
    robot, process = world.robot(), world.process()
    bury(world)
    first, last = start(world, process, priority=9), start(world, process, priority=1)
    second = start(world, priority=5)
    with locked_by_another(first):
        assert list(drain(world, robot)) == [second, last]


def test_a_job_that_cannot_be_started_stays_pending_and_holds_up_no_other(world):
    robot, broken, sound = world.robot(), start(world), start(world)

    def fail(job, **kwargs):
        if job == broken:
            raise ZeroDivisionError

    job_starting.connect(fail)
    try:
        assert world.take(robot) == sound
        world.finish(Job.objects.get(pk=sound.pk))
        with pytest.raises(ZeroDivisionError):
            world.take(robot)
    finally:
        job_starting.disconnect(fail)
    assert "could not be started" in Alert.objects.get().message
    assert world.take(robot) == broken


def test_trouble_in_the_database_is_not_blamed_on_the_job_that_was_starting(world):
    first, _second = (start_now(world.actor, world.time_trigger()).job_ids[0] for _ in range(2))
    robot = world.robot()
    with mock.patch.object(job_starting, "send", side_effect=[OperationalError("No space left"), []]):
        with pytest.raises(OperationalError):
            world.take(robot)
        assert world.take(robot).pk == first
    assert not Alert.objects.exists()


def overdue(clock, world, count):
    trigger = world.time_trigger(job_count=count, stop_after_seconds=60, stop_strategy="kill")
    start_now(world.actor, trigger)
    clock.advance(seconds=60)
    return trigger


def test_running_jobs_are_killed_before_pending_ones_are_stopped(clock, world, other_world):
    start_now(other_world.actor, other_world.time_trigger(stop_after_seconds=61, stop_strategy="kill"))
    running = other_world.take(other_world.robot())
    overdue(clock, world, 3)
    clock.advance(seconds=1)
    time_limits.enforce()

    kills = AuditEntry.objects.filter(action="kill").order_by("pk")
    assert [(each.object_id, each.after["state"]) for each in kills] == [
        (running.pk, "terminating"),
        *((job.pk, "stopped") for job in world.jobs()),
    ]


def test_a_job_past_its_time_limit_is_not_started_while_the_sweep_is_behind(clock, world, monkeypatch):
    monkeypatch.setattr(dispatch, "OVERDUE_IN_A_TAKE", 2)
    trigger = overdue(clock, world, 3)
    robot, fresh = world.robot(), start(world)

    assert world.take(robot) is None
    assert dispatch.has_work(robot)
    assert world.take(robot) == fresh
    assert [(job.state, job.started_at) for job in world.jobs(trigger)] == [("stopped", None)] * 3


@pytest.mark.only_on("postgresql")
def test_stopping_overdue_jobs_takes_the_same_statements_whatever_their_number(clock, world):
    counts = []
    for jobs in (2, 2, 9):  # The first round prepares the statements.
        trigger = world.queue_trigger(max_jobs=jobs, items_per_job=1, stop_after_seconds=60)
        world.add_items(trigger.queue, jobs)
        clock.advance(seconds=60)
        with CaptureQueriesContext(connection) as queries:
            time_limits.enforce()
        assert len(world.jobs(trigger, state="stopped")) == jobs
        counts.append(len(queries))
        world.update(trigger, enabled=False)
    assert counts[1] == counts[2]


@pytest.mark.only_on("postgresql")
def test_a_locked_job_or_process_puts_off_no_other_deadline(clock, world):
    trigger = world.queue_trigger(stop_after_seconds=60, count_jobs_by="process")
    world.add_items(trigger.queue, 1)
    held, *others = world.jobs(overdue(clock, world, 3))
    with locked_by_another(held, trigger.process):
        time_limits.enforce()
    assert world.jobs(state="stopped") == [*world.jobs(trigger), *others]
