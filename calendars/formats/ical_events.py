"""Which events of an iCalendar file count, and which of them are days off."""

import html
from collections import defaultdict
from typing import cast

import icalendar
from django.utils.translation import gettext as _
from icalendar import Component

from calendars.formats.choices import ANY, DayChoices, SameUid
from calendars.formats.entries import Kind
from calendars.formats.marks import kind_labelled
from core.listing import spell_first_and_count
from core.tables.reading import Answer, FileReading, Question, answers_for

# Our own exports carry this, so that no name can make a date read back as an observance.
DAY_OFF_PROPERTY = "X-ORCHESTRATOR-DAY-OFF"
APPLE_PROPERTY = "X-APPLE-SPECIAL-DAY"
EVENTS_NAMED = 10
LONGEST_LABEL = 40


def name_of(event: Component) -> str:
    summary = event.get("SUMMARY", "")
    name = str(summary[0] if isinstance(summary, list) else summary)
    return name if DAY_OFF_PROPERTY in event else html.unescape(name)


def spell(events: list[Component]) -> str:
    named = [f"{name_of(event)[:60]} ({_start(event)[:10]})".strip() for event in events]
    return spell_first_and_count(named, EVENTS_NAMED)


def series_of(events: list[Component], choices: DayChoices, reading: FileReading) -> list[list[Component]]:
    """Group each event with the changes to its single occurrences, and drop outdated versions.

    A shared UID does not settle that, since some web sites give one UID to all their events.
    """
    by_uid = defaultdict(list)
    for event in events:
        by_uid[str(event.get("UID", id(event)))].append(event)
    series, replaced, unclear = [], [], []
    for namesakes in by_uid.values():
        if any("RECURRENCE-ID" in event for event in namesakes):
            series.append(namesakes)
            continue
        meaning = choices.same_uid or _meaning_of_uid(namesakes)
        if not meaning:
            unclear += namesakes
        latest = _latest(namesakes)
        if meaning == SameUid.ALL:
            by_start = defaultdict(list)
            for event in namesakes:
                by_start[_start(event)].append(event)
            latest = [event for versions in by_start.values() for event in _latest(versions)]
        series += [[event] for event in latest]
        starts = set(map(_start, latest))
        replaced += [event for event in namesakes if _start(event) not in starts]
    if unclear:
        text = _("These events share a UID: %s. Are they separate events, or versions of one?")
        reading.questions.append(
            Question("same_uid", text % spell(unclear), answers_for("same_uid", SameUid))
        )
    elif replaced:
        reading.notes.append(_("Events that have a later version were left out: %s.") % spell(replaced))
    return series


def _meaning_of_uid(namesakes: list[Component]) -> str:
    """Whether events with one UID are separate or are versions, as a SameUid.

    Empty if only the user knows.
    """
    versions = {(_sequence(event), _start(event)) for event in namesakes}
    if len({sequence for sequence, _day in versions}) < len(versions):
        return SameUid.ALL  # one version of one event cannot have two starts
    starts = {start for _sequence, start in versions}
    moved_once = len(starts) == 2 and len(set(map(name_of, namesakes))) == 1
    return SameUid.LATEST if len(starts) == 1 or moved_once else ""


def _latest(versions: list[Component]) -> list[Component]:
    last = max(map(_sequence, versions))
    return [event for event in versions if _sequence(event) == last]


def _sequence(event: Component) -> str:
    return str(event.get("SEQUENCE", 0)).zfill(12)


def _start(event: Component) -> str:
    return str(getattr(event["DTSTART"], "dt", ""))


class Kinds:
    """Tells days off from observances and working days, by the marks that the file has."""

    def __init__(self, events: list[Component], choices: DayChoices, reading: FileReading) -> None:
        self.choices = choices
        self.marks_days_off = any(event.get(APPLE_PROPERTY) == "WORK-HOLIDAY" for event in events)
        self.observances: set[str] = set()
        plain, hinted, hint = _two_sorts(events)
        if "google" in hint.casefold():
            self.observances = hinted
        if hinted or choices.day_off:
            labelled = (event for event in events if _description(event)[0])
            reading.flag_values = {
                _description(event)[0]: self.of(event) == Kind.DAY_OFF for event in labelled
            }
        if hinted and not choices.day_off and all(reading.flag_values.values()):
            reading.flag_values = dict.fromkeys(reading.flag_values, False)
            reading.questions.append(_which_are_days_off(plain, hinted))

    def of(self, event: Component) -> Kind:
        label = _description(event)[0]
        if self.choices.day_off:
            return Kind.DAY_OFF if self.choices.means_day_off(label) else Kind.OBSERVANCE
        if DAY_OFF_PROPERTY in event or event.get(APPLE_PROPERTY) == "WORK-HOLIDAY":
            return Kind.DAY_OFF
        if event.get(APPLE_PROPERTY) == "ALTERNATE-WORKDAY":
            return Kind.WORKING_DAY
        if self.marks_days_off or label in self.observances:
            return Kind.OBSERVANCE
        return kind_labelled([*cast(icalendar.Event, event).categories, label, name_of(event)])


def _description(event: Component) -> tuple[str, str]:
    """The first line of the event's description, and the rest."""
    label, _break, rest = str(event.get("DESCRIPTION", "")).partition("\n")
    return label.strip()[:500], rest.strip()


def _two_sorts(events: list[Component]) -> tuple[set[str], set[str], str]:
    """The labels that stand alone, those that a hint follows, and the hint; or nothing, if it is not so.

    In every language, Google's feeds label each event, and follow an observance's label with one same hint.
    """
    described = set(map(_description, events))
    plain = {label for label, rest in described if not rest}
    hinted = {label for label, rest in described if rest}
    hints = {rest for _label, rest in described if rest}
    are_labels = all(sort and min(map(len, sort)) <= LONGEST_LABEL for sort in (plain, hinted))
    recur = len(described) <= max(2, len(events) // 2)
    if are_labels and "" not in plain | hinted and len(hints) == 1 and not plain & hinted:
        hint = hints.pop()
        if recur or "google" in hint.casefold():
            return plain, hinted, hint
    return set(), set(), ""


def _which_are_days_off(plain: set[str], hinted: set[str]) -> Question:
    one, other = min(plain, key=len), min(hinted, key=len)
    text = _("Some events are described as “%(one)s”, and others as “%(other)s”. Which are days off?")
    answers = [Answer(_("Only “%s”") % label, {"day_off": label}) for label in (one, other)]
    answers.append(Answer(_("All are days off"), {"day_off": ANY}))
    return Question("day_off", text % {"one": one, "other": other}, answers)
