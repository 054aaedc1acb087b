"""What the server records: audit entries, alerts, heartbeats and deletions."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants import clock
from tenants.access.rights import Right
from tenants.alert_kinds import Kind
from tenants.models.base import Scoped
from tenants.models.tenancy import Folder, Tenant


class Channel(models.TextChoices):
    ADMIN = "admin", _("Admin")
    API = "api", _("API")
    COMMAND = "command", _("Command")
    SYSTEM = "system", _("System")


class AuditEntry(Scoped):
    """Names are copied and links are unconstrained, so that an entry outlives its object and its user."""

    folder_path = "folder"
    read_right = Right.AUDIT
    append_only = True

    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    folder = models.ForeignKey(Folder, models.DO_NOTHING, db_constraint=False, null=True, related_name="+")
    at = models.DateTimeField(_("time"), default=clock.now)
    actor = models.CharField(_("actor"), max_length=200)
    channel = models.CharField(_("channel"), max_length=10, choices=Channel)
    action = models.CharField(_("action"), max_length=40)
    object_type = models.CharField(_("type"), max_length=40)
    object_id = models.BigIntegerField()
    object_name = models.TextField(_("object"))
    before = models.JSONField(_("before"), default=dict)
    after = models.JSONField(_("after"), default=dict)
    reason = models.TextField(_("reason"), blank=True)
    # Null unless the change was a request. Its actor is then the one who asked.
    approved_by = models.CharField(_("approved by"), max_length=200, null=True)

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit log")
        indexes = [
            # A tenant's log, newest first.
            models.Index(fields=["tenant", "-id"], name="audit_by_tenant"),
            # The history of one object.
            models.Index(fields=["object_type", "object_id"], name="audit_by_object"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.object_name}"


class Severity(models.TextChoices):
    INFO = "info", _("Info")
    WARN = "warn", _("Warn")
    ERROR = "error", _("Error")


def kind_choices() -> list[tuple[str, str]]:
    return [(kind.code, kind.cause) for kind in Kind]


class Alert(Scoped):
    folder_path = "folder"
    write_right = Right.OPERATE

    tenant = models.ForeignKey(Tenant, models.CASCADE, verbose_name=_("tenant"))
    folder = models.ForeignKey(Folder, models.CASCADE, null=True, verbose_name=_("folder"))
    kind = models.CharField(_("kind"), max_length=20, choices=kind_choices, default=Kind.OTHER.code)
    topic = models.CharField(max_length=100)
    severity = models.CharField(_("severity"), max_length=5, choices=Severity)
    message = models.TextField(_("message"))
    object_type = models.CharField(_("type"), max_length=40)
    object_id = models.BigIntegerField()
    object_name = models.TextField(_("about"))
    count = models.PositiveIntegerField(_("times"), default=1)
    first_at = models.DateTimeField(_("first"))
    last_at = models.DateTimeField(_("last"))
    acknowledged_at = models.DateTimeField(_("acknowledged"), null=True)
    acknowledged_by = models.CharField(_("acknowledged by"), max_length=200, blank=True)
    resolved_at = models.DateTimeField(_("resolved"), null=True)  # when its cause had gone

    OPEN = models.Q(acknowledged_at=None, resolved_at=None)

    class Meta:
        verbose_name = _("alert")
        indexes = [
            models.Index(fields=["kind", "id"], condition=models.Q(resolved_at=None), name="alert_unresolved")
        ]
        constraints = [
            # Repeats merge into the open alert on their topic.
            models.UniqueConstraint(
                fields=["tenant", "topic"],
                condition=models.Q(acknowledged_at=None, resolved_at=None),
                name="one_open_alert",
            )
        ]

    def __str__(self) -> str:
        return self.message

    @property
    def key(self) -> str:
        """The part of its topic that tells this alert from others of its kind."""
        return self.topic.partition(":")[2]


class Heartbeat(models.Model):
    """When some web, scheduler or worker process last reached the database, and their latest gap."""

    part = models.CharField(max_length=20, primary_key=True)
    at = models.DateTimeField()
    up_since = models.DateTimeField()
    was_down_since = models.DateTimeField(null=True)


class DeletedObject(models.Model):
    """Something that has been deleted, and that history may still point at. See `tenants.leftovers`."""

    model = models.CharField(max_length=100)
    object_id = models.BigIntegerField()
    at = models.DateTimeField(default=clock.now)
