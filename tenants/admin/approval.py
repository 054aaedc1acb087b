"""What any page does with a change that needs a second person's approval."""

from collections.abc import Callable
from typing import TypeVar

from django.contrib import messages
from django.http import HttpRequest, HttpResponseRedirect

from core.errors import NeedsApproval
from tenants import audit
from tenants.links import page_of

Result = TypeVar("Result")


def submit(request: HttpRequest, held: NeedsApproval) -> HttpResponseRedirect:
    """Store the request for approval, and redirect to its page. It may raise, as any service does."""
    pointer = audit.pointer_to(asked := held.submit())
    messages.warning(request, held.waits_as(asked))
    return HttpResponseRedirect(page_of(pointer["object_type"], pointer["object_id"]) or request.path)


def or_request(request: HttpRequest, act: Callable[[], Result]) -> Result | HttpResponseRedirect:
    """Run `act`. If its change needs approval, submit a request for that instead."""
    try:
        return act()
    except NeedsApproval as held:
        return submit(request, held)
