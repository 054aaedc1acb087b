from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction

from core.db import bulk
from core.errors import Conflict
from jobs.job_tokens import actor_for
from queues import adding, claiming, endings
from queues.models import Queue, QueueItem
from tenants import editing
from tenants.access.actor import Actor
from tenants.models import AuditEntry, Channel, Folder
from tests.support.consumers import fail_next
from tests.support.threads import together


def add(world, queue, reference="", **values):
    return adding.add_item(world.actor, queue, {"content": {}, "reference": reference, **values})


def statuses(queue):
    return list(queue.items.order_by("pk").values_list("status", flat=True))


def job_holding_an_item(world, queue):
    world.queue_trigger(queue)
    add(world, queue)
    job = world.take(world.robot())
    return job, claiming.claim(actor_for(job), queue)


def test_deadlines_come_first_then_priority_then_age(clock, world):
    queue, soon, late = world.queue(), clock.now + timedelta(1), clock.now + timedelta(2)
    add(world, queue, "8", priority="low")
    add(world, queue, "6")
    add(world, queue, "7")
    add(world, queue, "5", priority="high")
    add(world, queue, "4", priority="low", deadline=soon)
    add(world, queue, "3", deadline=late)
    add(world, queue, "2", deadline=soon)
    add(world, queue, "1", priority="high", deadline=late)
    assert "".join(claiming.claim(world.actor, queue).reference for _ in range(8)) == "12345678"


def test_a_deferred_item_cannot_be_claimed_before_its_time(clock, world):
    queue = world.queue()
    item = add(world, queue, defer_until=clock.now + timedelta(minutes=1))
    clock.advance(seconds=59)
    assert claiming.claim(world.actor, queue) is None
    clock.advance(seconds=1)
    assert claiming.claim(world.actor, queue) == item


def test_an_application_failure_is_retried_after_the_delay_up_to_the_limit(clock, world):
    queue = world.queue(max_retries=2, retry_delay_seconds=30, unique_reference=True)
    first = add(world, queue, "A", content={"n": 1}, priority="high", deadline=clock.now + timedelta(1))
    for _ in range(3):
        last = fail_next(world.actor, queue)
        assert claiming.claim(world.actor, queue) is None
        clock.advance(seconds=30)
    assert statuses(queue) == ["retried", "retried", "failed"]
    for name in ("key", "content", "reference", "priority", "deadline"):
        assert getattr(last, name) == getattr(first, name)


def test_a_business_failure_is_final(world):
    queue = world.queue(max_retries=3)
    add(world, queue)
    fail_next(world.actor, queue, error_type="business")
    assert statuses(queue) == ["failed"]


def test_a_repeated_result_changes_nothing_and_another_is_refused(world):
    queue = world.queue(max_retries=3)
    add(world, queue)
    item = fail_next(world.actor, queue)
    claiming.set_result(world.actor, item, "failed")
    with pytest.raises(Conflict, match="not in progress"):
        claiming.set_result(world.actor, item, "successful")
    assert statuses(queue) == ["retried", "new"]


def test_a_long_reason_keeps_its_start_and_end(world):
    queue = world.queue()
    add(world, queue)
    reason = fail_next(world.actor, queue, reason="Traceback" + "x" * 10**6 + "KeyError").reason
    assert (reason[:9], reason[-8:], len(reason) < 10_010) == ("Traceback", "KeyError", True)


def test_a_postponed_item_returns_without_using_a_retry(clock, world):
    queue = world.queue()
    job, item = job_holding_an_item(world, queue)
    claiming.postpone(actor_for(job), item, clock.now + timedelta(hours=1))
    world.finish(job)
    assert claiming.claim(world.actor, queue) is None
    clock.advance(hours=1)
    again = claiming.claim(world.actor, queue)
    assert (again, again.retry_number) == (item, 0)


@pytest.mark.parametrize(
    ("retry_abandoned", "max_retries", "expected"),
    [(False, 1, ["abandoned"]), (True, 0, ["abandoned"]), (True, 1, ["abandoned", "new"])],
)
def test_an_item_is_abandoned_when_its_job_ends_without_a_result(
    world, retry_abandoned, max_retries, expected
):
    queue = world.queue(retry_abandoned=retry_abandoned, max_retries=max_retries)
    job, item = job_holding_an_item(world, queue)
    assert item.job_id == job.pk
    world.finish(job, exit_code=1)
    assert statuses(queue) == expected


