"""How a file was understood: what pages show and the API returns, so that the user can correct it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db.models import TextChoices

from core.tables.choices import IGNORED
from core.tables.rows import Row, Sheet, letter


@dataclass(frozen=True)
class Answer:
    """One way to settle a question. The file is sent again with these parameters added."""

    label: str
    parameters: Mapping[str, str]


def answers_for(parameter: str, options: Iterable[TextChoices]) -> list[Answer]:
    return [Answer(str(each.label), {parameter: each.value}) for each in options]


def giving_roles(roles: Mapping[int, str]) -> dict[str, str]:
    """The parameters of an answer that gives these columns these roles."""
    return {"columns": ",".join(f"{letter(column)}:{role}" for column, role in roles.items())}


@dataclass(frozen=True)
class Question:
    parameter: str  # the one that settles it
    text: str
    answers: list[Answer]
    # A question about single rows leaves those as errors, and the rest of the file can still be read.
    stops: bool = True


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    role: str
    hidden: bool = False

    @property
    def letter(self) -> str:
        return letter(self.index)


@dataclass
class Table:
    """One sheet as it was understood. Each of its rows is the header, read, an error or left out."""

    sheet: Sheet
    header: Row | None = None
    columns: list[Column] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)  # why, by row number
    errors: dict[int, str] = field(default_factory=dict)
    doubted: set[int] = field(default_factory=set)  # the rows that only `keep_rows` or an answer takes in

    @property
    def header_row(self) -> int:
        return self.header.number if self.header else 0

    @property
    def counts(self) -> dict[str, int]:
        others = {
            "header": int(bool(self.header)),
            "errors": len(self.errors),
            "left_out": len(self.left_out),
        }
        return {"rows": len(self.sheet.rows), "read": len(self.sheet.rows) - sum(others.values()), **others}

    @property
    def omissions(self) -> dict[str, list[int]]:
        """The rows that are left out, by reason."""
        rows: dict[str, list[int]] = {}
        for number, reason in sorted(self.left_out.items()):
            rows.setdefault(reason, []).append(number)
        return rows

    @property
    def is_used(self) -> bool:
        return any(column.role != IGNORED for column in self.columns)

    def set_columns(self, roles: Mapping[int, str]) -> None:
        self.columns = [
            Column(
                at,
                str(self.header.cell(at))[:200] if self.header else "",
                role,
                at in self.sheet.hidden_columns,
            )
            for at, role in sorted(roles.items())
        ]


@dataclass
class FileReading:
    encoding: str = ""  # empty for a workbook
    separator: str = ""
    sheets: list[str] = field(default_factory=list)  # all that the workbook has
    date_order: str = ""
    tables: list[Table] = field(default_factory=list)
    # The values that can say of a date whether it is a day off, each with whether it does.
    flag_values: dict[str, bool] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def asked(self) -> dict[str, list[str]]:
        """The questions, by the parameter that settles them."""
        asked: dict[str, list[str]] = {}
        for parameter, text in dict.fromkeys((each.parameter, each.text) for each in self.questions):
            asked.setdefault(parameter, []).append(text)
        return asked

    def stop_if_asking(self) -> None:
        if any(question.stops for question in self.questions):
            raise ValidationError(self.asked)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Raise any refusal from this block as Unread, so that the user sees what was understood so far."""
        try:
            yield
        except ValidationError as refusal:
            raise Unread(refusal, self) from None


class Unread(ValidationError):
    """A file was refused, or raised a question. `reading` is what had been understood of it by then."""

    def __init__(self, refusal: ValidationError, reading: FileReading) -> None:
        super().__init__(refusal)
        self.reading = reading
