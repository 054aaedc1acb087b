"""One folder, and which of its files have stopped changing. It polls, so that network shares work."""

import fnmatch
import os
import re
import time
import unicodedata
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_FILES = 100_000
# Programs write to such names until a file is complete, and Office marks an open document with one.
HIDDEN = (".", "~$")


class File(NamedTuple):
    name: str
    size: int
    modified_ns: int
    was_there: bool = False


@dataclass
class Look:
    files: list[File] = field(default_factory=list)  # those to report
    changing: list[str] = field(default_factory=list)
    problem: str = ""
    readable: bool = True


class WatchedFolder:
    def __init__(
        self, directory: str, pattern: str, stable_seconds: float, existing_before: float | None
    ) -> None:
        """A file that was last touched before `existing_before` is reported as having been there."""
        self._directory, self._stable_seconds = directory, stable_seconds
        self._pattern = re.compile(fnmatch.translate(_composed(pattern)), re.IGNORECASE)
        self._wants_hidden = pattern.startswith(HIDDEN)
        self._existing_before = existing_before
        self._reported: set[tuple[str, int, int]] = set()
        self._unchanged_since: dict[tuple[str, int, int], float] = {}

    def look(self) -> Look:
        began = time.monotonic()
        try:
            touched, look = self._list()
        except OSError as error:
            self._unchanged_since.clear()
            return Look(problem=f"The folder cannot be read: {error.strerror or error}.", readable=False)
        # A slow share takes long to list, and only the time between two listings is surely without a change.
        ended = time.monotonic()
        self._reported &= touched.keys()
        earlier, self._unchanged_since = self._unchanged_since, {}
        for file in sorted(touched.keys() - self._reported, key=lambda file: (file[2], file[0])):
            self._unchanged_since[file] = earlier.get(file, ended)
            if self._existing_before is not None and touched[file] < self._existing_before:
                look.files.append(File(*file, was_there=True))
            elif file in earlier and began - earlier[file] >= self._stable_seconds:
                look.files.append(File(*file))
            else:
                look.changing.append(file[0])
        return look

    def note_reported(self, files: list[File], *, was_all: bool) -> None:
        self._reported.update(file[:3] for file in files)
        if was_all:  # From now on every file is new, also one that is moved in with an old time.
            self._existing_before = None

    def _list(self) -> tuple[dict[tuple[str, int, int], float], Look]:
        """Each file's name, size and time, with when it was last written or, where that is known, moved."""
        touched, look = {}, Look()
        with os.scandir(self._directory) as entries:
            for entry in entries:
                if not self._wants(entry.name):
                    continue
                if entry.name != entry.name.encode(errors="replace").decode():
                    look.problem = "A file is passed over, because its name is not valid text. Rename it."
                    continue
                try:
                    # Not entry.stat(): on Windows that shows the old size of a file that is being written.
                    if entry.is_file() and (facts := os.stat(entry.path)):  # noqa: PTH116
                        file = entry.name, facts.st_size, facts.st_mtime_ns
                        touched[file] = max(facts.st_mtime, facts.st_ctime)
                except FileNotFoundError:  # It has just been moved away.
                    pass
                except OSError as error:  # It must not hold up the others.
                    look.problem = f"A file is passed over, because it cannot be read: {error.strerror}."
                if len(touched) > MOST_FILES:
                    raise OSError("more than 100,000 files match, which is the limit. Move some away")
        return touched, look

    def _wants(self, name: str) -> bool:
        return bool(self._pattern.match(_composed(name))) and (
            self._wants_hidden or not name.startswith(HIDDEN)
        )


def _composed(text: str) -> str:
    """macOS stores é as e and an accent."""
    return unicodedata.normalize("NFC", text)
