"""Changing processes, variables, locks, machines, accounts, robots and environments."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.db import locking
from core.errors import Conflict
from jobs import commands, targets
from jobs.eligibility import open_jobs
from jobs.models import Account, Environment, Job, Lock, LockHolder, Machine, Process, Robot, Variable
from jobs.packages import versions
from jobs.packages.effects import Effect
from jobs.robots import admission
from jobs.signals import version_changed, versions_changing
from jobs.variables import rules
from tenants import deletion, editing
from tenants.access.actor import Actor
from tenants.editing import Edit, Editor
from tenants.models import Folder

HAS_OPEN_JOBS = gettext_lazy("%(name)s has jobs that have not ended. Stop them first.")


class ProcessEditor(Editor[Process]):
    model = Process
    fields = (
        "folder",
        "name",
        "description",
        "command",
        "environment",
        "input_arguments",
        "priority",
        "package",
        "pinned",
        "secrets",
        "variables",
        "locks",
        "retries",
        "retry_delay_seconds",
        "retry_backoff",
        "retry_exit_codes",
    )
    hidden = ("input_arguments",)

    def lock(self, edit: Edit[Process]) -> None:
        locking.lock(edit.actor.tenant)  # so that no version is published meanwhile
        if not edit.adding:
            versions_changing.send(Process, processes=[edit.obj])
        super().lock(edit)

    def complete(self, edit: Edit[Process]) -> None:
        versions.settle(edit)

    def validate(self, edit: Edit[Process]) -> None:
        process = edit.obj
        if not process.command:
            raise ValidationError({"command": _("Give a command, or choose a package.")})
        if any(secret.folder_id != process.folder_id for secret in edit.value("secrets")):
            raise ValidationError({"secrets": _("Choose secrets of the process's folder.")})
        variables = edit.value("variables")
        if any(variable.folder_id != process.folder_id for variable in variables):
            raise ValidationError({"variables": _("Choose variables of the process's folder.")})
        field = "variables" if edit.changes("variables") else "secrets"
        rules.check_names_differ(process, variables, edit.value("secrets"), field)
        rules.check_size(process, variables, "variables")
        targets.check_arguments(process.input_arguments, process.package.arguments if process.package else {})

    def after_change(self, edit: Edit[Process]) -> None:
        if not edit.adding and edit.changes("package"):
            # Each receiver answers with what it changed, if anything.
            answers = [effect for _receiver, effect in version_changed.send(Process, edit=edit) if effect]
            edit.obj.effects = [_change_of_version(edit), *answers]


def _change_of_version(edit: Edit[Process]) -> Effect:
    process, earlier = edit.obj, edit.before["package"]
    names = {"process": process, "old": earlier, "new": process.package}
    if process.package is None:
        return Effect("package_removed", _("Process %(process)s stops using %(old)s.") % names)
    if earlier is None:
        message = _("Process %(process)s runs %(new)s in place of its own command: %(command)s")
        command = commands.spell(edit.before["command"])
        return Effect("command_replaced", message % (names | {"command": command}), destructive=True)
    return Effect("version_changed", _("Process %(process)s moves from %(old)s to %(new)s.") % names)


class VariableEditor(Editor[Variable]):
    model = Variable
    fields = ("folder", "name", "description", "value")

    def lock(self, edit: Edit[Variable]) -> None:
        locking.lock(edit.actor.tenant)  # so that what its processes list stays as it was checked
        super().lock(edit)

    def validate(self, edit: Edit[Variable]) -> None:
        variable = edit.obj
        rules.check_name(variable.name, "ERP_URL")
        if not (isinstance(variable.value, str) and rules.fits(variable.value)):
            raise ValidationError({"value": _("A variable is text of at most 32,000 bytes, without NUL.")})
        if edit.adding or not edit.changes("name", "value"):
            return
        for process in variable.processes.prefetch_related("variables", "secrets"):
            variables = [variable, *(other for other in process.variables.all() if other != variable)]
            rules.check_names_differ(process, variables, process.secrets.all(), "name")
            rules.check_size(process, variables, "value")


class LockEditor(Editor[Lock]):
    model = Lock
    fields = ("name", "capacity")

    def validate(self, edit: Edit[Lock]) -> None:
        if not edit.adding and (holders := edit.obj.holders.count()) > edit.obj.capacity:
            message = _("%d jobs hold this lock now. Lower its capacity once enough of them have ended.")
            raise ValidationError({"capacity": message % holders})


class MachineEditor(Editor[Machine]):
    model = Machine
    fields = ("name", "runtimes", "folders", "allowed_accounts", "allowed_hostnames")

    def validate(self, edit: Edit[Machine]) -> None:
        for name in ("allowed_accounts", "allowed_hostnames"):
            old, new = edit.before.get(name), edit.value(name)
            if old and not (new and all(each in old for each in new)):
                edit.actor.require_lasting()  # It lets more in.

    def after_change(self, edit: Edit[Machine]) -> None:
        if not edit.adding and edit.changes("allowed_accounts", "allowed_hostnames"):
            admission.forget_refusals(edit.obj)

    def remove(self, actor: Actor, obj: Machine) -> None:
        for robot in obj.robots.order_by("pk"):
            editing.delete(actor, robot)
        obj.delete()


class AccountEditor(Editor[Account]):
    model = Account
    fields = ("name",)


class RobotEditor(Editor[Robot]):
    model = Robot
    fields = ("machine", "hostname", "account", "drained")
    fixed = ("machine", "hostname", "account")
    unique_field = "hostname"


class EnvironmentEditor(Editor[Environment]):
    model = Environment
    fields = ("name", "robots")


def refuse_if_open_jobs(obj: object, needing_it: Q) -> None:
    if open_jobs().filter(needing_it).exists():
        raise Conflict(HAS_OPEN_JOBS % {"name": obj}, code="open_jobs")


@receiver(pre_delete, sender=Folder)
def keep_machines_narrow(instance: Folder, **kwargs: Any) -> None:
    """The same refusal, for a folder that is deleted without its editor."""
    deletion.refuse_if_blocked(Actor.system(instance.tenant), instance)


def _block_by_open_jobs(link: str) -> None:
    """Clearing the link instead would let such a job run anywhere."""
    model: Any = Job._meta.get_field(link).related_model
    deletion.block(
        model, lambda actor, rows: open_jobs().filter(**{f"{link}__in": rows}), HAS_OPEN_JOBS, "open_jobs"
    )


for _link in ("process", "package", "for_machine", "for_account", "for_robot", "robot"):
    _block_by_open_jobs(_link)

# A machine that lost its last folder would begin to serve them all.
deletion.protect(Machine, "folders", gettext_lazy("Take this folder off these machines first: %(names)s."))
deletion.protect(Process, "secrets")
deletion.protect(Process, "variables")
deletion.protect(Process, "locks")
deletion.block(
    Lock,
    lambda actor, rows: Job.objects.filter(pk__in=LockHolder.objects.filter(lock__in=rows).values("job")),
    gettext_lazy(
        "%(name)s is held by a job. Wait for it to end, or release its locks if its outcome is unknown."
    ),
    "lock_held",
)
