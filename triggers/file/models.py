from typing import ClassVar

from django.core.validators import MaxValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from core.db.history_links import HistoryLink
from tenants import clock
from triggers.models import Kind, Trigger
from triggers.models.own_settings import OwnSettings, Setting
from triggers.models.trigger import OfKind


class FileSettings(models.Model):
    trigger = models.OneToOneField(Trigger, models.CASCADE, primary_key=True, related_name="file_settings")
    directory = models.CharField(
        _("folder on the host"), max_length=1000, help_text=_("Its whole path. Subfolders are not watched.")
    )
    pattern = models.CharField(
        _("names of the files"),
        max_length=200,
        default="*",
        help_text=_("Such as *.csv, in any letter case. * stands for any text, and ? for one character."),
    )
    stable_seconds = models.PositiveIntegerField(
        _("seconds without a change"),
        default=5,
        validators=[MaxValueValidator(86_400)],
        help_text=_("A file counts as complete once its size and time have stayed the same for so long."),
    )
    include_existing = models.BooleanField(_("also run for the files that are already there"), default=False)

    # What the agent has told.
    chosen_at = models.DateTimeField(default=clock.now)  # when the folder and pattern were last set
    knows_existing = models.BooleanField(default=False)  # The files from before then have all been noted.
    looked_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)
    changing = models.JSONField(default=list)  # the names of the first few
    changing_count = models.PositiveIntegerField(default=0)


class FileTrigger(OwnSettings, Trigger):
    KIND, SETTINGS = Kind.FILE, "file_settings"
    objects: ClassVar[OfKind] = OfKind()
    directory, pattern, stable_seconds, include_existing = Setting(), Setting(), Setting(), Setting()

    class Meta:
        proxy = True
        verbose_name = _("file trigger")


class SeenFile(models.Model):
    """A file that must not start a job again. Rows never expire: a file may lie in its folder for years."""

    trigger = HistoryLink(Trigger, db_index=False, related_name="seen_files")
    key = models.CharField(max_length=64)  # of its host, path, size and time

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "key"], name="file_seen_once")]
