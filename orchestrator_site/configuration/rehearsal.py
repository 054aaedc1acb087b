"""What a rehearsal of an apply needs in its copy of the database, and what it finds beside the changes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NoReturn

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Min, QuerySet
from django.utils.translation import gettext as _

from calendars.models import CalendarDay
from core.errors import NeedsApproval
from core.zones import spell
from jobs.eligibility import open_jobs
from jobs.models import LockHolder
from orchestrator_site.configuration.sections import SECTIONS, TENANT
from queues.models import ItemStatus, QueueItem
from tenants.access.actor import Actor
from tenants.models import Alert
from triggers.models import Firing, Outcome


def rows_needed(actor: Actor, *, prune: bool) -> Iterator[QuerySet[Any]]:
    """The configuration and, of the history, only what can keep something from being deleted."""
    for model in _configuration_models():
        yield model._base_manager.all()
    if prune:
        yield open_jobs().filter(folder__tenant=actor.tenant)
        yield LockHolder.objects.all()
        waiting = QueueItem.objects.filter(
            queue__folder__tenant=actor.tenant, status__in=[ItemStatus.NEW, ItemStatus.IN_PROGRESS]
        )
        yield QueueItem.objects.filter(pk__in=waiting.values("queue").annotate(one=Min("pk")).values("one"))


def runs_put_in_the_past(actor: Actor, began: datetime) -> list[str]:
    """A sentence for each run that the changes made since `began` have caused to be missed."""
    moved = Alert.objects.filter(tenant=actor.tenant, topic__startswith="moved:", last_at__gte=began)
    missed = Firing.objects.filter(
        trigger__in=moved.values("object_id"), outcome=Outcome.MISSED, last_at__gte=began
    )
    return [
        _("Trigger %(trigger)s misses its run of %(time)s. %(why)s")
        % {
            "trigger": each.trigger,
            "time": spell(each.scheduled_for, each.trigger.timezone),
            "why": each.reason,
        }
        for each in missed.select_related("trigger").order_by("pk")
        if each.scheduled_for
    ]


def ask_for_approval(held: list[NeedsApproval]) -> NoReturn:
    """A file is applied whole or not at all, so the rest of it waits too."""
    lines = []
    for each in held:
        try:
            lines.append(each.waits_as(each.submit()))
        except ValidationError as refusal:
            lines += [*each.messages, *refusal.messages, _("Apply first what this change depends on.")]
    raise NeedsApproval([*lines, _("Apply the file again once its requests are approved.")])


def _configuration_models() -> set[Any]:
    """The file's models, their many-to-many tables, all that they point at, and all that protects them."""
    found: set[Any] = set()
    waiting: list[Any] = [CalendarDay, *(section.model for section in (TENANT, *SECTIONS))]
    while waiting:
        if (model := waiting.pop()._meta.concrete_model) in found:
            continue
        found.add(model)
        for field in model._meta.get_fields(include_hidden=True):
            if isinstance(field, models.ManyToManyField):
                waiting.append(field.remote_field.through)
            elif (
                isinstance(field, models.ForeignKey | models.OneToOneRel)
                or getattr(field, "on_delete", None) is models.PROTECT
            ):
                waiting.append(field.related_model)
    return found
