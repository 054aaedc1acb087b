"""The page of a queue's failures by reason, and the retry of a group of them."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from queues.models import ErrorType, Queue
from queues.reports import failures, reasons
from queues.reports.reasons import Group
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.routes import PAGE, route
from tenants.admin.workspace import actor_of

KINDS: dict[str, Any] = {
    ErrorType.APPLICATION: gettext_lazy("Application failure"),
    ErrorType.BUSINESS: gettext_lazy("Business failure"),
    reasons.ABANDONED: gettext_lazy("Abandoned"),
}


class FailurePages(ScopedAdmin):
    @route(Right.READ_DATA, methods=PAGE)
    def failures(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        grouping = failures.by_reason(actor_of(request), queue)
        examples = queue.items.only("reference", "queue").in_bulk(
            [pk for group in grouping.groups for pk in group.items]
        )
        rows = [
            {
                "group": group,
                "kind": KINDS[group.kind],
                "examples": display.joined(
                    display.link_to(examples[pk]) for pk in group.items if pk in examples
                ),
                "ticket": failures.ticket_for(group),
                "question": _question(group),
            }
            for group in grouping.groups
        ]
        return self.render(
            request,
            "queues/failures.html",
            title=_("Failures of %s") % queue,
            buttons=[
                display.link_button(self.url("overview", queue.pk), _("Overview")),
                display.link_button(self.url("report", queue.pk), _("Report")),
            ],
            grouping=grouping,
            rows=rows,
            retry_url=self.allows(request, Right.OPERATE, queue) and self.url("retry_failures", queue.pk),
        )

    @route(Right.OPERATE)
    def retry_failures(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        _show_outcome(request, failures.retry_group(actor_of(request), queue, request.POST.get("group", "")))
        return redirect(self.url("failures", queue.pk))


def _question(group: Group) -> str:
    question = ngettext("Retry %s item?", "Retry %s items?", group.count) % f"{group.count:,}"
    if group.kind == reasons.ABANDONED:
        return f"{question} {_('The work on an abandoned item may have been done, and would be done twice.')}"
    return question


def _show_outcome(request: HttpRequest, outcome: failures.Outcome) -> None:
    if count := outcome.retried:
        messages.success(request, ngettext("Retried %s item.", "Retried %s items.", count) % f"{count:,}")
    if count := outcome.gone:
        text = ngettext(
            "%s item had already been retried or otherwise dealt with.",
            "%s items had already been retried or otherwise dealt with.",
            count,
        )
        messages.info(request, text % f"{count:,}")
    for why, count in outcome.refusals.most_common():
        text = ngettext(
            "%(count)s item was not retried. %(why)s", "%(count)s items were not retried. %(why)s", count
        )
        messages.warning(request, text % {"count": f"{count:,}", "why": why})
    if count := outcome.remaining:
        text = ngettext(
            "The group is too large for one go, and %s item is left. Retry it again to go on.",
            "The group is too large for one go, and %s items are left. Retry it again to go on.",
            count,
        )
        messages.warning(request, text % f"{count:,}")
