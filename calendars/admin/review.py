"""The dialog in which an edit of the grid, or an import, is reviewed and then saved."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext_lazy as _

from calendars import changes, importing
from calendars.admin.forms import author_of, posted_json, proposal_in
from calendars.api.sources import FollowSerializer
from calendars.models import Calendar
from calendars.proposals import Proposal
from tenants.access.rights import Right
from tenants.admin import approval
from tenants.admin.routes import route
from tenants.admin.saving import EditorAdmin


def review_context(calendar: Calendar) -> dict[str, Any]:
    """What calendars/review.html reads."""
    return {"original": calendar, "calendar": calendar, "seen": changes.version(calendar)}


def _proposal_to_follow(request: HttpRequest, calendar: Calendar) -> Proposal:
    given = FollowSerializer(data=posted_json(request, "follow"))
    if not given.is_valid():
        raise ValidationError(_("The source to follow cannot be read. Reload the page."))
    return importing.with_source(calendar, proposal_in(request), **given.validated_data)


class ReviewRoutes(EditorAdmin):
    @route(Right.OPERATE)
    def save(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        return self._save(request, calendar, lambda: proposal_in(request))

    @route(Right.OPERATE)
    def follow(self, request: HttpRequest, calendar: Calendar) -> HttpResponse:
        return self._save(request, calendar, lambda: _proposal_to_follow(request, calendar))

    def _save(
        self, request: HttpRequest, calendar: Calendar, proposal: Callable[[], Proposal]
    ) -> HttpResponse:
        """Answers the review dialog, which stays open on a refusal so that no edit is lost."""
        try:
            asked = approval.or_request(
                request, lambda: changes.apply(author_of(request), calendar, proposal())
            )
        except ValidationError as refusal:
            return JsonResponse({"refusal": " ".join(refusal.messages)})
        if asked:
            return JsonResponse({"refusal": None, "request": asked.url})
        messages.success(
            request, _("Saved. The triggers of %(name)s follow it from now on.") % {"name": calendar}
        )
        return JsonResponse({"refusal": None})
