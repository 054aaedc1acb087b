"""Searching a job's log, or a process's latest logs. Each result says what it covers."""

from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from jobs import logs
from jobs.logs.matching import Line, Matcher
from jobs.models import Job, Process
from tenants.access.actor import Actor
from tenants.access.rights import Right

LONGEST_TEXT = 200
MOST_LINES = 500  # of one job's own search
# A search of a process ends once it has read this many jobs or bytes. It finishes the job that it is in.
MOST_JOBS, MOST_BYTES = 100, 25 * 1024 * 1024
MOST_LINES_OF_EACH = 10


@dataclass
class InLog:
    job: Job
    lines: list[Line] = field(default_factory=list)
    more: bool = False  # further lines match
    bytes_stored: int = 0
    bytes_left_out: int = 0

    @property
    def summary(self) -> str:
        count = len(self.lines)
        if self.more:
            sentences = [_("More than %(count)d lines match. These are the first.") % {"count": count}]
        elif count:
            sentences = [ngettext("%d line matches.", "%d lines match.", count) % count]
        else:
            sentences = [_("No line matches.")]
        if self.bytes_left_out:
            left_out = _("%s bytes from the middle of this long log were not kept, and so not searched.")
            sentences.append(left_out % f"{self.bytes_left_out:,}")
        if self.job.ended_at is None:
            sentences.append(_("The job has not ended, so its log may grow."))
        return " ".join(sentences)


@dataclass
class InLogs:
    searched: list[InLog]  # the latest job first
    next_before: int | None  # where to go on, if there are earlier jobs

    @property
    def results(self) -> list[InLog]:
        return [each for each in self.searched if each.lines]

    @property
    def jobs_searched(self) -> int:
        return len(self.searched)

    @property
    def jobs_with_gaps(self) -> list[int]:
        return [each.job.pk for each in self.searched if each.bytes_left_out]

    @property
    def summary(self) -> str:
        if not self.searched:
            return _("There is no job that has started, and so no log to search.")
        covered = ngettext(
            "Searched the log of %(count)d job, #%(last)d. Logs that match: %(found)d.",
            "Searched the logs of %(count)d jobs, from #%(last)d back to #%(first)d. "
            "Logs that match: %(found)d.",
            self.jobs_searched,
        )
        ends = {"last": self.searched[0].job.pk, "first": self.searched[-1].job.pk}
        sentences = [covered % {"count": self.jobs_searched, "found": len(self.results), **ends}]
        if self.next_before:
            sentences.append(_("Earlier jobs were not searched."))
        if gaps := self.jobs_with_gaps:
            left_out = _("The middle of these long logs was not kept, and so not searched: %s.")
            sentences.append(left_out % ", ".join(f"#{pk}" for pk in gaps))
        return " ".join(sentences)


def in_job(actor: Actor, job: Job, text: str) -> InLog:
    actor.require(Right.READ_DATA, job)
    return _search(job, _matcher(text), MOST_LINES)


def in_process(actor: Actor, process: Process, text: str, before: int | None = None) -> InLogs:
    """Its latest jobs that have started, or the latest of those with a lower id than `before`."""
    actor.require(Right.READ_DATA, process)
    matcher = _matcher(text)
    jobs = Job.objects.filter(process=process, started_at__isnull=False)
    jobs = jobs.filter(pk__lt=before) if before else jobs
    searched: list[InLog] = []
    for job in jobs.defer(*Job.ARGUMENTS).order_by("-pk")[: MOST_JOBS + 1]:
        if len(searched) == MOST_JOBS or sum(each.bytes_stored for each in searched) >= MOST_BYTES:
            return InLogs(searched, searched[-1].job.pk)
        searched.append(_search(job, matcher, MOST_LINES_OF_EACH))
    return InLogs(searched, None)


def _matcher(text: str) -> Matcher:
    if not text.strip() or len(text) > LONGEST_TEXT or "\n" in text or "\r" in text:
        raise ValidationError(
            {"search": _("Give one line of text, of at most %d characters.") % LONGEST_TEXT}
        )
    return Matcher(text)


def _search(job: Job, matcher: Matcher, most: int) -> InLog:
    """Lines are numbered as in the log that people see, where a notice stands for what was left out."""
    result, number, end = InLog(job), 1, 0
    for stretch in logs.stretches(job):
        number += stretch.notice.count("\n")
        if len(result.lines) <= most:
            result.lines += matcher.lines(stretch.text, number, most + 1 - len(result.lines))
        number += stretch.text.count("\n")
        result.bytes_left_out += stretch.left_out
        end = stretch.end
    result.bytes_stored = end - result.bytes_left_out
    result.lines, result.more = result.lines[:most], len(result.lines) > most
    return result
