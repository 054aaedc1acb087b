"""Plays whoever works on a queue."""

from jobs.job_tokens import actor_for
from queues import claiming


def settle_next(actor, queue, status="successful", **result):
    """Claim one item and give it a result. The item, or None if there was none."""
    item = claiming.claim(actor, queue)
    if item:
        claiming.set_result(actor, item, status, **result)
    return item


def fail_next(actor, queue, **result):
    item = settle_next(actor, queue, "failed", **result)
    assert item, "no item was waiting"
    return item


def work(job, queue, status="successful"):
    return settle_next(actor_for(job), queue, status)
