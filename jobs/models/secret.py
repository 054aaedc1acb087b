from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.models import InFolder


class Secret(InFolder):
    """Its name is the environment variable in which a job gets it."""

    encrypted_value = models.TextField(editable=False)

    class Meta(InFolder.Meta):
        verbose_name = _("secret")
