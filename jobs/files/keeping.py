"""Taking in the files that an agent sends for a job."""

import hashlib
import re
from typing import IO, Any

from django.db import transaction
from django.db.models import Count, Sum
from django.dispatch import receiver
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from core import storage
from core.db import locking
from core.errors import Conflict
from jobs import logs
from jobs.files import stored
from jobs.models import ON_A_ROBOT, Job, JobFile, Machine
from jobs.secrets import masking
from jobs.start_payload import briefing_prepared
from orchestrator_robot.files import rules

ANY_FILE = "application/octet-stream"
# Only formats that cannot hold a script. SVG can.
IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
}


@receiver(briefing_prepared)
def _add_ticket(job: Job, briefing: dict[str, Any], **kwargs: Any) -> None:
    assert job.robot
    briefing["files_ticket"] = _ticket(job, job.run, job.robot.machine_id)


def start_by_ticket(job: Job, ticket: str, machine: Machine) -> int | None:
    """The start of the job for which this machine got the ticket, if it did.

    The job's row cannot say: files may come late, when a suspended job has moved to another robot.
    """
    start = re.match(r"[0-9]{1,9}", ticket)
    is_good = start and constant_time_compare(ticket, _ticket(job, int(start[0]), machine.pk))
    return int(start[0]) if start and is_good else None


def _ticket(job: Job, start: int, machine_id: int) -> str:
    signature = salted_hmac("job files", f"{job.key} {start} {machine_id}", algorithm="sha256")
    return f"{start}_{signature.hexdigest()}"


def unsaved_file(job: Job, start: int, name: str, size: int, sha256: str) -> JobFile:
    name = rules.plain_name(masking.masked(job, name))
    return JobFile(job=job, start=start, name=name, size=size, sha256=sha256)


def is_wanted(file: JobFile) -> bool:
    """False if the job has it already. Raises Conflict if it would go past a limit."""
    files = JobFile.objects.filter(job=file.job_id)
    if files.filter(name=file.name, sha256=file.sha256).exists():
        return False
    used = files.aggregate(count=Count("pk"), size=Sum("size", default=0))
    if refusal := rules.past_limit(used["count"] + 1, used["size"] + file.size):
        raise Conflict(refusal, code="past_limit")
    return True


def keep(file: JobFile, content: IO[bytes]) -> None:
    """Store a file and its row. A repeat changes nothing, and no transaction is open while storage works."""
    if not is_wanted(file):
        return
    content.seek(0)
    head = content.read(16)
    file.content_type = next((kind for kind in IMAGES if re.match(IMAGES[kind], head, re.DOTALL)), ANY_FILE)
    content.seek(0)
    digest = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
    if digest != file.sha256:
        raise Conflict(_("what arrived does not match its checksum"), code="damaged")
    storage.save(stored.name_of(file.key), content)
    with transaction.atomic():
        locking.lock(file.job)
        if is_wanted(file):  # If it is not any more, the stored copy is swept.
            file.save()


@transaction.atomic
def add_late_notes(job: Job, text: str) -> bool:
    """Add an agent's notes about files to the job's log, once.

    Returns False while the job is on a robot, whose agent is writing the log and counts the offsets itself.
    """
    locking.lock(job)
    if job.state in ON_A_ROBOT:
        return False
    text = "\n" + masking.masked(job, text)
    if not job.log_chunks.filter(text=text).exists():
        logs.append(job, logs.size(job), text)
    return True
