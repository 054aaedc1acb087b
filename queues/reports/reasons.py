"""Failed attempts, put together where their reasons differ only in a number, an id or an address."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Concat, Left, Length, Right
from django.db.models.lookups import GreaterThan
from django.utils.translation import gettext as _

from queues.models import QueueItem

ABANDONED = "abandoned"
# Every attempt that went wrong, whatever was done about it since. Only an abandoned one has no error type.
WENT_WRONG = ~Q(error_type="") | Q(status__in=("abandoned", "retried"))

MOST_READ = 50_000  # attempts
EXAMPLES = 5
# A stack trace says the most at its two ends. More is read than compared, since blanking makes it shorter.
END_READ, END_COMPARED = 500, 150
BLANK = "#"

# Error codes are kept in a pattern, since they say what went wrong, and not with which item.
_CODE = (
    r"(?:http(?: error| status)?|status(?:[ _]code)?)[ :=]{1,3}[1-5]\d\d"
    r"|[45]\d\d (?:client|server) error"
    r"|(?:errno|winerror|exit (?:code|status)|error code)[ :=]{1,3}\d{1,5}"
    r"|ora-\d{5}"
)
# Letters are Latin ones only, so that an id does not swallow a sentence of a script without spaces.
_WORD = r"[a-z\d]++(?:(?:[-_]|(?<=\d)[.,:/'](?=\d))[a-z\d]++)*+"
_PIECE = re.compile(
    rf"(?P<code>\b(?:{_CODE})\b)|(?P<address>[a-z\d][\w.+-]{{0,63}}+@[\w-]++(?:\.[\w-]++)+)|{_WORD}",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_BLANKS = re.compile(rf"(?:(?<!\w)-)?{BLANK}(?:,? ?-?{BLANK})*")


class Failure(NamedTuple):
    id: int
    ended_at: datetime
    kind: str
    pattern: str

    @property
    def digest(self) -> str:
        """The same for all of one group."""
        return hashlib.sha256(f"{self.kind} {self.pattern.casefold()}".encode()).hexdigest()[:16]


@dataclass
class Group:
    digest: str
    kind: str
    reason: str
    first_at: datetime
    last_at: datetime
    lowest_id: int
    count: int = 0
    items: list[int] = field(default_factory=list)  # the ids of its newest few


@dataclass(frozen=True)
class Grouping:
    total: int
    read: int  # how many of the total were sorted into groups
    groups: list[Group]  # the largest, largest first

    @property
    def in_other_groups(self) -> int:
        return self.read - sum(group.count for group in self.groups)


def pattern_of(reason: str) -> str:
    """`Invoice INV-123 not found` gives `Invoice # not found`."""
    text = _BLANKS.sub(BLANK, _PIECE.sub(_blanked, " ".join(reason.split())))
    return text if len(text) <= 2 * END_COMPARED else f"{text[:END_COMPARED]} … {text[-END_COMPARED:]}"


def _blanked(piece: re.Match[str]) -> str:
    varies = piece["address"] or (not piece["code"] and _DIGIT.search(piece[0]))
    return BLANK if varies else piece[0]


def read(attempts: QuerySet[QueueItem]) -> Iterator[Failure]:
    """The attempts as Failures, newest first, up to `MOST_READ`. One without a reason gets its note."""
    ends = Concat(Left("reason", END_READ), Value(" "), Right("reason", END_READ), output_field=TextField())
    text = Case(When(GreaterThan(Length("reason"), 2 * END_READ), then=ends), default="reason")
    note = Case(When(erased_at=None, then="note"), default=Value(_("(erased)")), output_field=TextField())
    rows = attempts.order_by("-pk").values_list("pk", "ended_at", "error_type", note, text)[:MOST_READ]
    previous, pattern = "", ""
    for pk, ended_at, error_type, ours, reason in rows.iterator():
        if reason != previous:  # An outage gives thousands in a row the same reason.
            previous, pattern = reason, pattern_of(reason)
        yield Failure(pk, ended_at, error_type or ABANDONED, pattern or ours)


def largest_groups(attempts: QuerySet[QueueItem], number: int) -> Grouping:
    groups = sorted(_grouped(read(attempts)), key=lambda group: -group.count)
    counted = sum(group.count for group in groups)
    total = counted if counted < MOST_READ else max(counted, attempts.count())
    return Grouping(total, counted, groups[:number])


def _grouped(failures: Iterable[Failure]) -> Iterable[Group]:
    groups: dict[str, Group] = {}
    for failure in failures:
        digest, at = failure.digest, failure.ended_at
        if digest not in groups:
            groups[digest] = Group(digest, failure.kind, failure.pattern, at, at, failure.id)
        group = groups[digest]
        group.count, group.lowest_id = group.count + 1, failure.id
        group.first_at, group.last_at = min(group.first_at, at), max(group.last_at, at)
        if len(group.items) < EXAMPLES:
            group.items.append(failure.id)
    return groups.values()
