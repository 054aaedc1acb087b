"""Telling the operator what a button did, or why it did nothing."""

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from triggers.models import Firing, Outcome


def report(request: HttpRequest, firing: Firing) -> None:
    if firing.outcome == Outcome.ADDED:
        messages.success(request, f"{firing.trigger}: {firing.reason}")
        return
    if not firing.jobs_created:
        said = _("“%(trigger)s” started nothing: %(why)s")
        messages.warning(request, said % {"trigger": firing.trigger, "why": firing.reason})
        return
    jobs = f"{reverse('admin:jobs_job_changelist')}?trigger_id={firing.trigger_id}"
    if firing.jobs_created == 1:
        jobs = reverse("admin:jobs_job_change", args=firing.job_ids)
    link = ngettext("Open the job", "Open the jobs", firing.jobs_created)
    sentence = '{}: {} <a class="underline" href="{}">{}</a>'
    messages.success(request, format_html(sentence, firing.trigger, firing.reason, jobs, link))
