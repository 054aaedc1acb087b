"""A job's stored log: its head and its tail, 5 MB in all."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from jobs.models import Job, LogChunk
from jobs.secrets.masking import masker_for, may_have_fetched

KEPT_AT_EACH_END = 5 * 1024 * 1024 // 2


@dataclass
class Stretch:
    """Chunks that follow one another without a gap."""

    left_out: int  # the bytes that are missing before it
    end: int = 0
    chunks: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.chunks)

    @property
    def notice(self) -> str:
        return (
            "\n" + _("[%(count)s bytes left out]") % {"count": self.left_out} + "\n" if self.left_out else ""
        )


def append(job: Job, start: int, text: str, *, masked: bool = True) -> None:
    """Store a chunk of the log, unless it is stored already. `masked` says that secrets are masked in it.

    Offsets count the bytes that the agent sent, even if masking here changes the text's length.
    """
    end = start + len(text.encode())
    masked = masked and not may_have_fetched(job)
    # One transaction, or a repeat after a failure would no longer find the secret's first half.
    with nullcontext() if masked else transaction.atomic():
        chunk = LogChunk(job=job, start=start, end=end, text=text if masked else _mask(job, start, text))
        LogChunk.objects.bulk_create([chunk], ignore_conflicts=True)
    if end > 2 * KEPT_AT_EACH_END:
        job.log_chunks.filter(end__gt=KEPT_AT_EACH_END, start__lt=end - KEPT_AT_EACH_END).delete()


def _mask(job: Job, start: int, text: str) -> str:
    """A secret may have begun in the chunk before, which is then mended too."""
    masker = masker_for(job)
    before = job.log_chunks.filter(start__lt=start).order_by("start").last()
    if before is None:
        return masker.mask(text)
    mended, text = masker.mask_parts(before.text, text)
    if mended != before.text:
        job.log_chunks.filter(pk=before.pk).update(text=mended)
    return text


def size(job: Job) -> int:
    return job.log_chunks.aggregate(size=Max("end", default=0))["size"]


def read(job: Job, start: int = 0) -> tuple[str, int]:
    """The log from an offset on, and the offset to go on from."""
    found = stretches(job, start)
    return "".join(each.notice + each.text for each in found), found[-1].end if found else start


def stretches(job: Job, position: int = 0) -> list[Stretch]:
    found: list[Stretch] = []
    chunks = job.log_chunks.filter(start__gte=position).order_by("start")
    for start, end, text in chunks.values_list("start", "end", "text"):
        if start > position or not found:
            found.append(Stretch(left_out=start - position))
        found[-1].chunks.append(text)
        found[-1].end = position = end
    return found
