"""The page of a queue's report."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from queues.admin.failures import KINDS
from queues.models import Queue
from queues.reports import summary
from queues.reports.summary import Report, Times
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ScopedAdmin
from tenants.admin.forms import show_refusal
from tenants.admin.routes import PAGE, route
from tenants.admin.searching import use_pickers
from tenants.admin.workspace import actor_of

# The style sheet's colour for each outcome.
COLOURS = {"successful": "good", "failed": "bad", "abandoned": "warn", "retried": "busy", "deleted": "quiet"}


class DatesForm(forms.Form):
    date_from = forms.DateField(label=gettext_lazy("First date"), required=False)
    date_to = forms.DateField(label=gettext_lazy("Last date"), required=False)

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        use_pickers(self)


class ReportPages(ScopedAdmin):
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
