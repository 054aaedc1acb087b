from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from core.limits import validate_json_object
from jobs.models.fleet import Environment
from jobs.models.lock import Lock
from jobs.models.package import Package
from jobs.models.secret import Secret
from jobs.models.variable import Variable
from tenants.models import InFolder

PRIORITY_RANGE = [MinValueValidator(1), MaxValueValidator(100)]
MAX_RETRIES = 100
LONGEST_RETRY_DELAY = 24 * 60 * 60  # seconds


def validate_command(value: Any) -> None:
    if not (isinstance(value, list) and all(isinstance(word, str) for word in value) and value[0].strip()):
        raise ValidationError(
            _('Give the program and its arguments as a list, such as ["python", "run.py"].')
        )
    validate_json_object({"command": value})


def validate_exit_codes(value: Any) -> None:
    if not (isinstance(value, list) and all(type(code) is int and abs(code) <= 2**32 for code in value)):
        raise ValidationError(_("Give exit codes as a list of whole numbers, such as [1, 75]."))
    if 0 in value:
        raise ValidationError(_("Exit code 0 means success, which is never retried."))
    validate_json_object({"exit_codes": value})


class Process(InFolder):
    effects: Sequence[Any] = ()  # of the change of version just made through this object; never stored

    command = models.JSONField(_("command"), default=list, blank=True, validators=[validate_command])
    environment = models.ForeignKey(
        Environment,
        models.PROTECT,
        null=True,
        blank=True,
        verbose_name=_("environment"),
        help_text=_("Leave empty to run on any robot whose machine serves the folder."),
    )
    input_arguments = models.JSONField(_("default arguments"), default=dict, blank=True)
    priority = models.PositiveSmallIntegerField(_("job priority"), default=45, validators=PRIORITY_RANGE)
    package = models.ForeignKey(
        Package,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="processes",
        verbose_name=_("package"),
        help_text=_("A package brings its own command. Choosing an earlier version pins it."),
    )
    pinned = models.BooleanField(
        _("pinned"), default=False, help_text=_("Stay on this version when a later one is published.")
    )
    secrets = models.ManyToManyField(
        Secret,
        blank=True,
        related_name="processes",
        verbose_name=_("secrets"),
        help_text=_("Its jobs get these as environment variables."),
    )
    variables = models.ManyToManyField(
        Variable,
        blank=True,
        related_name="processes",
        verbose_name=_("variables"),
        help_text=_("Its jobs get these as environment variables."),
    )
    # The server masks the logs of the jobs that were running then. `jobs.secrets.masking` says why.
    secret_fetched_at = models.DateTimeField(null=True, editable=False)
    locks = models.ManyToManyField(
        Lock,
        blank=True,
        related_name="processes",
        verbose_name=_("locks"),
        help_text=_("A job waits until it can take all of these, and holds them while it is on a robot."),
    )
    retries = models.PositiveSmallIntegerField(
        _("retries"),
        default=0,
        validators=[MaxValueValidator(MAX_RETRIES)],
        help_text=_("How many more times a job that faults is tried."),
    )
    retry_delay_seconds = models.PositiveIntegerField(
        _("seconds before the first retry"), default=60, validators=[MaxValueValidator(LONGEST_RETRY_DELAY)]
    )
    retry_backoff = models.FloatField(
        _("growth of the delay"),
        default=2.0,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=_("Each delay is this many times the one before, up to a day."),
    )
    retry_exit_codes = models.JSONField(
        _("exit codes to retry"),
        default=list,
        blank=True,
        validators=[validate_exit_codes],
        help_text=_("Leave empty to retry every fault."),
    )

    class Meta(InFolder.Meta):
        verbose_name = _("process")
        verbose_name_plural = _("processes")
