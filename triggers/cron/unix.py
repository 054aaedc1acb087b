"""Unix cron expressions, as Vixie cron and its descendants read them, and their Quartz spelling."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from triggers.cron.fields import DAY, HOUR, MINUTE, MONTH, WEEKDAY, Field, runs, weekday_list

NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
WEEK = frozenset(range(WEEKDAY.low, WEEKDAY.high + 1))
# Unix counts weekdays from 0, and takes 7 for Sunday too.
_UNIX_WEEKDAY = replace(WEEKDAY, low=0)


class Part(NamedTuple):
    """A Quartz expression that is not to run on some weekdays, which Quartz itself cannot say."""

    cron: str
    except_on: frozenset[int] = frozenset()  # Quartz's numbers, from 1 for Sunday


@dataclass(frozen=True)
class _Values:
    field: Field
    text: str  # with numbers for names
    values: tuple[int, ...]

    @property
    def starred(self) -> bool:
        """Cron looks at the first character alone, so `*/2` is starred and `1-31` is not."""
        return self.text.startswith("*")

    @property
    def all(self) -> bool:
        return len(self.values) == self.field.high - self.field.low + 1

    def listed(self) -> str:
        return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in runs(self.values))

    def in_quartz(self) -> str:
        """As it was written, unless Quartz refuses its step or a list would be shorter."""
        with suppress(ValidationError):
            if "," not in self.text and self.field.values(self.text) == self.values:
                return self.text
        return self.listed()


def quartz_parts(fields: tuple[str, ...]) -> list[Part]:
    """One or two parts that together run when cron would, and never both on one day. Takes upper case."""
    if len(fields) == 1:
        fields = tuple(NICKNAMES.get(fields[0], "").split())
    if len(fields) != 5:
        raise ValidationError(
            _("A schedule has five fields, or is one of %s.") % ", ".join(NICKNAMES).lower()
        )
    minute, hour, day, month, weekday = map(_read, (MINUTE, HOUR, DAY, MONTH, _UNIX_WEEKDAY), fields)
    times, weekdays = _times(minute, hour), frozenset(number % 7 + 1 for number in weekday.values)
    on_days = f"0 {times} {day.in_quartz()} {month.in_quartz()} ?"
    on_weekdays = Part(f"0 {times} ? {month.in_quartz()} {weekday_list(list(weekdays))}")
    if day.starred or weekday.starred:  # Then both must match.
        return [on_weekdays if day.all and weekdays != WEEK else Part(on_days, WEEK - weekdays)]
    if day.all or weekdays == WEEK:
        return [Part(f"0 {times} * {month.in_quartz()} ?")]
    return [Part(on_days, weekdays), on_weekdays]


def quartz_equivalents(fields: tuple[str, ...]) -> list[str]:
    """Expressions that together mean the same; none if this is not Unix cron or Quartz cannot say it."""
    try:
        parts = quartz_parts(fields)
    except ValidationError:
        return []
    return [] if len(parts) == 1 and parts[0].except_on else [part.cron for part in parts]


def _read(field: Field, text: str) -> _Values:
    """Unix cron also takes a step after a name, and one that spans the whole field. No range wraps."""
    numbers = {name: str(number) for number, name in enumerate(field.names, start=field.low)}
    text = re.sub(r"[A-Z]+", lambda name: numbers.get(name[0], name[0]), text)
    return _Values(field, text, replace(field, longest_step=9999, wraps=False).values(text))


def _times(minute: _Values, hour: _Values) -> str:
    """Spelled so that a change of the clocks is met as cron meets it. See `Cron.fixed_time`."""
    if not (minute.starred or hour.starred):
        return f"{minute.listed()} {hour.listed()}"
    text = f"{minute.in_quartz()} {hour.in_quartz()}"
    if "*" in text or "/" in text:
        return text
    stepped = (f"{low}-{high}/1" for low, high in runs(hour.values))
    return f"{minute.in_quartz()} {','.join(stepped)}"
