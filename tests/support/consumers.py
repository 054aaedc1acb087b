"""Plays the jobs of a queue trigger."""

from jobs.job_tokens import actor_for
from queues import claiming


def work(job, queue, status="successful"):
    """The job claims one item and gives it a result. The item, or None if there was none."""
    item = claiming.claim(actor_for(job), queue)
    if item:
        claiming.set_result(actor_for(job), item, status)
    return item
