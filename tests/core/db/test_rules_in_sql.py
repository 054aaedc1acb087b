"""Rules that a hot path has as plain SQL, and another path as a queryset. The two must agree."""

import random
from datetime import timedelta

from django.db import transaction
from django.db.models import Q

from jobs import eligibility
from jobs.models import Job, JobState, Machine
from jobs.robots import candidates
from queues import adding, claiming
from triggers.models import Run, RunState
from triggers.runs import verdicts


def test_a_claim_takes_items_in_one_order_with_and_without_a_filter(clock, world):
    queue, pick = world.queue(), random.Random(1)
    instants = [None, *(clock.now + timedelta(hours=hours) for hours in (1, 2, 4))]
    choices = {"priority": ["high", "normal", "low"], "deadline": instants, "defer_until": instants}
    rows = [{"content": {}} | {name: pick.choice(each) for name, each in choices.items()} for _ in range(30)]
    adding.add_items(world.actor, queue, rows)
    clock.advance(hours=3)

    def claimed(**narrowing):
        with transaction.atomic():
            items = list(iter(lambda: claiming.claim(world.actor, queue, **narrowing), None))
            transaction.set_rollback(True)
        return [item.pk for item in items]

    plain = claimed()
    assert plain == claimed(matching=Q(reference=""))
    assert set(plain) == set(claiming.claimable(queue.pk, clock.now).values_list("pk", flat=True))
    assert plain != sorted(plain)
    assert len(plain) < len(rows)


def test_dispatch_and_a_jobs_page_agree_on_which_machines_are_full(world):
    machine = world.machine(runtimes=2)
    *workers, spare = (world.robot(machine) for _ in range(3))
    world.queue_trigger(queue := world.queue(), max_jobs=2, items_per_job=1)
    world.add_items(queue, 2)
    answers = []
    for worker in (None, *workers):
        assert worker is None or world.take(worker)
        for runtimes in range(3):
            Machine.objects.update(runtimes=runtimes)
            answers.append(eligibility.full_machines().exists())
            assert candidates.standing_of(spare).machine_is_full == answers[-1]
    assert answers == [True, False, False, True, True, False, True, True, True]


def test_a_verdict_and_a_restart_agree_on_which_jobs_succeeded(world):
    world.queue_trigger(queue := world.queue())
    world.add_items(queue, 1)
    run, succeeded = Run.objects.get(), []
    for state in JobState.values:
        for order in ("", "soft_stop", "kill"):
            Job.objects.update(state=state, stop_strategy=order)
            succeeded.append(run.jobs.filter(verdicts.SUCCESS).exists())
            assert (verdicts.by_attempts([run])[run.pk].state == RunState.SUCCEEDED) == succeeded[-1]
    assert sum(succeeded) == 1
