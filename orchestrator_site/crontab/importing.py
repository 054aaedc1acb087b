"""Each job of a crontab becomes a process, with one time trigger or two."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from core.zones import find_zone
from jobs.models.process import validate_command
from orchestrator_site.configuration.yaml_writing import plain_line
from orchestrator_site.crontab import commands, layout, notes, passwords, reading
from orchestrator_site.crontab.draft import Draft
from orchestrator_site.crontab.reading import CommentedJob, Job, Setting, Unreadable
from tenants.models import DEFAULT_FOLDER
from triggers import cron
from triggers.cron import unix
from triggers.cron.fields import WEEKDAY_NAMES, YEAR, weekday_list

LONGEST_NAME_PART, LONGEST_DESCRIPTION = 80, 2000
_WHOLE_NAME = re.compile(
    r"\b(?:JANUARY|FEBRUARY|MARCH|APRIL|JUNE|JULY|AUGUST|SEPTEMBER|OCTOBER|NOVEMBER|DECEMBER"
    r"|(?:SUN|MON|TUES|WEDNES|THURS|FRI|SATUR)DAY)\b"
)


@dataclass(frozen=True)
class Choices:
    folder: str
    zone: ZoneInfo  # of cron's host
    machine: str = ""
    names_users: bool | None = None  # None to tell by each file


class LeftOut(Exception):
    """Why one line cannot be carried over. The others go on."""


def draft_from(files: Iterable[tuple[str, str]], choices: Choices) -> Draft:
    """From the name and the text of each file."""
    draft = Draft(choices.folder)
    if choices.folder != DEFAULT_FOLDER:  # Every tenant has that one.
        draft.add("folders", choices.folder)
    for name, text in files:
        _Crontab(name, draft, choices).carry_over(reading.read(name, text))
    if "processes" not in draft.entries:
        raise ValidationError([_("No job could be carried over."), *draft.notes[:20]])
    return draft


class _Crontab:
    """One file, read from the top. A variable holds for the jobs below it, until it is set again."""

    def __init__(self, name: str, draft: Draft, choices: Choices) -> None:
        self.path, self.draft, self.choices = name, draft, choices
        self.name = "crontab" if name == "-" else name
        self.variables: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.names_users = choices.names_users
        self.number = 0

    def carry_over(self, lines: list[reading.Line]) -> None:
        if self.names_users is None:
            self.names_users = layout.names_users(
                self.path, [each for each in lines if isinstance(each, Job)]
            )
        how = _("Read as a user's crontab, on a host in %s.")
        if self.names_users:
            how = _("Read as the system's crontab, with a user on each line, on a host in %s.")
        self.draft.note(self.name, how % self.choices.zone)
        for line in lines:
            self.number = line.number
            try:
                self._take(line)
            except LeftOut as why:
                self.draft.left_out += 1
                self._note(_("Left out. %s") % why)
        if not self.names_users and "processes" in self.draft.entries:
            advice = _(
                "It names no user, so any robot may run its jobs, root's too. Give each trigger an account."
            )
            self.draft.note(self.name, advice)

    def _note(self, text: str) -> None:
        self.draft.note(_("%(file)s, line %(line)d") % {"file": self.name, "line": self.number}, text)

    def _take(self, line: reading.Line) -> None:
        match line:
            case Setting():
                self._set(line.name, line.value)
            case Job():
                self._add_job(line)
            case CommentedJob():
                self._note(_("This looks like a job that is commented out. It is not carried over."))
            case Unreadable():
                raise LeftOut(line.why)

    def _set(self, name: str, value: str) -> None:
        self.variables.pop(name, None)
        self.secrets.pop(name, None)
        if passwords.is_secret(name, value):
            self.secrets[name] = self.draft.secret_for(name, value)
            text = _("The value of %(name)s is not copied. After applying, give it to the secret %(secret)s.")
            self._note(text % {"name": name, "secret": self.secrets[name]})
            return
        self.variables[name] = value
        for text in notes.on_setting(name, value):
            self._note(text)

    def _add_job(self, job: Job) -> None:
        user, text = self._user_and_command(job)
        at_boot = job.schedule[0].lower() == "@reboot"
        zone, parts = (None, []) if at_boot else (self._zone(), _parts(job.schedule))
        command, given = commands.split_input(text)
        words = commands.words_for(command, given, self.variables, self.secrets)
        _check(text, command, words)
        name = ": ".join(
            plain_line(part)[:LONGEST_NAME_PART].strip()
            for part in (Path(self.name).name, commands.program_of(command))
        )
        described = {
            "folder": self.choices.folder,
            "description": plain_line(job.comment)[:LONGEST_DESCRIPTION].strip(),
        }
        name = self.draft.free_name("processes", name)
        self.draft.add("processes", name, **described, command=words, secrets=sorted(self.secrets.values()))
        for note in notes.on_command(text, given):
            self._note(note)
        if zone is None:
            self.draft.left_out += 1
            self._note(_("No trigger fires at a reboot. Process “%s” is listed without one.") % name)
            return
        for part in parts:
            by_weekday = len(parts) > 1 and not part.except_on
            self.draft.add(
                "time_triggers",
                self.draft.free_name("time_triggers", _("%s, by weekday") % name if by_weekday else name),
                **described,
                enabled=False,
                process=name,
                cron=part.cron,
                timezone=zone.key,
                calendar=self._calendar(part.except_on, zone),
                account=user and self.draft.add("accounts", user),
                machine=self.choices.machine,
            )
        for note in notes.on_parts(parts):
            self._note(note)

    def _user_and_command(self, job: Job) -> tuple[str, str]:
        if not self.names_users:
            return "", job.rest
        if not (match := layout.USER_AND_COMMAND.fullmatch(job.rest)):
            raise LeftOut(_("In the system's crontab, a user and then a command follow the schedule."))
        return match["user"], match["command"]

    def _zone(self) -> ZoneInfo:
        name = self.variables.get("CRON_TZ")
        if zone := find_zone(name.removeprefix(":")) if name else self.choices.zone:
            return zone
        raise LeftOut(_("Its CRON_TZ, “%s”, is not a time zone such as Europe/Berlin.") % name)

    def _calendar(self, days_off: frozenset[int], zone: ZoneInfo) -> str:
        if not days_off:
            return ""
        # Calendars count from Monday, and Quartz from Sunday.
        names = [WEEKDAY_NAMES[day - 1].lower() for day in sorted(days_off, key=lambda day: (day - 2) % 7)]
        name = _("Cron: not on %(days)s (%(zone)s)") % {"days": weekday_list(list(days_off)), "zone": zone}
        return self.draft.add("calendars", name, timezone=zone.key, weekly_days_off=names)


def _parts(schedule: tuple[str, ...]) -> list[unix.Part]:
    if any("~" in field for field in schedule):
        raise LeftOut(_("“~” picks a random time. Write a fixed one."))
    fields = tuple(_WHOLE_NAME.sub(lambda name: name[0][:3], field.upper()) for field in schedule)
    try:
        parts = unix.quartz_parts(fields)
    except ValidationError as error:
        raise LeftOut(" ".join(error.messages)) from None
    if parts := [part for part in parts if any(cron.parse(part.cron).days(date(YEAR.low, 1, 1)))]:
        return parts
    raise LeftOut(_("It never runs, because none of its months has such a day."))


def _check(text: str, command: str, words: list[str]) -> None:
    if not command:
        raise LeftOut(_("It has no command before its “%”."))
    if re.match(r"[*?]\s", command):
        raise LeftOut(_("Its schedule has more than cron's five fields."))
    if command.startswith("-"):
        raise LeftOut(_("Cron's option “%s” has no counterpart here. Remove it.") % command.split()[0])
    if (len(text) - len(text.rstrip("\\"))) % 2:
        raise LeftOut(_("It ends with “\\”, but cron does not join lines. Write it on one."))
    try:
        validate_command(words)
    except ValidationError as error:
        raise LeftOut(" ".join(error.messages)) from None
