import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from typing import IO

from django.core.files.storage import Storage
from django.utils.translation import gettext as _
from rest_framework import status
from rest_framework.exceptions import APIException

Keep = Callable[[], object]

logger = logging.getLogger(__name__)


class StorageUnavailable(APIException):
    status_code = status.HTTP_503_SERVICE_UNAVAILABLE
    default_code = "storage_unavailable"
    wait = 2  # DRF sends it as Retry-After

    def __init__(self, message: str, *, refused: bool = False) -> None:
        super().__init__(message)
        self.refused = refused  # The storage answered and said no, so waiting will not help.


class Place(Storage):
    """A Django storage whose failures, other than a missing file, are all StorageUnavailable."""

    failures: tuple[type[Exception], ...] = (OSError,)
    label: str

    def staged(self, name: str, file: IO[bytes]) -> AbstractContextManager[Keep]:
        raise NotImplementedError

    def read(self, name: str) -> IO[bytes]:
        with self.explained():
            return self.open(name).file  # type: ignore[return-value]

    def remove(self, name: str) -> None:
        with self.explained():
            self.delete(name)

    def stored_at(self, name: str) -> datetime:
        with self.explained():
            return self.get_modified_time(name)

    def names(self, folder: str) -> Iterator[str]:
        """Every file below the folder."""
        with self.explained(), suppress(FileNotFoundError):
            folders, files = self.listdir(folder)
            yield from (f"{folder}/{name}" for name in sorted(files))
            for name in sorted(folders):
                yield from self.names(f"{folder}/{name}")

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the backend's failures in this block into StorageUnavailable, and log them."""
        try:
            yield
        except FileNotFoundError:
            raise
        except self.failures as error:
            failure = self.translate(error)
            if isinstance(failure, StorageUnavailable):
                logger.error("%s", failure)
            raise failure from error

    def translate(self, error: Exception) -> Exception:
        return self.unavailable(getattr(error, "strerror", None) or str(error))

    def unavailable(self, cause: str, *, refused: bool = False) -> StorageUnavailable:
        message = _("The server cannot use its storage, %(place)s: %(cause)s.")
        return StorageUnavailable(
            message % {"place": self.label, "cause": cause.rstrip(".")}, refused=refused
        )
