"""Where packages and job files are kept: the data folder, or a bucket if one is set.

What is stored under a name never changes. So a file that was stored before a bucket was set is simply read
from the data folder, for as long as it is there.
"""

from contextlib import AbstractContextManager, suppress
from typing import IO, cast

from django.core.files.storage import storages

from core.storage.base import Keep, Place, StorageUnavailable

__all__ = ["Place", "StorageUnavailable", "bucket", "delete", "places", "read", "save", "staged"]


def places() -> list[Place]:
    """The data folder, then the bucket if there is one. New files go to the last."""
    aliases = [alias for alias in ("default", "bucket") if alias in storages.backends]
    return [cast(Place, storages[alias]) for alias in aliases]


def bucket() -> Place | None:
    return next(iter(places()[1:]), None)


def staged(name: str, file: IO[bytes]) -> AbstractContextManager[Keep]:
    """Does the slow part of saving now, before any lock is taken. Call what it yields to keep the file."""
    return places()[-1].staged(name, file)


def save(name: str, file: IO[bytes]) -> None:
    with staged(name, file) as keep:
        keep()


def read(name: str) -> IO[bytes]:
    """An open file, which needs no network any more. Raises FileNotFoundError."""
    for place in places():
        with suppress(FileNotFoundError):
            return place.read(name)
    raise FileNotFoundError(name)


def delete(name: str) -> None:
    for place in places():
        place.remove(name)
