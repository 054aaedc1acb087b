from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.models import InFolder

MAX_VALUE = 30_000  # Windows allows an environment variable 32,767 characters.


class Variable(InFolder):
    """A setting that is not secret. Its name is the environment variable in which a job gets it."""

    value = models.TextField(_("value"), blank=True, max_length=MAX_VALUE)

    class Meta(InFolder.Meta):
        verbose_name = _("variable")
