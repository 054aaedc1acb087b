"""A job's stored log: its head and its tail, 5 MB in all."""

from django.db.models import Max
from django.utils.translation import gettext as _

from jobs.models import Job, LogChunk

KEPT_AT_EACH_END = 5 * 1024 * 1024 // 2


def append(job: Job, start: int, text: str) -> None:
    """A chunk that is sent again is ignored."""
    end = start + len(text.encode())
    LogChunk.objects.bulk_create([LogChunk(job=job, start=start, end=end, text=text)], ignore_conflicts=True)
    if end > 2 * KEPT_AT_EACH_END:
        job.log_chunks.filter(end__gt=KEPT_AT_EACH_END, start__lt=end - KEPT_AT_EACH_END).delete()


def size(job: Job) -> int:
    return job.log_chunks.aggregate(size=Max("end", default=0))["size"]


def read(job: Job, start: int = 0) -> tuple[str, int]:
    """The log from an offset on, and the offset to go on from."""
    parts = []
    for chunk in job.log_chunks.filter(start__gte=start).order_by("start"):
        if chunk.start > start:
            parts.append("\n" + _("[%(count)s bytes left out]") % {"count": chunk.start - start} + "\n")
        parts.append(chunk.text)
        start = chunk.end
    return "".join(parts), start
