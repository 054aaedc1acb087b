"""Reads what a provider says of a person. Claims are the provider's text, and may have any shape."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

LONGEST_SUBJECT = 191  # the width of the library's column
MOST_GROUPS = 5000

MISSING, TOO_MANY, UNREADABLE = "missing", "too_many", "unreadable"
GROUP_PROBLEMS = {
    MISSING: gettext_lazy("The provider sent no groups claim."),
    TOO_MANY: gettext_lazy("The user is in too many groups for the provider to list them."),
    UNREADABLE: gettext_lazy("The provider's groups claim is not a list of names."),
}


@dataclass(frozen=True)
class Person:
    subject: str
    username: str  # only a wish: it may be taken
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    groups: list[str] = field(default_factory=list)
    groups_problem: str = ""  # a key of GROUP_PROBLEMS


def person_in(id_token: Mapping[str, Any], userinfo: Mapping[str, Any], groups_claim: str) -> Person:
    """Entra ID has the groups only in the ID token, and Okta only in the user info."""
    subject = id_token.get("sub")
    if not subject or subject != _text(subject) or len(subject) > LONGEST_SUBJECT:
        raise ValidationError(_("The provider sent no subject, or one of more than 191 characters."))
    if userinfo and userinfo.get("sub") != subject:
        raise ValidationError(_("The provider's ID token and its user info are about different people."))
    claims = {**userinfo, **id_token}
    email = _email(claims.get("email"))
    first, _space, last = _text(claims.get("name")).partition(" ")
    groups, problem = _groups(claims, groups_claim)
    return Person(
        subject=subject,
        username=_username(_text(claims.get("preferred_username")) or email or subject),
        first_name=(_text(claims.get("given_name")) or first)[:150],
        last_name=(_text(claims.get("family_name")) or last)[:150],
        email=email,
        groups=groups,
        groups_problem=problem,
    )


def _groups(claims: Mapping[str, Any], name: str) -> tuple[list[str], str]:
    given = claims.get(name)
    if given is None:
        # In place of over 200 groups, Entra ID sends one of these two.
        elsewhere = claims.get("_claim_names")
        left_out = (isinstance(elsewhere, dict) and name in elsewhere) or claims.get("hasgroups")
        return [], TOO_MANY if left_out else MISSING
    groups = [given] if isinstance(given, str) else given
    if not isinstance(groups, list) or not all(isinstance(group, str) for group in groups):
        return [], UNREADABLE
    if len(groups) > MOST_GROUPS:
        return [], TOO_MANY
    # A name that cannot be stored is in no map. Mended, it could pass for another group's.
    return sorted({group for group in groups if group and group == _text(group)}), ""


def _text(value: object) -> str:
    return re.sub("[\x00-\x1f\ud800-\udfff]", "", value).strip() if isinstance(value, str) else ""


def _email(value: object) -> str:
    try:
        validate_email(address := _text(value))
    except ValidationError:
        return ""
    return address if len(address) <= 254 else ""


def _username(wish: str) -> str:
    """A valid username, short enough to take a number at its end if it is already in use."""
    return re.sub(r"[^\w.@+-]+", "-", unicodedata.normalize("NFKC", wish))[:140]
