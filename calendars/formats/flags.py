"""Columns that say of each date whether it is a day off, as in a list of all the days of a year."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from django.utils.translation import gettext as _

from calendars.formats import marks
from calendars.formats.choices import ANY, EMPTY, DayChoices, Role
from calendars.formats.date_cells import dates_in
from calendars.formats.date_text import LEAP_YEAR, DateOrder
from calendars.formats.date_words import folded, is_weekday, month_named
from calendars.formats.entries import Kind
from calendars.formats.titles import MAX_COLUMNS, Titles
from core.listing import spell_first
from core.tables import Row
from core.tables.reading import Answer, FileReading, Question, giving_roles
from core.tables.rows import letter

ROWS_COMPARED = 800
FEW_VALUES = 4
LONGEST_MARK = 6  # characters
LONGEST_HOLIDAY = 14  # days
LONGEST_MONTH = 31
# A list of all days may leave out weekends, so not every date need follow the one before.
SHARE_IN_A_ROW = 0.7


@dataclass
class Flags:
    days_off: dict[int, set[str]] = field(default_factory=dict)  # each flag column's values that mean one
    chosen: bool = False  # by the user, and then no label in another column overrules them


def value_in(row: Row, column: int) -> str:
    return str(row.cell(column))[:100] or EMPTY


class FlagFinder:
    """Finds the flag columns, and which of their values mean a day off. Where it cannot tell, it asks.

    `body` has only the date column and the columns that may be a flag.
    """

    def __init__(self, titles: Titles, body: list[Row], date: int, others: list[int]) -> None:
        self.titles, self.date = titles, date
        self.rows = [row for row in body if any(map(str.isdecimal, str(row.cell(date))[:100]))]
        width = min(max((len(row.cells) for row in self.rows), default=0), MAX_COLUMNS)
        self.columns = [column for column in range(width) if column != date and column not in others]

    def find(self, choices: DayChoices, names: list[int], reading: FileReading) -> Flags:
        chosen = choices.having(Role.FLAG)
        columns = chosen or [column for column in self.columns if self._says_worked(column)]
        known = bool(columns) and all(
            map(self._is_understood if chosen else self._needs_no_question, columns)
        )
        columns = columns or self._doubted(names)
        if not columns:
            reading.notes += (self._note(each) for each in self.columns if self._has_two_marks(each, names))
            if (days := self._longest_closure()) > LONGEST_MONTH:
                message = _("The file lists %d days in a row. Check that all of them are days off.")
                reading.notes.append(message % days)
            return Flags()
        flags = Flags(chosen=bool(choices.day_off))
        for column in columns:
            flags.days_off[column] = {
                value
                for value in self._values(column)
                if (
                    choices.means_day_off(value)
                    if flags.chosen
                    else known and not self._worked(column, value)
                )
            }
            if len(columns) == 1 or flags.chosen or not known:
                reading.flag_values |= {
                    value: value in flags.days_off[column] for value in self._values(column)
                }
        if not known and not flags.chosen:
            reading.questions.append(self._question(columns))
        return flags

    def _values(self, column: int) -> Counter[str]:
        return Counter(value_in(row, column) for row in self.rows)

    def _worked(self, column: int, value: str) -> bool:
        return marks.says_worked(self.titles.get(column, ""), value)

    def _says_worked(self, column: int) -> bool:
        return any(self._worked(column, value) for value in self._values(column))

    def _is_understood(self, column: int) -> bool:
        """Whether its title is a question that we know, and each value is an answer or empty."""
        answers = {folded(value) for value in self._values(column)}
        clear = answers <= marks.YES | marks.NO or (EMPTY in answers and len(answers) == 2)
        return clear and self._says_worked(column)

    def _needs_no_question(self, column: int) -> bool:
        return self._is_understood(column) or not self._days_in_a_row

    def _answers_yes_or_no(self, column: int) -> bool:
        answers = {folded(value) for value in self._values(column)}
        return len(answers) == 2 and bool(answers & marks.YES) and bool(answers & marks.NO)

    def _has_two_marks(self, column: int, names: list[int]) -> bool:
        """Whether the column holds two values that may be yes and no, which are short in any language."""
        values = self._values(column)
        if values.total() <= 2:
            return self._answers_yes_or_no(column) and not any(map(str.isdecimal, values))
        are_marks = all(
            value == EMPTY or (len(value) <= LONGEST_MARK and _is_a_mark(value)) for value in values
        )
        unexplained = column not in names and not all(map(is_weekday, values))
        return self._answers_yes_or_no(column) or (len(values) == 2 and are_marks and unexplained)

    @cached_property
    def _days_in_a_row(self) -> list[tuple[dt.date, Row]]:
        """The rows by date, if most of their dates follow each other. Otherwise none."""
        found = [
            (dates.start.meanings, row)
            for row in self.rows[:ROWS_COMPARED]
            if (dates := dates_in(row.cell(self.date), serial_numbers=True, year=LEAP_YEAR))
        ]
        for order in DateOrder.values:
            days = {meanings[order]: row for meanings, row in found if order in meanings}
            steps = [(after - before).days for before, after in pairwise(sorted(days))]
            fits = 2 * sum(order in meanings for meanings, _row in found) > len(found)
            weekends = sum(day.weekday() == 4 and day + dt.timedelta(3) in days for day in days)
            if (
                fits
                and 1 in steps
                and steps.count(1) + min(weekends, steps.count(3)) >= SHARE_IN_A_ROW * len(steps)
            ):
                return sorted(days.items(), key=lambda pair: pair[0])
        return []

    def _doubted(self, names: list[int]) -> list[int]:
        """The column that is likeliest to be a flag, with its namesakes in lists that stand side by side."""
        if not self.columns or not self._days_in_a_row:
            return []
        values = {column: self._values(column) for column in self.columns}
        labelled = any(marks.kind_labelled(each) == Kind.WORKING_DAY for each in values.values())
        if labelled and self._longest_closure() <= LONGEST_HOLIDAY:
            return []  # the list labels its working days in words that we know
        likely = [each for each in self.columns if self._may_be_a_flag(each, values[each], each in names)]
        if not likely:
            return []
        best = min(likely, key=lambda column: (len(values[column]), EMPTY in values[column]))
        title = self.titles.get(best)
        return [column for column in likely if column == best or (title and self.titles.get(column) == title)]

    def _longest_closure(self) -> int:
        """The most days in a row that no label calls worked."""
        lengths: dict[dt.date, int] = {}
        for day, row in self._days_in_a_row:
            if marks.kind_labelled(value_in(row, column) for column in self.columns) != Kind.WORKING_DAY:
                lengths[day] = lengths.get(day - dt.timedelta(1), 0) + 1
        return max(lengths.values(), default=0)

    def _may_be_a_flag(self, column: int, values: Counter[str], is_name: bool) -> bool:
        """Whether the column's values change from day to day as marks for worked and free days would."""
        emptiness = [(day, str(row.cell(column) == "")) for day, row in self._days_in_a_row]
        if self._answers_yes_or_no(column) or (EMPTY in values and _sets_the_weekend_apart(emptiness)):
            return True
        count, commonest = values.total(), max(values.values())
        few = (len(values) == 2 and count > 2) or (2 < len(values) <= FEW_VALUES and count >= 2 * len(values))
        if not few and not (len(values) > 1 and count >= 7 and 2 * commonest > count):
            return False
        marked = [(day, value_in(row, column)) for day, row in self._days_in_a_row]
        changes = [
            (old, new) for (one, old), (two, new) in pairwise(marked) if old != new and (two - one).days < 4
        ]
        if any(new in {old for old, _new in changes[:at]} for at, (_old, new) in enumerate(changes)):
            return True  # a value comes back
        if changes and len(values) == 2 and _sets_the_weekend_apart(marked):
            return True
        if is_name and (EMPTY in values or max(map(len, values)) > LONGEST_MARK):
            # A closure may be named on its first day only. In a list of all days, the named ones are few.
            return EMPTY in values and bool(changes) and (marked[0][1] == EMPTY or count > 20)
        return bool(changes) and len(values) == 2 and all(map(_is_a_mark, values))

    def _note(self, column: int) -> str:
        message = _(
            "Column %(column)s holds only “%(one)s” and “%(other)s”, and was ignored. "
            "If it marks the days off, choose that role."
        )
        one, other, *_spellings = self._values(column)
        return message % {"column": letter(column), "one": one, "other": other}

    def _question(self, columns: list[int]) -> Question:
        counts = self._values(columns[0])
        values = [value for value, _count in counts.most_common(FEW_VALUES)]

        def roles(role: str) -> dict[str, str]:
            return giving_roles(dict.fromkeys(columns, role))

        answers = [
            Answer(_("“%.40s” is a day off") % value, roles(Role.FLAG) | {"day_off": value})
            for value in values
            if len(counts) <= FEW_VALUES
        ]
        if EMPTY in counts and len(counts) > 2:
            answers.append(Answer(_("Any value is a day off"), roles(Role.FLAG) | {"day_off": ANY}))
        if EMPTY in counts and len(counts) > FEW_VALUES:
            answers.append(Answer(_("An empty cell is a day off"), roles(Role.FLAG) | {"day_off": EMPTY}))
        answers.append(Answer(_("Every row is a day off"), roles(Role.UNUSED)))
        text = _(
            "Column %(column)s may say which dates are days off. It holds %(values)s. "
            "Choose the values that mean a day off, or ignore the column."
        )
        shown = spell_first([f"“{value[:40]}”" for value, _count in counts.most_common()], FEW_VALUES)
        return Question("day_off", text % {"column": letter(columns[0]), "values": shown}, answers)


def _sets_the_weekend_apart(marked: list[tuple[dt.date, str]]) -> bool:
    """Whether Saturday and Sunday have one value, and most other days another."""
    weekend = [value for day, value in marked if day.weekday() > 4]
    others = [value for day, value in marked if day.weekday() <= 4]
    alike = len(weekend) > 1 and len(set(weekend)) == 1
    return alike and len(others) > 3 and 2 * others.count(weekend[0]) < len(others)


def _is_a_mark(value: str) -> bool:
    """Whether a value could be a flag's. A year, a month or a week's number changes too, but is none."""
    return len(value) == 1 if value.isdecimal() else not month_named(folded(value))
