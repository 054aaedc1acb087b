"""The choices of a trigger's columns."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from triggers import schedule
from triggers.queue import scaling


class Kind(models.TextChoices):
    """Each member registers the folder of its name. A value has at most five characters."""

    TIME = "time", _("Time")
    QUEUE = "queue", _("Queue")
    AFTER = "after", _("After")
    HTTP = "api", _("API")
    FILE = "file", _("File")


class Target(models.TextChoices):
    DYNAMIC = "dynamic", _("Any free robot")
    SPECIFIC_ROBOTS = "specific_robots", _("Specific robots")
    ALL_ROBOTS = "all_robots", _("All robots")


class MissedRuns(models.TextChoices):
    SKIP = "skip", _("Skip them")
    RUN_ONCE = "run_once", _("Run the latest one")
    RUN_ALL = "run_all", _("Run them all, up to the latest 100")


class Overlap(models.TextChoices):
    ALLOW = "allow", _("Run beside it")
    SKIP = "skip", _("Skip the new run")
    WAIT = "wait", _("Wait for it to end")
    REPLACE = "replace", _("Stop it, then run")


class OnNonWorkingDay(models.TextChoices):
    SKIP = schedule.SKIP, _("Skip the run")
    NEXT = schedule.NEXT, _("Run on the next working day")
    PREVIOUS = schedule.PREVIOUS, _("Run on the working day before")


class Scaling(models.TextChoices):
    BACKLOG = scaling.BACKLOG, _("Backlog")
    CLAIMS = scaling.CLAIMS, _("Claims")
    ARRIVALS = scaling.ARRIVALS, _("Arrivals")
