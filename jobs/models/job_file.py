import uuid

from django.db import models
from django.utils.translation import gettext_lazy as _

from jobs.models.job import Job
from tenants import clock
from tenants.access.rights import Right
from tenants.models import Scoped


class JobFile(Scoped):
    """A file that a job left. It never changes. Its name is only shown: storage knows it by `key`."""

    tenant_path = "job__folder__tenant"
    folder_path = "job__folder"
    read_right = Right.READ_DATA

    job = models.ForeignKey(Job, models.CASCADE, db_index=False, related_name="files")
    start = models.PositiveIntegerField()  # the job's `run` that left it
    name = models.CharField(_("name"), max_length=500)
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    size = models.PositiveIntegerField(_("size in bytes"))
    sha256 = models.CharField("SHA-256", max_length=64)
    content_type = models.CharField(max_length=40)  # by its first bytes, and never by its name
    stored_at = models.DateTimeField(_("stored"), default=clock.now)

    class Meta:
        verbose_name = _("job file")
        constraints = [models.UniqueConstraint(fields=["job", "name", "sha256"], name="job_file_stored_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_image(self) -> bool:
        return self.content_type.startswith("image/")
