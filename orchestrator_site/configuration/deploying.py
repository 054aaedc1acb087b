"""An apply or a check from the bytes of its files to the lines of its report, for commands and the API."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core import tables
from orchestrator_site.configuration import applying, document, placeholders, rights, scope
from orchestrator_site.configuration.differences import Change
from tenants.access.actor import Actor


@dataclass(frozen=True)
class Options:
    folder: str | None = None
    reason: str = ""
    check: bool = False
    dry_run: bool = False
    prune: bool = False
    move_triggers: bool = False
    keep_enabled: bool = False


def text_of(data: bytes, name: str) -> str:
    try:
        return tables.decode(data).removeprefix("\ufeff")
    except ValidationError:
        raise ValidationError(_("%s is not text that can be read. Save it as UTF-8.") % name) from None


def deploy(
    actor: Actor, name: str, text: str, values: str | None, options: Options, say: Callable[[str], object]
) -> list[Change]:
    """`say` gets the report, line by line. Its warnings come before anything is saved."""
    file = scope.narrowed(document.parse(text, values), options.folder)
    reason = options.reason
    if not actor.tenant.calendar_reason_required:  # if it is, only a person's words will do
        reason = reason or _("Applied from %s.") % name
    if options.check:
        actor, reason = rights.as_checker(actor), _("A check.")
    changes = applying.apply(
        actor.because(reason),
        file,
        dry_run=options.dry_run,
        check=options.check,
        prune=options.prune,
        move_triggers=options.move_triggers,
        keep_enabled=options.keep_enabled,
        warn=lambda warning: say(f"! {warning}"),
    )
    if file.literal and (unfilled := _newly_unfilled(changes)):
        warning = _("%s is taken as plain text. To fill it, add “placeholders: true” and give a values file.")
        say(f"! {warning % unfilled}")
    for line in _report(changes, options):
        say(line)
    return changes


def _newly_unfilled(changes: list[Change]) -> str:
    """The author of a template may have forgotten both its first line and its values."""
    for change in changes:
        known = set(placeholders.PLACEHOLDER.findall(str(change.before)))
        for found in placeholders.PLACEHOLDER.finditer(str(change.after)):
            if found[1] not in known:
                return _("%(text)s in %(entry)s") % {"text": found[0], "entry": change.label}
    return ""


def _report(changes: list[Change], options: Options) -> Iterator[str]:
    for change in changes:
        yield from change.lines()
    signs = Counter(change.sign for change in changes)
    counts = _("%(+)d created, %(~)d changed, %(-)d deleted.") % signs
    if not changes:
        yield _("No changes.")
    elif options.check:
        yield _("This differs from the file. Nothing was saved. An apply would be %s") % counts
    elif options.dry_run:
        yield _("Dry run, so nothing was saved. It would be %s") % counts
    else:
        yield counts
        to_do = {"machines": _("Issue a key for %s."), "secrets": _("Give a value to %s.")}
        for change in changes:
            if change.sign == "+" and change.section.name in to_do:
                yield to_do[change.section.name] % change.label
