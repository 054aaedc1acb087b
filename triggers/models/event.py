import uuid

from django.db import models

from core.db.history_links import HistoryLink
from triggers.models.trigger import Trigger


class Event(models.Model):
    """Something that calls for one run: the end of upstream runs, a call, or a file."""

    trigger = HistoryLink(Trigger, db_index=False, related_name="events")
    key = models.CharField(max_length=64)  # A repeat of the event has the same key, so it is stored once.
    public_id = models.UUIDField(default=uuid.uuid4, unique=True)  # by which a caller asks about it
    arguments = models.JSONField(default=dict)  # emptied once its jobs have them
    reference = models.CharField(max_length=200, blank=True)  # for the item that it adds
    upstream_ids = models.JSONField(default=list)  # the runs that its run follows
    created_at = models.DateTimeField()

    # What became of it.
    handled_at = models.DateTimeField(null=True)
    run_id = models.BigIntegerField(null=True)
    item_id = models.BigIntegerField(null=True)
    refusal = models.TextField(blank=True)  # why its queue did not take it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "key"], name="event_kept_once")]
        indexes = [
            models.Index(fields=["trigger", "id"], condition=models.Q(handled_at=None), name="event_waiting"),
            # The rate of calls.
            models.Index(fields=["trigger", "created_at"], name="event_by_time"),
            # Retention.
            models.Index(fields=["handled_at"], name="event_by_age"),
        ]
