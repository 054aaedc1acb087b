"""Services refuse with Django's ValidationError (400) or PermissionDenied (403), or with Conflict (409)."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils.translation import gettext_lazy as _

NAMES_SHOWN = 20
IN_USE = _("%(name)s is in use by %(names)s.")


class Conflict(ValidationError):
    """The request is well formed, but the current state does not allow it."""


class NeedsApproval(Conflict):
    """Nothing has changed, because a second person must agree. Unless it is submitted, it is a refusal."""

    def submit(self) -> Any:
        """Store the change as a request, and return that. Call it once the change's transaction has ended."""
        raise NotImplementedError

    def waits_as(self, request: object) -> str:
        text = _("%(why)s Nothing has changed yet: “%(request)s” waits for it.")
        return text % {"why": self.message, "request": request}


def in_use(obj: object, users: Iterable[object]) -> Conflict:
    """The refusal to delete something. `users` are those that the caller may be told of."""
    names = spell_names(_told_apart(user, obj) for user in users)
    return Conflict(IN_USE % {"name": obj, "names": names})


def _told_apart(user: object, obj: object) -> object:
    """`user`, with its kind if it has the name of `obj`. "Payroll is in use by Payroll" explains nothing."""
    if isinstance(user, Model) and str(user).casefold() == str(obj).casefold():
        return _("the %(kind)s %(name)s") % {"kind": user._meta.verbose_name, "name": user}
    return user


def spell_names(users: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, users))[:NAMES_SHOWN]) or str(_("something in another folder"))
