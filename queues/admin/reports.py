"""A queue's report, and its failures by reason."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from queues.models import ErrorType, Queue
from queues.reports import failures, reasons, summary
from queues.reports.reasons import Group
from queues.reports.summary import Report, Times
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.forms import show_refusal
from tenants.admin.routes import PAGE, route
from tenants.admin.searching import use_pickers
from tenants.admin.workspace import actor_of

KINDS: dict[str, Any] = {
    ErrorType.APPLICATION: gettext_lazy("Application failure"),
    ErrorType.BUSINESS: gettext_lazy("Business failure"),
    reasons.ABANDONED: gettext_lazy("Abandoned"),
}
# The style sheet's colour for each outcome.
COLOURS = {"successful": "good", "failed": "bad", "abandoned": "warn", "retried": "busy", "deleted": "quiet"}


class DatesForm(forms.Form):
    date_from = forms.DateField(label=gettext_lazy("First date"), required=False)
    date_to = forms.DateField(label=gettext_lazy("Last date"), required=False)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        use_pickers(self)


class ReportPages:
    # These come from the admin that it is mixed into.
    allows: Callable[..., bool]
    render: Callable[..., Any]
    url: Callable[..., str]

    @route(Right.READ, methods=PAGE)
    def report(self, request: HttpRequest, queue: Queue) -> HttpResponse:
        form = DatesForm(request.GET)
        context: dict[str, Any] = {"form": form}
        if form.is_valid():
            try:
                context = _figures(summary.report(actor_of(request), queue, **form.cleaned_data))
            except ValidationError as refusal:
                show_refusal(form, refusal)
        buttons = [display.link_button(self.url("overview", queue.pk), _("Overview"))]
        if self.allows(request, Right.READ_DATA, queue):
            buttons.append(display.link_button(self.url("failures", queue.pk), _("Failures")))
        title = _("Report on %s") % queue
        return self.render(request, "queues/report.html", title=title, buttons=buttons, **context)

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


def _figures(report: Report) -> dict[str, Any]:
    totals, period = report.totals, report.period
    labels = {"added": _("Added"), **summary.OUTCOMES, "missed_deadlines": _("Missed deadlines")}
    tones = {**COLOURS, "retried": "", "deleted": "", "missed_deadlines": "bad"}
    return {
        "report": report,
        "form": DatesForm({"date_from": period.first, "date_to": period.last}),
        "totals": [
            (label, f"{totals[name]:,}", tones.get(name, "") if totals[name] else "")
            for name, label in labels.items()
        ],
        "times": [(_("Waiting"), _spelled(report.waiting)), (_("Handling"), _spelled(report.handling))],
        "reasons": [
            (group, KINDS[group.kind]) for group in (report.reasons.groups if report.reasons else ())
        ],
        "days": [
            (
                day.date.isoformat(),
                [
                    *(f"{day.counts[name]:,}" for name in labels),
                    *map(_in_largest_unit, (day.mean_waiting_seconds, day.mean_handling_seconds)),
                ],
            )
            for day in reversed(report.days)
            if day.counts.total()
        ],
        "charts": _charts(report),
    }


def _charts(report: Report) -> dict[str, Any]:
    """What report.js draws."""
    days = report.days
    outcomes = [
        {"label": label, "colour": COLOURS[name], "data": [day.counts[name] for day in days]}
        for name, label in summary.OUTCOMES.items()
    ]
    times = [
        {"label": _("Waiting"), "colour": "warn", "data": [day.mean_waiting_seconds for day in days]},
        {"label": _("Handling"), "colour": "accent", "data": [day.mean_handling_seconds for day in days]},
    ]
    return {"dates": [day.date for day in days], "outcomes": outcomes, "times": times}


def _spelled(times: Times) -> list[str]:
    seconds = (times.median_seconds, times.mean_seconds, times.p95_seconds, times.longest_seconds)
    return [*map(_in_largest_unit, seconds), f"{times.count:,}"]


def _in_largest_unit(seconds: float | None) -> str:
    """Such as "1.5 h", which is short enough for a table of many days."""
    if seconds is None:
        return display.NOTHING
    for unit, text in ((86_400, _("%g d")), (3600, _("%g h")), (60, _("%g min"))):
        if seconds >= unit:
            return text % round(seconds / unit, 1)
    return _("%g s") % round(seconds, 2)
