from django.utils.translation import gettext_lazy as _

from jobs.models import Process


class PackageRequirements(Process):
    """A process, as the page that adds its declared trigger sees it."""

    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = _("package requirements")
