import json
from datetime import datetime
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget, UnfoldBooleanWidget

from calendars.api.serializers import ProposalSerializer, proposal_of
from calendars.proposals import Proposal
from calendars.workdays import WEEKDAY_NAMES
from core.limits import MAX_REASON
from tenants.access.actor import Actor
from tenants.admin.forms import EditorForm
from tenants.admin.searching import use_pickers
from tenants.admin.workspace import actor_of


def author_of(request: HttpRequest) -> Actor:
    """The signed-in user as an Actor, carrying the reason that the page posted for the audit log."""
    return actor_of(request).because(ReasonField().clean(request.POST.get("reason")))


def posted_json(request: HttpRequest, name: str) -> Any:
    """The posted field, parsed. None if it is missing or is not JSON."""
    try:
        return json.loads(request.POST.get(name, ""))
    except (ValueError, RecursionError):
        return None


def proposal_in(request: HttpRequest) -> Proposal:
    """The edit that the review dialog posted. It has the same form as the body of the API's `edit/`."""
    given = ProposalSerializer(data=posted_json(request, "edit"))
    if not given.is_valid():
        raise ValidationError(_("This edit cannot be read, or has more than 20,000 dates. Reload the page."))
    return proposal_of(given.validated_data, imported=request.POST.get("imported") == "true")


class ReasonField(forms.CharField):
    widget = UnfoldAdminTextInputWidget

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(label=_("Reason"), required=False, max_length=MAX_REASON, **kwargs)


class NewCalendarForm(EditorForm):
    weekly_days_off = forms.MultipleChoiceField(
        label=_("Weekly days off"),
        choices=WEEKDAY_NAMES,
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "checks"}),
    )


class CalendarForm(EditorForm):
    move_triggers = forms.BooleanField(
        label=_("Move triggers too"),
        required=False,
        widget=UnfoldBooleanWidget,
        help_text=_("Its triggers keep their local times, in the new time zone."),
    )
    reason = ReasonField(help_text=_("Auditors see it beside the change."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if choices := self.fields.get("includes"):
            choices.queryset = choices.queryset.exclude(pk=self.instance.pk)  # type: ignore[attr-defined]
        if "timezone" in self.fields:
            preview = reverse("admin:triggers_dayrecord_zone_preview", query={"calendar": self.instance.pk})
            self.fields["timezone"].widget.preview_url = preview


class MomentsForm(forms.Form):
    """Asks for the calendar and the moments that the history page shows or compares."""

    calendar = forms.TypedChoiceField(label=_("Calendar"), coerce=int)
    at = forms.DateTimeField(label=_("As it stood at"), required=False, help_text=_("Empty means now."))
    since = forms.DateTimeField(
        label=_("Compared with"), required=False, help_text=_("Another moment, if any.")
    )

    def __init__(self, data: Any, calendars: dict[int, str]) -> None:
        super().__init__(data)
        self.fields["calendar"].choices = calendars  # type: ignore[attr-defined]
        use_pickers(self)

    def clean_at(self) -> datetime | None:
        """A link gives the moment with an offset, which the browser's picker would show as empty."""
        if at := self.cleaned_data["at"]:
            self.data = {**self.data, "at": timezone.localtime(at)}
        return at
