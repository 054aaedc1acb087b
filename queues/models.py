import uuid
from collections.abc import Collection
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Lower
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from jobs.models import Job
from tenants.access.rights import Right
from tenants.models import Folder, InFolder, Scoped

MAX_REFERENCE = 200


class Queue(InFolder):
    max_retries = models.PositiveSmallIntegerField(
        _("retries"),
        default=0,
        validators=[MaxValueValidator(100)],
        help_text=_("How often an item is tried again after an application failure."),
    )
    retry_delay_seconds = models.PositiveIntegerField(
        _("retry delay in seconds"), default=0, validators=[MaxValueValidator(30 * 24 * 3600)]
    )
    retry_abandoned = models.BooleanField(
        _("retry abandoned items"), default=False, help_text=_("Such an item may be processed twice.")
    )
    unique_reference = models.BooleanField(_("unique references"), default=False)
    shared_with = models.ManyToManyField(
        Folder, blank=True, related_name="shared_queues", verbose_name=_("shared with")
    )
    content_schema = models.JSONField(
        _("content schema"),
        null=True,
        blank=True,
        help_text=_("A JSON Schema. An item whose content breaks it is refused."),
    )
    retention_days = models.PositiveIntegerField(
        _("retention"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(36_500)],
        help_text=_("Days to keep ended items. Leave empty to follow the tenant."),
    )

    class Meta(InFolder.Meta):
        verbose_name = _("queue")
        constraints = [
            # Scripts find a queue by its name, in any letter case.
            models.UniqueConstraint(
                "folder",
                Lower("name"),
                name="queue_name_in_folder",
                violation_error_code="name_in_use",
                violation_error_message=_("This name is already in use in this folder."),
            )
        ]

    @classmethod
    def in_folders(cls, folder_ids: Collection[int]) -> Q:
        shared = cls.shared_with.through.objects.filter(folder__in=folder_ids)
        return Q(folder__in=folder_ids) | Q(pk__in=shared.values("queue"))

    @classmethod
    def named(cls, name: str, folder_id: int) -> list[Self]:
        """What a name means in a folder: its own queue or, failing that, all those shared with it."""
        queues = list(cls.objects.filter(cls.in_folders([folder_id]), name__iexact=name))
        return [queue for queue in queues if queue.folder_id == folder_id] or queues

    def is_in_folders(self, folder_ids: Collection[int]) -> bool:
        return self.folder_id in folder_ids or any(each.pk in folder_ids for each in self.shared_with.all())


class ItemStatus(models.TextChoices):
    NEW = "new", _("New")
    IN_PROGRESS = "in_progress", _("In progress")
    SUCCESSFUL = "successful", _("Successful")
    FAILED = "failed", _("Failed")
    RETRIED = "retried", _("Retried")
    ABANDONED = "abandoned", _("Abandoned")
    DELETED = "deleted", _("Deleted")


class ItemPriority(models.TextChoices):
    HIGH = "high", _("High")
    NORMAL = "normal", _("Normal")
    LOW = "low", _("Low")


class ErrorType(models.TextChoices):
    APPLICATION = "application", _("Application")
    BUSINESS = "business", _("Business")


TO_BE_RETRIED = Q(status="new", retry_number__gt=0)
# Every New item is in one of these two parts, and each part has an index.
READY = Q(status="new") & (Q(defer_until=None) | Q(fell_due=True))
SET_ASIDE = Q(status="new", defer_until__isnull=False, fell_due=False)


