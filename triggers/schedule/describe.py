"""A schedule in words.

Sentences are made from what an expression means, not from how it is spelled: `*/45` in the minute
field is minutes 0 and 45, and is never called "every 45 minutes".
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from django.contrib.humanize.templatetags.humanize import ordinal
from django.utils.dates import MONTHS, WEEKDAYS
from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.by_language import cached_by_language
from triggers.cron import Cron, Times, parse
from triggers.cron.days import DayRule, MonthDays, OneDay, Weekdays, parse_days
from triggers.cron.fields import YEAR, runs
from triggers.schedule.wall_clock import DAY


@cached_by_language
def describe(cron_text: str, working_day_of_month: int | None = None) -> str:
    """For example "At 06:00 on the 25th of every month"."""
    cron = parse(cron_text)
    parts = [_times(cron.times), _dates(cron, working_day_of_month), _years(cron.years)]
    return " ".join(part for part in parts if part)


def in_minutes(seconds: int | None) -> str:
    """Exact enough to give the same seconds when typed back."""
    return f"{seconds / 60:.2f}".rstrip("0").rstrip(".") if seconds else ""


def month_day_name(day_of_month: str, day_of_week: str) -> str:
    return _days(parse_days(day_of_month, day_of_week))


def _listed(values: Sequence[int], name: Callable[[int], object] = str) -> str:
    terms: list[str] = []
    for first, last in runs(list(values)):
        if last - first >= 2:
            terms.append(_("%(first)s to %(last)s") % {"first": name(first), "last": name(last)})
        else:
            terms.extend(str(name(value)) for value in range(first, last + 1))
    return str(get_text_list(list(terms), _("and")))


def _clock(second: int) -> str:
    text = f"{second // 3600:02}:{second // 60 % 60:02}"
    return f"{text}:{second % 60:02}" if second % 60 else text


def _times(times: Times) -> str:
    if len(times) <= 4:
        return _("At %s") % get_text_list([_clock(second) for second in times], _("and"))
    if (gap := _even_gap(times)) is None:
        return _uneven_times(times)
    words = {"every": _every(gap), "first": _clock(times[0]), "last": _clock(times[-1])}
    if gap * len(times) != DAY:
        return _("%(every)s from %(first)s to %(last)s") % words
    return _("%(every)s from %(first)s") % words if times[0] else words["every"]


def _even_gap(times: Times) -> int | None:
    """The seconds between a day's runs, if they are evenly spaced."""
    gaps, inner_span = set(), 0
    for values, unit in ((times.seconds, 1), (times.minutes, 60), (times.hours, 3600)):
        gaps |= {(later - earlier) * unit - inner_span for earlier, later in pairwise(values)}
        inner_span += (values[-1] - values[0]) * unit
    return gaps.pop() if len(gaps) == 1 else None


def _every(seconds: int) -> str:
    if seconds % 3600 == 0:
        count = seconds // 3600
        return ngettext("Every hour", "Every %(count)s hours", count) % {"count": count}
    if seconds % 60 == 0:
        count = seconds // 60
        return ngettext("Every minute", "Every %(count)s minutes", count) % {"count": count}
    return ngettext("Every second", "Every %(count)s seconds", seconds) % {"count": seconds}


def _uneven_times(times: Times) -> str:
    seconds = ngettext("second %s", "seconds %s", len(times.seconds)) % _listed(times.seconds)
    minutes = ngettext("minute %s", "minutes %s", len(times.minutes)) % _listed(times.minutes)
    hours = ngettext("hour %s", "hours %s", len(times.hours)) % _listed(times.hours)
    parts = [
        *([] if times.seconds == (0,) else [seconds]),
        _("every minute") if len(times.minutes) == 60 else minutes,
        _("every hour") if len(times.hours) == 24 else hours,
    ]
    return _("At %s") % _(" of ").join(parts)


def is_every_day(rule: DayRule) -> bool:
    return rule in (MonthDays(tuple(range(1, 32))), Weekdays(tuple(range(1, 8))))


def _dates(cron: Cron, working_day: int | None) -> str:
    rule = cron.day_rule
    months = _listed(cron.months, MONTHS.__getitem__) if len(cron.months) < 12 else ""
    if working_day:
        words = {
            "day": working_day_name(working_day),
            "months": months or _("every month"),
            "days": _days(rule),
        }
        if is_every_day(rule):
            return _("on %(day)s of %(months)s") % words
        return _("on %(day)s of %(months)s, if it is %(days)s") % words
    if is_every_day(rule):
        days = _("every day") if len(cron.times) <= 4 else ""
    elif isinstance(rule, Weekdays) and rule.nth is None:
        days = _("on %s") % _days(rule)
    else:
        return _("on %(day)s of %(months)s") % {"day": _days(rule), "months": months or _("every month")}
    return (_("%(days)s in %(months)s") % {"days": days, "months": months}).strip() if months else days


def working_day_name(number: int) -> str:
    if number == -1:
        return _("the last working day")
    return (_("the %s working day") if number > 0 else _("the %s last working day")) % ordinal(abs(number))


def _days(rule: DayRule) -> str:
    if isinstance(rule, MonthDays):
        return _("the %s") % _listed(rule.days, ordinal)
    if isinstance(rule, OneDay):
        return _one_day(rule)
    # Weeks read from Monday, so that a weekend is "Saturday and Sunday".
    names = _listed(sorted((weekday - 2) % 7 for weekday in rule.weekdays), WEEKDAYS.__getitem__)
    if rule.nth is None:
        return names
    nth = _("last") if rule.nth == -1 else ordinal(rule.nth)
    return _("the %(nth)s %(weekday)s") % {"nth": nth, "weekday": names}


def _one_day(rule: OneDay) -> str:
    if not rule.from_end:
        day = _("the %s") % ordinal(rule.number)
    elif rule.number:
        day = _("the %s day before the last day") % ordinal(rule.number)
    else:
        return _("the last weekday") if rule.nearest_weekday else _("the last day")
    return _("the weekday nearest %s") % day if rule.nearest_weekday else day


def _years(years: Sequence[int]) -> str:
    if len(years) > YEAR.high - YEAR.low:
        return ""
    gaps = {later - earlier for earlier, later in pairwise(years)}
    if len(years) > 4 and len(gaps) == 1 and gaps != {1}:
        words = {"nth": ordinal(gaps.pop()), "first": years[0], "last": years[-1]}
        return _("in every %(nth)s year from %(first)s to %(last)s") % words
    return _("in %s") % _listed(years)
