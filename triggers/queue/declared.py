"""Queue triggers that a package's manifest declares."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from core.db import locking
from core.errors import Conflict
from jobs.models import Process
from jobs.packages.effects import Effect
from jobs.signals import version_changed
from queues.models import Queue
from tenants import alerts, editing
from tenants.access.actor import Actor
from tenants.editing import Edit
from triggers.models import QueueTrigger, Trigger

SET_BY_PACKAGE = ("process", "queue", "min_items", "max_jobs", "items_per_job", "reassess_on_completion")


def declaration_of(process: Process) -> dict[str, Any] | None:
    return process.package.declared_trigger if process.package else None


def trigger_of(process: Process) -> QueueTrigger | None:
    return QueueTrigger.objects.filter(process=process, declared=True).first()


def queue_of(process: Process) -> Queue | None:
    """The declared queue, unless its name fits none or several."""
    declaration = declaration_of(process)
    named = Queue.named(declaration["queue"], process.folder_id) if declaration else []
    return named[0] if len(named) == 1 else None


@transaction.atomic
def add_trigger(actor: Actor, process: Process) -> Trigger:
    """Create the trigger that the process's package declares. The Package requirements page calls this."""
    locking.lock(actor.tenant)  # as a change of version does
    process.refresh_from_db()
    if trigger_of(process):
        raise Conflict(_("This trigger has already been added."))
    values = _usable_settings(process)
    name = _("%(process)s on %(queue)s") % {"process": process.name[:90], "queue": values["queue"]}
    values |= {"folder": process.folder, "name": name}
    return editing.editor_for(Trigger).save(actor, QueueTrigger(declared=True), values)


def check(edit: Edit[Trigger]) -> None:
    """Refuse a change to what the manifest sets, and a hand-made trigger in place of the declared one."""
    trigger = edit.obj
    if trigger.declared:
        changed = [name for name in SET_BY_PACKAGE if edit.changes(name)]
        declared = _settings(edit.before.get("process", trigger.process))
        if wrong := [name for name in changed if edit.value(name) != declared.get(name)]:
            raise ValidationError(dict.fromkeys(wrong, _("The package sets this. Publish a new version.")))
    elif edit.changes("process", "queue") and trigger.queue and trigger.queue == queue_of(trigger.process):
        message = _("The package declares this trigger. Add it on the process's Package requirements page.")
        raise ValidationError({"queue": message})


@receiver(version_changed)
def follow_version(edit: Edit[Process], **kwargs: Any) -> Effect | None:
    process, earlier = edit.obj, edit.before["package"]
    trigger = trigger_of(process)
    if trigger is None or declaration_of(process) == earlier.declared_trigger:
        return None
    if declaration_of(process) is None:
        return _drop(edit.actor, trigger, process)
    try:
        return _follow(edit.actor, trigger, process)
    except ValidationError as error:
        message = _("Trigger %(trigger)s cannot follow %(package)s. %(why)s")
        why = " ".join(error.messages)
        raise Conflict(message % {"trigger": trigger, "package": process.package, "why": why}) from None


def _follow(actor: Actor, trigger: Trigger, process: Process) -> Effect | None:
    settings = _usable_settings(process)
    changes = [
        f"{Trigger._meta.get_field(name).verbose_name} {getattr(trigger, name)} → {value}"  # type: ignore[union-attr]
        for name, value in settings.items()
        if getattr(trigger, name) != value
    ]
    editing.update(actor.because(_("%s changed its declaration.") % process.package), trigger, **settings)
    if not changes:
        return None
    message = _("Trigger %(trigger)s follows the declaration of %(package)s: %(changes)s.")
    names = {"trigger": trigger, "package": process.package, "changes": "; ".join(changes)}
    return Effect("trigger_changed", message % names, destructive=True)


def _drop(actor: Actor, trigger: Trigger, process: Process) -> Effect:
    reason = _("%s no longer declares it.") % (process.package or process)
    names = {"trigger": trigger, "reason": reason, "queue": trigger.queue}
    message = _("Trigger %(trigger)s was deleted. %(reason)s") % names
    alerts.report(alerts.Kind.TRIGGER_UNDECLARED, trigger.pk, process, message)
    effect = _(
        "Trigger %(trigger)s is deleted with its history, so items in %(queue)s start no job. %(reason)s"
    )
    deleted = Effect("trigger_deleted", effect % names, destructive=True)
    editing.delete(actor.because(reason), trigger)
    return deleted


def _settings(process: Process) -> dict[str, Any]:
    always = {"process": process, "queue": queue_of(process), "reassess_on_completion": True}
    return (declaration_of(process) or {}) | always


def _usable_settings(process: Process) -> dict[str, Any]:
    declaration, settings = declaration_of(process), _settings(process)
    if declaration is None:
        raise Conflict(_("The package of %s declares no trigger.") % process)
    if settings["queue"] is None:
        message = _("Folder %(folder)s needs one queue named %(queue)s. Create it first.")
        raise Conflict(message % {"folder": process.folder, "queue": declaration["queue"]})
    return settings
