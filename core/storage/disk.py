import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files.storage import FileSystemStorage

from core.storage.base import Keep, Place


class DataFolder(Place, FileSystemStorage):
    """A file appears whole or not at all, and outlasts a power cut. Django's own storage writes in place."""

    label = "the data folder"

    @property
    def location(self) -> str:
        return str(settings.ORCHESTRATOR_HOME)

    @contextmanager
    def staged(self, name: str, file: IO[bytes]) -> Iterator[Keep]:
        target = Path(self.path(name))
        with self.explained():
            _make_folder(target.parent)
            descriptor, draft = tempfile.mkstemp(dir=target.parent, suffix=".draft")

        def keep() -> None:
            with self.explained():
                Path(draft).replace(target)
                _sync(target.parent)

        try:
            with self.explained(), os.fdopen(descriptor, "wb") as copy:
                file.seek(0)
                shutil.copyfileobj(file, copy)
                copy.flush()
                os.fsync(copy.fileno())
            yield keep
        finally:
            Path(draft).unlink(missing_ok=True)

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: Any) -> str:
        with self.staged(name, content) as keep:
            keep()
        return name


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
