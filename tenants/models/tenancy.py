import math
import uuid
from zoneinfo import ZoneInfo

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from timezone_field import TimeZoneField

from core.zones import host_zone
from tenants import clock
from tenants.models.base import Scoped

DEFAULT_TENANT = "Default"
DEFAULT_FOLDER = "Shared"


class Pausable(models.Model):
    paused_at = models.DateTimeField(_("paused at"), null=True, editable=False)
    paused_until = models.DateTimeField(_("paused until"), null=True, editable=False)

    class Meta:
        abstract = True

    @property
    def paused(self) -> bool:
        """False once `paused_until` has passed, even if the scheduler has not yet cleared the pause."""
        return self.paused_at is not None and (self.paused_until is None or clock.now() < self.paused_until)

    @property
    def pause_holds_before(self) -> float:
        """The pause's end as a Unix time: infinity if it has no end, and minus infinity if there is none."""
        if self.paused_at is None:
            return -math.inf
        return self.paused_until.timestamp() if self.paused_until else math.inf


class Tenant(Scoped, Pausable):
    tenant_path = "pk"

    name = models.CharField(_("name"), max_length=100, unique=True)
    timezone = TimeZoneField(
        _("time zone"), blank=True, null=True, help_text=_("Leave empty to use the host's time zone.")
    )
    queue_recheck_minutes = models.PositiveIntegerField(
        _("queue re-check interval"),
        default=30,
        validators=[MinValueValidator(10), MaxValueValidator(7 * 24 * 60)],
        help_text=_("Minutes between routine checks of every queue trigger. At least 10."),
    )
    pending_jobs_strategy = models.BooleanField(
        _("pending-jobs strategy"),
        default=False,
        help_text=_("Queue triggers count only pending jobs, and not running ones."),
    )
    calendar_reason_required = models.BooleanField(_("calendar changes need a reason"), default=False)
    retention_days = models.PositiveIntegerField(
        _("retention"),
        default=90,
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
        help_text=_("Days to keep ended jobs, ended items and firings."),
    )

    class Meta:
        verbose_name = _("tenant")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return self.timezone or host_zone()


class InTenant(Scoped):
    """Something named, that a whole tenant shares."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, verbose_name=_("tenant"))
    name = models.CharField(_("name"), max_length=100)

    class Meta:
        abstract = True
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "name"],
                name="%(class)s_name_in_tenant",
                violation_error_code="name_in_use",
                violation_error_message=_("This name is already in use."),
            )
        ]

    def __str__(self) -> str:
        return self.name


class Folder(InTenant, Pausable):
    folder_path = "pk"

    key = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)

    class Meta(InTenant.Meta):
        verbose_name = _("folder")


class InFolder(Scoped):
    """Something named, that a folder holds."""

    tenant_path = "folder__tenant"
    folder_path = "folder"

    folder = models.ForeignKey(Folder, models.PROTECT, verbose_name=_("folder"))
    name = models.CharField(_("name"), max_length=200)
    description = models.TextField(_("description"), blank=True, max_length=2000)
    key = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)

    class Meta:
        abstract = True
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["folder", "name"],
                name="%(class)s_name_in_folder",
                violation_error_code="name_in_use",
                violation_error_message=_("This name is already in use in this folder."),
            )
        ]

    def __str__(self) -> str:
        return self.name
