from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.models import InFolder


class Variable(InFolder):
    """A setting that is not secret. Its name is the environment variable in which a job gets it."""

    value = models.TextField(_("value"), blank=True)

    class Meta(InFolder.Meta):
        verbose_name = _("variable")
