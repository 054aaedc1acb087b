"""Orchestrator's scopes, such as `OR.Queues.Read`. They narrow a client, and open only the UiPath routes."""

import re
from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

DEFAULT = "OR.Default"
READ, WRITE = ".Read", ".Write"


class Area(models.TextChoices):
    QUEUES = "OR.Queues", gettext_lazy("Queues and items")
    JOBS = "OR.Jobs", gettext_lazy("Jobs and triggers")
    EXECUTION = "OR.Execution", gettext_lazy("Processes")
    ASSETS = "OR.Assets", gettext_lazy("Variables, and the names of secrets")
    SETTINGS = "OR.Settings", gettext_lazy("Calendars")
    FOLDERS = "OR.Folders", gettext_lazy("Folders")
    MACHINES = "OR.Machines", gettext_lazy("Machines")
    ROBOTS = "OR.Robots", gettext_lazy("Robots")
    USERS = "OR.Users", gettext_lazy("Robots' accounts")


ANY_AREA = "OR"  # for a route that every client needs, such as the one that finds a folder
SERVED = frozenset({DEFAULT, *(area + access for area in Area.values for access in ("", READ, WRITE))})
# Scripts ask for long lists. These have no route here, which is no reason to refuse a token.
# OR.Assets has, but a client without it is not refused either: most scripts that ask for it read no asset.
LEFT_OUT = re.compile(
    r"offline_access|OR\.(Administration|Analytics|Assets|Audit|BackgroundTasks|Buckets|Hypervisor|License|ML"
    r"|Monitoring|Tasks|TestDataQueues|TestSetExecutions|TestSets|TestSetSchedules|Webhooks)(\.Read|\.Write)?"
)


def needed_for(area: str, *, reading: bool) -> str:
    return area + (READ if reading else WRITE)


def allow(held: Collection[str], needed: str) -> bool:
    """As in Orchestrator, an area's own scope covers both, and writing does not include reading."""
    area = needed.removesuffix(READ).removesuffix(WRITE)
    if area == ANY_AREA:
        return not SERVED.isdisjoint(held)
    both = area + READ in held and area + WRITE in held
    return both or any(scope in held for scope in (needed, area, DEFAULT))


def checked(scopes: Iterable[str]) -> list[str]:
    """Validate a new client's scopes, and drop repeats."""
    scopes = list(dict.fromkeys(scopes))
    if not scopes:
        raise ValidationError({"scopes": _("Give at least one scope.")})
    for scope in scopes:
        if scope not in SERVED:
            message = _(
                "“%(scope)s” is not a scope of a client. Give OR.Default, or any of these, "
                "alone or with .Read or .Write: %(areas)s."
            )
            raise ValidationError(
                {"scopes": message % {"scope": scope[:100], "areas": ", ".join(Area.values)}}
            )
    return scopes


def granted(held: Collection[str], asked: Iterable[str]) -> list[str]:
    """The scopes of a client's access token. OR.Default asks for all that the client holds."""
    given: list[str] = []
    for scope in dict.fromkeys(asked):
        scope = re.sub(r"\.View$", READ, scope)  # UiPath's guide spells it so in its examples.
        if scope == DEFAULT:
            given += held
        elif scope in SERVED and allow(held, scope):
            given.append(scope)
        elif not LEFT_OUT.fullmatch(scope):
            message = _("This client does not have the scope %(scope)s. It has: %(held)s.")
            raise ValidationError(message % {"scope": scope[:100], "held": " ".join(held)})
    if not given:
        raise ValidationError(
            _("None of these scopes opens a route to this client. Ask for: %s.") % " ".join(held)
        )
    return list(dict.fromkeys(given))


def in_words(scope: str) -> str:
    if scope not in SERVED:
        return scope
    if scope == DEFAULT:
        return _("Every UiPath route")
    area = Area(scope.removesuffix(READ).removesuffix(WRITE))
    words = {"": _("%s (read and write)"), READ: _("%s (read)"), WRITE: _("%s (write)")}
    return words[scope.removeprefix(area)] % area.label
