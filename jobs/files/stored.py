"""The content of job files, in storage."""

from collections.abc import Collection, Iterator
from uuid import UUID

from jobs.files import sweeping
from jobs.models import JobFile

FOLDER = "job-files"
NAME = r"[0-9a-f]{2}/[0-9a-f]{32}"


def name_of(key: UUID) -> str:
    # In 256 folders, so that no listing grows too long.
    return f"{FOLDER}/{key.hex[:2]}/{key.hex}"


def names_in_use() -> Iterator[str]:
    return map(name_of, JobFile.objects.values_list("key", flat=True).iterator())


def remove_unused_files() -> None:
    """Those of jobs that are gone, and of uploads that were cut short."""
    sweeping.remove_unused(FOLDER, rf"{NAME}|[0-9a-f]{{2}}/\w+\.draft", _used_among)


def _used_among(names: Collection[str]) -> set[str]:
    keys = [name.rpartition("/")[2] for name in names if not name.endswith(".draft")]
    return set(map(name_of, JobFile.objects.filter(key__in=keys).values_list("key", flat=True)))