def test_an_item_is_abandoned_after_24_hours(clock, world):
    queue = world.queue()
    add(world, queue)
    claiming.claim(world.actor, queue)
    for wait, status in [(24 * 3600 - 1, "in_progress"), (1, "abandoned")]:
        clock.advance(seconds=wait)
        endings.abandon_stale_items()
        assert statuses(queue) == [status]


def test_a_lost_job_keeps_its_item_and_may_report_late_but_claims_no_more(world):
    queue = world.queue()
    job, item = job_holding_an_item(world, queue)
    world.robot(job.robot.machine, job.robot.hostname)  # its agent restarts
    assert statuses(queue) == ["in_progress"]
    with pytest.raises(Conflict, match="claim nothing more"):
        claiming.claim(actor_for(job), queue)
    claiming.set_result(actor_for(job), item, "successful")
    assert (statuses(queue), "arrived late" in item.note) == (["successful"], True)


def test_a_job_cannot_settle_the_item_of_another(world):
    queue = world.queue()
    job, _item = job_holding_an_item(world, queue)
    add(world, queue)
    with pytest.raises(Conflict, match="someone else"):
        claiming.set_result(actor_for(job), claiming.claim(world.actor, queue), "successful")


def test_a_retry_by_hand_passes_the_limit_once_and_is_audited(world):
    queue = world.queue()
    add(world, queue)
    item = fail_next(world.actor, queue)
    endings.retry_item(world.actor, item)
    with pytest.raises(Conflict):
        endings.retry_item(world.actor, item)
    assert statuses(queue) == ["retried", "new"]
    assert AuditEntry.objects.filter(action="retry", object_id=item.pk).count() == 1


def test_a_deleted_item_is_never_claimed_and_frees_its_reference(world):
    queue = world.queue(unique_reference=True)
    endings.delete_item(world.actor, add(world, queue, "A"))
    assert claiming.claim(world.actor, queue) is None
    add(world, queue, "A")
    assert statuses(queue) == ["deleted", "new"]


def test_a_reference_is_unique_under_concurrent_adds(world):
    queue = world.queue(unique_reference=True)
    rows = [{"content": {}, "reference": str(n)} for n in range(20)]
    together(*[lambda: adding.add_items(world.actor, Queue.objects.get(), rows, "independent")] * 6)
    assert queue.items.count() == 20


@pytest.mark.parametrize(
    ("commit", "stored"),
    [("all_or_nothing", []), ("stop_on_first_failure", [0, 1, 2, 3, 4]), ("independent", [0, 1, 2, 3, 4, 6])],
)
def test_a_bad_item_that_follows_several_statements_of_good_ones(world, monkeypatch, commit, stored):
    monkeypatch.setattr(bulk, "ROWS_PER_STATEMENT", 2)
    trigger = world.queue_trigger()
    rows = [{"content": "bad" if n == 5 else {"n": n}} for n in range(7)]
    with transaction.atomic():
        world.queue(name="Made in the same transaction")
        result = adding.add_items(world.actor, trigger.queue, rows, commit)

    assert [(item.pk, item.content["n"]) for item in QueueItem.objects.order_by("pk")] == [
        (item.pk, n) for item, n in zip(result.added, stored, strict=True)
    ]
    assert (list(result.failed), len(world.jobs(trigger)), Queue.objects.count()) == ([5], bool(stored), 2)


def test_a_queue_with_waiting_items_cannot_be_deleted(world):
    queue = world.queue()
    item = add(world, queue)
    with pytest.raises(Conflict, match="still has items"):
        editing.delete(world.actor, queue)
    endings.delete_item(world.actor, item)
    editing.delete(world.actor, queue)
    assert not QueueItem.objects.exists()


def test_a_folder_that_shares_a_queue_uses_its_items_but_cannot_change_it(world):
    folder = world.create(Folder)
    queue = world.queue(shared_with=[folder])
    guest = Actor.for_user(world.user("administrator", folder), world.tenant, Channel.API)
    assert adding.add_item(guest, queue, {"content": {}}) == claiming.claim(guest, queue)
    with pytest.raises(PermissionDenied):
        editing.update(guest, queue, max_retries=1)
