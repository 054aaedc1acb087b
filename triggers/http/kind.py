"""API triggers, as the rest of the app sees them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models.signals import m2m_changed
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import bulk
from core.zones import spell
from jobs.secrets import encryption
from queues import adding
from queues.models import Queue
from tenants import alerts
from tenants.access.actor import Actor
from tenants.editing import Edit
from triggers import validation
from triggers.engine import history, inbox
from triggers.findings import Finding, Level
from triggers.http import secrets
from triggers.http.models import ApiSettings, ApiTrigger, with_slug
from triggers.kinds import TARGET_FIELDS
from triggers.models import Cause, Event, Firing, Kind, Outcome, Run, Target, Trigger

OWN = ("auth", "queue", "repeat_header", "repeat_field", "calls_per_minute", "slug", "call_mode")
CALLS_SHOWN = 20


def check_process_or_queue(edit: Edit[Any]) -> None:
    trigger, queue = edit.obj, edit.obj.queue
    if trigger.starts_jobs == bool(queue):
        raise ValidationError({"process": _("Choose either a process to start, or a queue to add to.")})
    if not queue:
        validation.check_target(edit)
        return
    if trigger.target != Target.DYNAMIC or edit.value("robots"):
        raise ValidationError({"target": _("A trigger that adds items starts no job, so it has no target.")})
    if trigger.has_deadline or (not edit.adding and trigger.followers.exists()):
        message = _("A trigger that adds items has no runs, so it can have no deadline and no followers.")
        raise ValidationError({"queue": message})
    if edit.changes("queue") and not queue.is_in_folders([trigger.folder_id]):
        raise ValidationError({"queue": _("Choose a queue of the trigger's folder, or one shared with it.")})


@receiver(m2m_changed, sender=Queue.shared_with.through)
def keep_queue_within_reach(instance: Any, action: str, pk_set: set[int], **kwargs: Any) -> None:
    """Otherwise a trigger would go on adding items from a folder that has lost its access to the queue."""
    if action != "pre_remove" or not isinstance(instance, Queue):
        return
    adding_to_it = ApiTrigger.objects.filter(api_settings__queue=instance)
    if trigger := adding_to_it.filter(folder__in=pk_set - {instance.folder_id}).order_by("name").first():
        message = _("An API trigger of folder %s adds to this queue. Change or delete that trigger first.")
        raise ValidationError({"shared_with": message % trigger.folder})


def check_secret_fits(edit: Edit[Any]) -> None:
    if not edit.adding and edit.changes("auth"):
        try:
            secrets.check(edit.obj.auth, secrets.secret_of(edit.obj), "auth")
        except encryption.KeyMissing as error:
            raise ValidationError({"auth": str(error)}) from None


def check_slug_is_free(edit: Edit[Any]) -> None:
    trigger = edit.obj
    others = ApiTrigger.objects.filter(folder=trigger.folder_id).exclude(pk=trigger.pk)
    # A copy is made disabled, with the slug of its original.
    if trigger.enabled and edit.changes("name", "slug", "enabled"):
        taken = others.filter(with_slug(trigger.slug or trigger.name), enabled=True)
        if other := (taken if trigger.slug else taken.exclude(api_settings__slug="")).first():
            raise ValidationError({"slug": _("Trigger %s answers at this slug. Give another.") % other})


class ApiKind(inbox.InboxKind):
    model = ApiTrigger
    label, add_label, icon = Kind.HTTP.label, gettext_lazy("Add API trigger"), "webhook"
    fields = (*OWN, *TARGET_FIELDS)
    stored_elsewhere = {name: ApiSettings._meta.get_field(name) for name in OWN}  # type: ignore[misc]
    related = ("api_settings__queue__folder", "robots__machine", "robots__account")
    checks = (check_process_or_queue, check_secret_fits, check_slug_is_free)
    cause = Cause.CALL
    events_bring_arguments = expects_daily_run = True
    needs_process = False

    def write(self, edit: Edit[Any]) -> None:
        if edit.adding:
            secrets.renew(edit.obj)
        super().write(edit)

    def start(self, trigger: Trigger, started_by: str, now: datetime) -> Firing:
        if trigger.starts_jobs:
            return super().start(trigger, started_by, now)
        firing = _add_item(trigger, Event(), now)
        firing.cause, firing.started_by = Cause.BY_HAND, started_by
        return history.record([firing])[0]

    def act_on(self, work: Sequence[tuple[Trigger, list[Event]]], now: datetime) -> list[Firing]:
        to_add = [
            (trigger, event) for trigger, waiting in work if not trigger.starts_jobs for event in waiting
        ]
        firings = [_add_item(trigger, event, now) for trigger, event in to_add]
        bulk.update([event for _trigger, event in to_add], ("handled_at", "item_id", "refusal", "arguments"))
        return firings + super().act_on([each for each in work if each[0].starts_jobs], now)

    def describe(self, trigger: Any) -> str:
        queue = trigger.api_settings.queue
        return _("When called, adds to %s") % queue if queue else _("When called")

    def diagnose(self, trigger: Any, now: datetime) -> Iterator[Finding]:
        yield from self.kept_events(trigger, now)
        last = trigger.calls.order_by("-pk").first()
        words = last and {"time": spell(last.at, trigger.timezone), "why": last.note}
        if last is None:
            yield Finding("waits_for_a_call", Level.FINE, _("It has not been called yet."))
        elif last.status >= 400:
            message = _("Its last call, at %(time)s, was refused: %(why)s") % words
            yield Finding("call_refused", Level.PROBLEM, message)
        else:
            yield Finding("waits_for_a_call", Level.FINE, _("Its last call came at %(time)s.") % words)

    def page_context(self, trigger: Any, now: datetime) -> dict[str, Any]:
        latest = list(
            trigger.calls.select_related("event").defer("event__arguments").order_by("-pk")[:CALLS_SHOWN]
        )
        runs = Run.objects.in_bulk([call.event.run_id for call in latest if call.event and call.event.run_id])
        return {"calls": [(call, call.event and runs.get(call.event.run_id)) for call in latest]}


def _add_item(trigger: Any, event: Event, now: datetime) -> Firing:
    queue, actor = trigger.api_settings.queue, Actor.system(trigger.folder.tenant)
    values = {"content": event.arguments | trigger.input_arguments, "reference": event.reference}
    event.handled_at, event.arguments = now, {}
    try:
        event.item_id = adding.add_item(actor, queue, values).pk
    except ValidationError as error:
        event.refusal = adding.describe(error)
        # Start now is no call, and its item holds nothing that a caller sent.
        why = _("The list of calls says why.") if event.pk else event.refusal
        reason = _("Queue %(queue)s refused the item. %(why)s") % {"queue": queue, "why": why}
        message = _("Trigger %(trigger)s added no item. %(why)s") % {"trigger": trigger, "why": reason}
        alerts.report(alerts.Kind.RUN_DROPPED, trigger.pk, trigger, message)
        return history.new_firing(trigger, now, cause=Cause.CALL, outcome=Outcome.ERROR, reason=reason)
    reason = _("Added an item to %s.") % queue
    return history.new_firing(trigger, now, cause=Cause.CALL, outcome=Outcome.ADDED, reason=reason)


kind = ApiKind()