class QueueItem(Scoped):
    tenant_path = "queue__folder__tenant"
    folder_path = "queue__folder"
    write_right = Right.OPERATE
    # Only those who may read data see these, and erasing empties them.
    DATA_FIELDS = ("content", "output", "progress", "reason", "retry_reason")

    key = models.UUIDField(default=uuid.uuid4, db_index=True)  # shared along a retry chain
    queue = models.ForeignKey(
        Queue, models.CASCADE, db_index=False, related_name="items", verbose_name=_("queue")
    )
    status = models.CharField(_("status"), max_length=12, choices=ItemStatus, default=ItemStatus.NEW)
    content = models.JSONField(_("content"))
    reference = models.CharField(_("reference"), max_length=MAX_REFERENCE, blank=True)
    priority = models.CharField(
        _("priority"), max_length=6, choices=ItemPriority, default=ItemPriority.NORMAL
    )
    defer_until = models.DateTimeField(_("deferred until"), null=True, blank=True)
    # It lets a deferred item into the index of ready items, once its time has come. See `queues.deferring`.
    fell_due = models.BooleanField(default=False, editable=False)
    deadline = models.DateTimeField(_("deadline"), null=True, blank=True)
    deadline_checked_at = models.DateTimeField(null=True)  # when housekeeping saw that it had passed
    # Claim order: items with a deadline first, each part by priority.
    rank = models.GeneratedField(
        expression=models.Case(models.When(deadline=None, then=3), default=0)
        + models.Case(
            models.When(priority="high", then=0), models.When(priority="normal", then=1), default=2
        ),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    retry_number = models.PositiveIntegerField(_("retry number"), default=0)
    # Who made this attempt by hand, and why. They are null in all other rows, so an add need not name them.
    retried_by = models.TextField(_("retried by"), null=True, blank=True)
    retry_reason = models.TextField(_("reason for the retry"), null=True, blank=True)

    # Unconstrained, so that retention can remove a job before its items.
    job = models.ForeignKey(
        Job, models.DO_NOTHING, null=True, db_constraint=False, db_index=False, related_name="items"
    )
    progress = models.TextField(_("progress"), blank=True)
    output = models.JSONField(_("output"), default=dict)
    error_type = models.CharField(_("error type"), max_length=12, choices=ErrorType, blank=True)
    reason = models.TextField(_("reason"), blank=True)
    note = models.TextField(_("note"), blank=True)  # ours, where `reason` is the claimer's

    created_at = models.DateTimeField(_("created"))
    started_at = models.DateTimeField(_("started"), null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)
    erased_at = models.DateTimeField(_("erased"), null=True, blank=True)

    class Meta:
        verbose_name = _("queue item")
        indexes = [
            # The next item to claim, and the count of waiting ones.
            models.Index(fields=["queue", "rank", "deadline", "id"], condition=READY, name="item_next"),
            # The next deferred item to fall due.
            models.Index(fields=["queue", "defer_until"], condition=SET_ASIDE, name="item_deferred"),
            # Whether any retry waits, among however many deferred items.
            models.Index(fields=["queue"], condition=TO_BE_RETRIED, name="item_to_be_retried"),
            # Deadlines that have yet to be checked.
            models.Index(
                fields=["deadline"],
                condition=Q(deadline__isnull=False, deadline_checked_at=None),
                name="item_due",
            ),
            # Items that may have been abandoned.
            models.Index(fields=["started_at"], condition=Q(status="in_progress"), name="item_held"),
            # Lists, newest first; a job's items; a search by reference; retention.
            models.Index(fields=["queue", "status", "-id"], name="item_by_status"),
            models.Index(fields=["job"], condition=Q(job__isnull=False), name="item_by_job"),
            models.Index(fields=["queue", "reference"], name="item_by_reference"),
            models.Index(fields=["ended_at"], condition=Q(ended_at__isnull=False), name="item_ended"),
        ]

    def __str__(self) -> str:
        return self.reference or f"#{self.pk}"

    @classmethod
    def in_folders(cls, folder_ids: Collection[int]) -> Q:
        return Q(queue__in=Queue.objects.filter(Queue.in_folders(folder_ids)))

    def is_in_folders(self, folder_ids: Collection[int]) -> bool:
        return self.queue.is_in_folders(folder_ids)

    @cached_property
    def tried_again(self) -> bool:
        """Whether a later attempt exists. A list reads it for all its rows, through `with_tried_again`."""
        return QueueItem.objects.filter(key=self.key, retry_number__gt=self.retry_number).exists()

    @property
    def shown_status(self) -> ItemStatus:
        """The status on pages. An abandoned attempt that the queue retried needs nobody, so it is Retried."""
        retried = self.status == ItemStatus.ABANDONED and self.tried_again
        return ItemStatus.RETRIED if retried else ItemStatus(self.status)


def has_later_attempt() -> Exists:
    """For a queryset of items."""
    return Exists(QueueItem.objects.filter(key=OuterRef("key"), retry_number__gt=OuterRef("retry_number")))


def with_tried_again(items: models.QuerySet[Any]) -> models.QuerySet[QueueItem]:
    return items.annotate(tried_again=has_later_attempt())


def shown_as(status: str, *, as_range: bool = False) -> Q:
    """The items that have this `shown_status`. As a range, it leaves the status in a query's ordering."""
    stored = Q(status__range=(status, status)) if as_range else Q(status=status)
    if status == ItemStatus.ABANDONED:
        return stored & Q(~has_later_attempt())
    if status == ItemStatus.RETRIED:
        return Q(status__in=(status, ItemStatus.ABANDONED)) & (stored | Q(has_later_attempt()))
    return stored


class KeptReference(models.Model):
    """The reference of an item that retention has removed from a queue with unique references."""

    queue = models.ForeignKey(Queue, models.CASCADE, db_index=False, related_name="kept_references")
    reference = models.CharField(max_length=MAX_REFERENCE)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "reference"], name="reference_kept_once")]
