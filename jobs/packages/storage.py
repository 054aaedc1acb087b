"""Package files. Each is named by its checksum, so it is never written over with other content."""

from contextlib import AbstractContextManager
from typing import IO

from core import storage
from core.storage.base import Keep
from jobs.files import sweeping
from jobs.models import Package

FOLDER = "packages"


def name_of(package: Package) -> str:
    return f"{FOLDER}/{package.sha256}.zip"


def staged(package: Package, file: IO[bytes]) -> AbstractContextManager[Keep]:
    return storage.staged(name_of(package), file)


def read(package: Package) -> IO[bytes]:
    return storage.read(name_of(package))


def names_in_use() -> set[str]:
    return {name_of(package) for package in Package.objects.only("sha256")}


def remove_unused_files() -> None:
    """Those of deleted versions, and of uploads that were refused, left unanswered or cut short."""
    sweeping.remove_unused(FOLDER, r"[^/]+\.(zip|draft)", lambda names: names_in_use())
