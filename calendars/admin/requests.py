from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from calendars.approval import deciding
from calendars.approval.operations import Operation
from calendars.models import CalendarRequest, RequestState
from core.limits import MAX_REASON
from tenants.access.rights import Right
from tenants.admin import display
from tenants.admin.base import ShowingAdmin
from tenants.admin.forms import show_refusal
from tenants.admin.routes import FORM, route
from tenants.admin.workspace import actor_of

TONES = {RequestState.PENDING: "warn", RequestState.APPROVED: "good", RequestState.OVERTAKEN: "bad"}
DONE = {
    "approve": _("Approved. The change is made."),
    "reject": _("Rejected. Nothing was changed."),
    "withdraw": _("Withdrawn. Nothing was changed."),
}


class DecisionForm(forms.Form):
    comment = forms.CharField(
        label=_("Comment"), required=False, max_length=MAX_REASON, help_text=_("Auditors see it.")
    )


@admin.register(CalendarRequest)
class CalendarRequestAdmin(ShowingAdmin):
    list_display = ("what", "condition", "who", "triggers_affected")
    list_display_links = None
    list_filter = ("state",)
    search_fields = ("calendar_name", "summary", "requested_by")
    ordering = ("-id",)
    sortable_by = ()
    empty_text = _("Switch on “Needs approval” in a calendar's settings, and its changes wait here.")

    @admin.display(description=_("change"))
    def what(self, asked: CalendarRequest) -> str:
        return display.with_note(display.link_to(asked), Truncator(asked.summary_in_one_line).chars(160))

    @admin.display(description=_("state"))
    def condition(self, asked: CalendarRequest) -> str:
        badge = display.badge(asked.get_state_display(), TONES.get(RequestState(asked.state), "plain"))
        return display.with_note(badge, asked.decided_by) if asked.decided_by else badge

    @admin.display(description=_("requested"))
    def who(self, asked: CalendarRequest) -> str:
        return display.with_note(asked.requested_by, display.moment(asked.requested_at))

    def show(
        self, request: HttpRequest, asked: CalendarRequest, form: DecisionForm | None = None
    ) -> HttpResponse:
        actor, asked = actor_of(request), deciding.as_it_stands(asked)
        is_open = asked.state in CalendarRequest.OPEN and actor.can(Right.OPERATE, asked)
        why_not = deciding.why_not_theirs_to_decide(actor, asked)
        return self.render(
            request,
            "calendars/request.html",
            title=str(asked),
            original=asked,
            asked=asked,
            state=self.condition(asked),
            dates=Operation(**asked.change).changed_dates(),
            effects=[_for_page(each) for each in asked.effects],
            digest=deciding.digest_of_effects(asked),
            form=form or DecisionForm(),
            may_decide=is_open and not why_not,
            may_withdraw=is_open and deciding.is_own(actor, asked),
            why_not=is_open and why_not,
            buttons=self.history_button(request, asked),
        )

    @route(Right.OPERATE, methods=FORM)
    def decide(self, request: HttpRequest, asked: CalendarRequest) -> HttpResponse:
        actor, form, verb = actor_of(request), DecisionForm(request.POST), request.POST.get("decision", "")
        if verb not in DONE:
            return redirect(self.url("change", asked.pk))
        if form.is_valid():
            seen = {"seen": request.POST.get("effects")} if verb == "approve" else {}
            try:
                getattr(deciding, verb)(actor, asked, form.cleaned_data["comment"], **seen)
            except ValidationError as refusal:
                show_refusal(form, refusal)
                asked.refresh_from_db()
            else:
                messages.success(request, DONE[verb])
                return redirect(self.url("change", asked.pk))
        return self.show(request, asked, form)


def _for_page(effects: dict[str, Any]) -> dict[str, Any]:
    """One trigger's stored effects, with their ISO texts turned back into dates and times."""
    shifts = [
        shift
        | {"date": date.fromisoformat(shift["date"])}
        | {side: shift[side] and datetime.fromisoformat(shift[side]) for side in ("before", "after")}
        for shift in effects["shifts"]
    ]
    unlisted = effects["total"] - len(shifts)
    return effects | {"zone": ZoneInfo(effects["timezone"]), "shifts": shifts, "unlisted": unlisted}
