from typing import ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from triggers.models import Kind, Run, RunState, Trigger
from triggers.models.own_settings import OwnSettings, Setting
from triggers.models.trigger import OfKind


class When(models.TextChoices):
    SUCCEEDED = "succeeded", _("Have succeeded")
    FAILED = "failed", _("Have failed")
    ENDED = "ended", _("Have ended, either way")


def is_met(when: str, state: str) -> bool:
    return state != RunState.RUNNING and when in (When.ENDED, state)


class AfterSettings(models.Model):
    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="after_settings")
    when = models.CharField(_("when their runs"), max_length=10, choices=When, default=When.SUCCEEDED)


class AfterTrigger(OwnSettings, Trigger):
    KIND, SETTINGS = Kind.AFTER, "after_settings"
    objects: ClassVar[OfKind] = OfKind()
    when = Setting()

    class Meta:
        proxy = True
        verbose_name = _("after trigger")


class Arrival(models.Model):
    """The end of one upstream run, at a trigger that has several upstreams."""

    trigger = HistoryLink(Trigger, db_index=False, related_name="arrivals")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    due_at = models.DateTimeField()  # of the run
    examined = models.BooleanField(default=False)  # It has been compared with earlier arrivals.
    used = models.BooleanField(default=False)
    match = models.BigIntegerField(null=True)  # shared by the arrivals that were used together

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "run"], name="run_arrives_once")]
        indexes = [
            models.Index(fields=["trigger"], condition=models.Q(examined=False), name="arrival_new"),
            models.Index(fields=["trigger", "used", "due_at"], name="arrival_by_date"),
        ]
