"""Finding a job's files without following anything out of their folder."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from orchestrator_robot.files import rules

MOST_ENTRIES = 10_000
# Without O_NONBLOCK, opening a pipe would wait for ever.
FLAGS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK"))

LeaveOut = Callable[[str, str], None]  # takes a name, and why


@dataclass(frozen=True)
class Found:
    path: Path
    name: str
    status: os.stat_result

    def open(self) -> IO[bytes]:
        file = open(self.path, "rb", opener=lambda path, flags: os.open(path, flags | FLAGS))  # noqa: SIM115
        status = os.fstat(file.fileno())
        if _why_not(status) or not os.path.samestat(status, self.status):
            file.close()
            raise OSError(0, "something else has taken its place")
        return file


def find(root: Path, leave_out: LeaveOut) -> Iterator[Found]:
    """By name, and the files of a folder before those of its subfolders."""
    waiting, room = deque([root]), MOST_ENTRIES
    while waiting:
        path = waiting.popleft()
        name = rules.plain_name(path.relative_to(root).as_posix()) if path != root else f"{root.name}/"
        try:
            status = path.lstat()
            if why := _why_not(status):
                leave_out(name, why)
            elif stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as entries:
                    inside = sorted(entry.name for entry in islice(entries, room + 1))
                if len(inside) > room:
                    leave_out(f"the rest of {name}", f"it is past the limit of {MOST_ENTRIES:,} entries")
                waiting += (path / each for each in inside[:room])
                room = max(0, room - len(inside))
            elif path == root:
                leave_out(root.name, "it must be a folder, with the files inside")
            else:
                yield Found(path, name, status)
        except OSError as error:
            if path != root or not isinstance(error, FileNotFoundError):
                leave_out(name, unreadable(error))


def unreadable(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"


def _why_not(status: os.stat_result) -> str:
    # To Windows a junction is a folder, but with this attribute.
    is_junction = getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_REPARSE_POINT
    if stat.S_ISLNK(status.st_mode) or is_junction:
        return "it is a link, and links are not followed"
    if stat.S_ISREG(status.st_mode):
        return "it is a hard link, and links are not followed" if status.st_nlink > 1 else ""
    return "" if stat.S_ISDIR(status.st_mode) else "it is a pipe, a socket or a device"
