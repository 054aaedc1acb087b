"""An entry of the file as values for an editor, with its references looked up."""

from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from calendars.models import CalendarDay
from orchestrator_site.configuration import scalars
from orchestrator_site.configuration.sections import BY_MODEL, TENANT, Identity, Section
from orchestrator_site.configuration.yaml_reading import Entry, Scalar, is_null
from tenants.models import DEFAULT_FOLDER

Find = Callable[[Section, dict[str, str]], Any]
DAY_LISTS = {"days": False, "worked_days": True}  # whether the dates in each list are worked


def fields_of(node: Any, known: Collection[str]) -> dict[str, Any]:
    """An entry's fields, by our spelling of their names. Plain text stands for an entry with only a name."""
    if isinstance(node, Scalar) and "name" in known:
        return {"name": node}
    if not isinstance(node, Entry):
        raise ValidationError(_("Give “name: value” lines here, for: %s.") % ", ".join(known))
    fields, errors = {}, {}
    for key, value in node.items():
        if (name := scalars.word(key)) in fields:
            errors[name] = _("This is given twice.")
        elif name not in known:
            errors[name] = _("This is unknown.") + (suggestion(name, known) or _known(known))
        fields[name] = value
    if errors:
        raise ValidationError(errors)
    return fields


def key_of(section: Section, fields: Mapping[str, Any], folder: str = DEFAULT_FOLDER) -> dict[str, str]:
    given = {name: fields[name] for name in section.key if not is_null(fields.get(name))}
    key = ({"folder": folder} if "folder" in section.key else {}) | each(given, lambda _n, v: scalars.text(v))
    if missing := [name for name in section.key if name not in key]:
        raise ValidationError(dict.fromkeys(missing, _("This is required.")))
    return key


def values_of(
    section: Section, fields: Mapping[str, Any], key: Mapping[str, str], find: Find
) -> dict[str, Any]:
    """A field that is not given takes its default. A tenant's setting that is not given stays as it is."""

    def value(name: str, node: Any) -> Any:
        column = section.fields[name]
        if is_null(node) and column.many_to_one and not column.null:
            raise ValidationError(_("This is required."))
        if is_null(node):
            return section.default(name)
        if not column.is_relation:
            return scalars.for_field(column, node)
        if column.many_to_many:
            return list({_referred(column, one, key, find) for one in scalars.many(node)})
        return _referred(column, node, key, find)

    names = fields if section is TENANT else section.fields
    named = {name: Scalar.of(text, quoted=True) for name, text in key.items()}
    return each({name: fields.get(name) for name in names} | named, value)


def days_of(fields: Mapping[str, Any]) -> list[CalendarDay]:
    lists = each({name: fields.get(name) for name in DAY_LISTS}, _days)
    if both := sorted({day.date for day in lists["days"]} & {day.date for day in lists["worked_days"]}):
        raise ValidationError({"worked_days": _("%s is under days too.") % both[0]})
    return lists["days"] + lists["worked_days"]


def each(nodes: Mapping[str, Any], parse: Callable[[str, Any], Any]) -> dict[str, Any]:
    """Parse them all, so that one refusal names every field at fault."""
    values, errors = {}, {}
    for name, node in nodes.items():
        try:
            values[name] = parse(name, node)
        except ValidationError as error:
            errors[name] = error.messages
    if errors:
        raise ValidationError(errors)
    return values


def suggestion(name: str, known: Collection[str]) -> str:
    spelled = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), spelled, n=1)
    return " " + _("Did you mean %s?") % spelled[close[0]] if close else ""


def missing(section: Section, key: Mapping[str, str], existing: Collection[Identity]) -> ValidationError:
    hint = suggestion("/".join(key.values()), ["/".join(identity) for identity in existing])
    return ValidationError(_("There is no %s.") % section.label(key) + hint)


def _referred(column: Any, node: Any, owner: Mapping[str, str], find: Find) -> Any:
    section = BY_MODEL[column.related_model]
    return find(section, key_of(section, fields_of(node, section.key), owner.get("folder", DEFAULT_FOLDER)))


def _days(name: str, node: Any) -> list[CalendarDay]:
    """Dates with their names, or a list of dates with or without them."""
    pairs = [pair for one in scalars.many(node) for pair in _dates_and_names(one)]
    names = {scalars.day(when): "" if is_null(label) else scalars.text(label) for when, label in pairs}
    for label in set(names.values()):
        CalendarDay._meta.get_field("name").run_validators(label)
    return [CalendarDay(date=when, name=label, worked=DAY_LISTS[name]) for when, label in names.items()]


def _dates_and_names(node: Any) -> list[tuple[Any, Any]]:
    if not isinstance(node, Entry):
        return [(node, None)]
    if "date" in map(scalars.word, node):
        fields = fields_of(node, ("date", "name"))
        return [(fields["date"], fields.get("name"))]
    return list(node.items())


def _known(names: Collection[str]) -> str:
    return " " + _("There are: %s.") % ", ".join(names)
