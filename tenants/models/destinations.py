import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from tenants.access.rights import Right
from tenants.models.base import Scoped
from tenants.models.records import Alert, Severity
from tenants.models.tenancy import Folder, InTenant


class AlertEvent(models.TextChoices):
    OPENED = "alert.opened", _("A new alert")
    REPEATED = "alert.repeated", _("An open alert has repeated")
    RESOLVED = "alert.resolved", _("An alert has resolved itself")
    DIGEST = "alert.digest", _("In a storm, one summary in place of many messages")
    AUDIT_HEAD = "audit.head", _("Each day, the head of the audit log's chain, for auditors to keep")


def every_event() -> list[str]:
    """The default events: all those about alerts. The audit log's head goes only where it is asked for."""
    return [event for event in AlertEvent.values if event != AlertEvent.AUDIT_HEAD]


class AlertDestination(InTenant):
    """Where alerts are sent: those of the whole tenant, or of the folder that owns it."""

    folder_path = "folder"
    read_right = Right.ADMINISTER  # a webhook's URL is often a credential

    class Kind(models.TextChoices):
        EMAIL = "email", _("Email")
        WEBHOOK = "webhook", _("Webhook")
        SLACK = "slack", _("Slack")
        TEAMS = "teams", _("Microsoft Teams")

    folder = models.ForeignKey(
        Folder,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="alert_destinations",
        verbose_name=_("belongs to folder"),
        help_text=_("It then gets that folder's alerts only, and the folder's administrators manage it."),
    )
    kind = models.CharField(_("type"), max_length=7, choices=Kind)
    enabled = models.BooleanField(_("enabled"), default=True)
    min_severity = models.CharField(
        _("lowest severity"),
        max_length=5,
        choices=Severity,
        default=Severity.WARN,
        help_text=_("Alerts of this severity and higher are sent."),
    )
    recipients = models.JSONField(_("recipients"), default=list, blank=True)
    url = models.CharField(_("URL"), max_length=2000, blank=True)
    folders = models.ManyToManyField(
        Folder,
        blank=True,
        related_name="+",
        verbose_name=_("only these folders"),
        help_text=_("Leave empty for all."),
    )
    kinds = models.JSONField(_("only these kinds"), default=list, blank=True)
    events = models.JSONField(_("messages"), default=every_event)
    repeat_hours = models.PositiveSmallIntegerField(
        _("hours between repeats"),
        default=24,
        validators=[MinValueValidator(1), MaxValueValidator(24 * 30)],
        help_text=_("An alert that stays open is sent again when it repeats, at most this often."),
    )
    secret_seed = models.UUIDField(default=uuid.uuid4, editable=False)  # useless without the secret key
    not_before = models.DateTimeField(null=True, editable=False)  # as its receiver's Retry-After asked

    class Meta(InTenant.Meta):
        verbose_name = _("alert destination")

    def wants(self, severity: str) -> bool:
        return Severity.values.index(severity) >= Severity.values.index(self.min_severity)

    def covers(self, alert: Alert) -> bool:
        """Whether this destination's filters let the alert through. Prefetch `folders`."""
        folders = {self.folder_id} if self.folder_id else {folder.pk for folder in self.folders.all()}
        # An alert that a destination cannot be reached goes only to the other destinations.
        about_itself = (alert.object_type, alert.object_id) == (self._meta.model_name, self.pk)
        chosen = (not folders or alert.folder_id in folders) and (not self.kinds or alert.kind in self.kinds)
        return chosen and self.wants(alert.severity) and not about_itself


class AlertDelivery(Scoped):
    """One message for one destination: first the outbox, then the log. It commits with its alert."""

    tenant_path = "destination__tenant"
    folder_path = "destination__folder"
    read_right = Right.ADMINISTER

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        HELD = "held", _("Kept for a summary")
        SUMMED_UP = "summed_up", _("Sent in a summary")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Failed")

    key = models.UUIDField(default=uuid.uuid4, editable=False)  # the same in every attempt
    destination = HistoryLink(AlertDestination, related_name="deliveries", verbose_name=_("destination"))
    payload = models.JSONField(_("payload"))
    alert_id = models.BigIntegerField(null=True)
    alert_count = models.PositiveIntegerField(default=0)  # how many times the alert had come by then
    state = models.CharField(_("state"), max_length=9, choices=State, default=State.PENDING)
    failures = models.PositiveSmallIntegerField(default=0)  # since it was queued or retried by hand
    attempts = models.JSONField(_("attempts"), default=list)
    reached = models.JSONField(default=list)  # recipients that have the email, and are left out of a retry
    created_at = models.DateTimeField(_("created"))
    next_attempt_at = models.DateTimeField(_("next attempt"), null=True)
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("alert delivery")
        verbose_name_plural = _("alert deliveries")
        indexes = [
            # The sender reads due deliveries only.
            models.Index(fields=["next_attempt_at"], name="delivery_due"),
            # What a destination was last told of an alert, and how much it has been told lately.
            models.Index(fields=["alert_id"], name="delivery_by_alert"),
            models.Index(fields=["destination", "created_at"], name="delivery_by_time"),
            models.Index(fields=["destination"], condition=models.Q(state="held"), name="delivery_held"),
        ]

    def __str__(self) -> str:
        return self.payload["data"]["message"]
