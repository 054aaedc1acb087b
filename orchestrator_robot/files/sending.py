"""One attempt to get all of a job's files to the server."""

import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from orchestrator_robot.agent.link import BLOCK_BYTES, Link
from orchestrator_robot.errors import Refused, Unavailable
from orchestrator_robot.files import finding, rules
from orchestrator_robot.transport import GiveUp, persist

MOST_NAMED = 20
# Repeats are counted over all the files, and are few: the job's result and the robot wait meanwhile.
REPEATS = 2
PAUSE_SECONDS = 1


class Sending:
    def __init__(self, link: Link, job_id: int, ticket: str, give_up: GiveUp | None = None) -> None:
        self.sent = 0
        self.delay = ""  # why some files must be sent again later
        self._link, self._job_id, self._ticket, self._give_up = link, job_id, ticket, give_up
        self._named: list[str] = []
        self._unnamed: dict[str, int] = {}
        self._repeats = REPEATS

    def send_all(self, root: Path) -> None:
        count = size = 0
        for found in finding.find(root, self._leave_out):
            if not self._ticket:
                self._leave_out(found.name, "this server is too old to keep files")
            elif why := rules.past_limit(count + 1, size + found.status.st_size):
                self._leave_out(found.name, why)
            else:
                try:
                    if self._send(found):
                        count, size = count + 1, size + found.status.st_size
                except Unavailable as error:
                    self.delay = str(error)
                    return

    def notes(self) -> list[str]:
        """What was left out for good."""
        return self._named + [f"Not kept: {count} more, since {why}." for why, count in self._unnamed.items()]

    def _leave_out(self, name: str, why: str) -> None:
        if len(self._named) < MOST_NAMED:
            self._named.append(f"Not kept: {name}, since {why}.")
        else:
            self._unnamed[why] = self._unnamed.get(why, 0) + 1

    def _send(self, found: finding.Found) -> bool:
        """Whether the file counts towards the job's limits. Raises Unavailable if no file can be sent now."""
        try:
            with found.open() as file:
                while not self._attempt(found.name, file):
                    time.sleep(PAUSE_SECONDS)
            return True
        except Refused as refusal:
            if refusal.status == 401:  # The machine's key has changed, and the next agent has the new one.
                raise Unavailable(str(refusal)) from None
            why = str(refusal) if refusal.status in (404, 409) else f"it was refused: {refusal}"
            self._leave_out(found.name, why.rstrip("."))
        except OSError as error:
            self._leave_out(found.name, finding.unreadable(error))
        return False

    def _attempt(self, name: str, file: IO[bytes]) -> bool:
        """False if it is to be repeated at once."""
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        about: dict[str, Any] = {"ticket": self._ticket, "name": name, "size": file.tell(), "sha256": digest}
        # The offer waits through an outage, as the job's result does. A failed upload gets few repeats.
        if not persist(lambda: self._link.offer_file(self._job_id, about), self._give_up):
            return True
        try:
            self._link.send_file(self._job_id, about, _blocks(file, about["size"]))
            self.sent += 1
        except Unavailable as error:
            if self._repeats:
                self._repeats -= 1
                return False
            if error.code == "storage_unavailable":
                raise
            self.delay = f"Sending {name} failed. {error}"  # A proxy may cut off only this one.
        return True


def _blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    file.seek(0)
    while size and (block := file.read(min(size, BLOCK_BYTES))):
        size -= len(block)
        yield block
