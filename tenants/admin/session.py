"""What happens to a form when the session has changed since its page was opened.

`session.js` adds to each form that it sends the user and the tenant for whom the page was drawn.
"""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.middleware.csrf import get_token
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from tenants.admin.routes import by_id
from tenants.admin.workspace import FOLDER_KEY, TENANT_KEY, tenants_of, user_of, workspace_of
from tenants.sign_on.login import waiting_user

SECRETS_SHOWN_KEY = "secrets_shown"
SUBMISSIONS_REMEMBERED = 50


@never_cache
@require_safe
def status(request: HttpRequest) -> HttpResponse:
    """Who is signed in, if anybody, and whether a sign-in waits for a second factor's code."""
    get_token(request)  # This sets the CSRF cookie, if the browser has lost it.
    who = {"user": str(request.user.pk or ""), "name": request.user.get_username()}
    return JsonResponse(who | {"needs_code": waiting_user(request) is not None})


def is_from_another_sign_in(request: HttpRequest) -> bool:
    """Whether the user who filled in this form is no longer the one who is signed in."""
    return request.POST.get("_page_user", "") not in ("", str(request.user.pk))


def stay_on_the_page() -> HttpResponse:
    """A browser that gets no content keeps its page, with all that is typed or attached there."""
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


def return_to_its_tenant(request: HttpRequest) -> HttpResponse | None:
    """If another tab has switched tenant, switch back to the form's, and have the form sent again."""
    workspace, shown = workspace_of(request), request.POST.get("_page_tenant")
    if not shown or workspace is None or shown == str(workspace.actor.tenant.pk):
        return None
    tenant = by_id(tenants_of(user_of(request)), shown)
    request.session.update({TENANT_KEY: tenant.pk, FOLDER_KEY: None})
    messages.info(request, _("You are back in the tenant %s, in which you opened the page.") % tenant)
    return HttpResponseRedirect(request.get_full_path(), preserve_request=True)


def note_secret_shown(request: HttpRequest, back: str) -> None:
    """Remember the submission, and never the secret, so that a reload does not make another."""
    if submission := _submission(request):
        earlier = list(request.session.get(SECRETS_SHOWN_KEY, {}).items())[-SUBMISSIONS_REMEMBERED:]
        request.session[SECRETS_SHOWN_KEY] = dict(earlier) | {submission: back}


def refuse_second_secret(request: HttpRequest) -> HttpResponse | None:
    back = request.session.get(SECRETS_SHOWN_KEY, {}).get(_submission(request))
    if back is None:
        return None
    text = _("That key, token or secret is shown only once. It still works, and no new one was made.")
    messages.info(request, text)
    return HttpResponseRedirect(back)


def _submission(request: HttpRequest) -> str:
    """Each press of a button has a value of its own here. A reload sends the same one again."""
    marks = [request.POST.get(name, "") for name in ("csrfmiddlewaretoken", "_submission")]
    return salted_hmac("submission", repr([request.path, *marks])).hexdigest() if any(marks) else ""
