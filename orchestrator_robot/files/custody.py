"""A job's folder, which stays on the robot until the server has the files in it.

The folder holds a receipt that names its job, and a lock that ends with the agent. So the next agent of the
robot can find a folder that nobody looks after, and send its files.
"""

import json
import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from orchestrator_robot import jobfolder, processes
from orchestrator_robot.agent.link import Link
from orchestrator_robot.errors import Refused
from orchestrator_robot.files.sending import Sending
from orchestrator_robot.transport import GiveUp, persist

logger = logging.getLogger(__name__)

PREFIX, RECEIPT, LOCK = "job-", ".agent.json", ".agent.lock"
LOOK_SECONDS = 2
LONGEST_PAUSE_SECONDS = 300
KEPT_DAYS = 7


@dataclass(frozen=True)
class Receipt:
    robot_key: str
    job_id: int
    ticket: str  # Empty from a server that keeps no files. It is of no use without the machine's key.


class Custody:
    def __init__(self, link: Link, path: Path, receipt: Receipt) -> None:
        self.folder = jobfolder.JobFolder(path)
        self._link, self._receipt = link, receipt
        self._lock = FileLock(path / LOCK, thread_local=False)

    @classmethod
    def begin(cls, link: Link, job: dict[str, Any]) -> "Custody":
        receipt = Receipt(link.robot_key, job["id"], job.get("files_ticket", ""))
        custody = cls(link, Path(tempfile.mkdtemp(prefix=PREFIX)), receipt)
        try:
            custody._lock.acquire()
            custody.folder.files.mkdir()
            (custody.folder.path / RECEIPT).write_text(json.dumps(asdict(receipt)))
        except OSError:
            custody._remove()
            raise
        return custody

    def end(self, note: Callable[[str], None], give_up: GiveUp | None) -> None:
        """Send the files, once the job's processes are gone. Those that must wait are sent in a thread."""
        sending = self._send(give_up)
        for sentence in sending.notes():
            note(sentence)
        if not sending.delay:
            self._remove()
            return
        note(
            f"Not all files could be sent yet. {sending.delay} They stay on the robot in "
            f"{self.folder.files}, and it keeps trying for {KEPT_DAYS} days."
        )
        later = threading.Timer(LOOK_SECONDS, self._send_late, [sending.notes()])
        later.daemon = True
        later.start()

    def take_over(self) -> None:
        # An agent that this one has replaced may still be alive, and then it finishes the work itself.
        with suppress(OSError):
            self._lock.acquire(poll_interval=LOOK_SECONDS)
            while self._is_in_use():
                time.sleep(LOOK_SECONDS)
            self._send_late([])

    def _is_in_use(self) -> bool:
        path = str(self.folder.path)
        return any(variables.get(jobfolder.VARIABLE) == path for _, variables in processes.of_all_commands())

    def _send(self, give_up: GiveUp | None = None) -> Sending:
        sending = Sending(self._link, self._receipt.job_id, self._receipt.ticket, give_up)
        sending.send_all(self.folder.files)
        return sending

    def _send_late(self, said: list[str]) -> None:
        last_try, pause, sent = time.monotonic() + KEPT_DAYS * 24 * 3600, LOOK_SECONDS, 0
        while True:
            sending = self._send()
            sent += sending.sent
            if not sending.delay or time.monotonic() > last_try:
                break
            logger.warning("Files of job %s wait. %s", self._receipt.job_id, sending.delay)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        notes = [sentence for sentence in sending.notes() if sentence not in said]
        notes += [f"Files that were sent after the job had ended: {sent}."] * bool(sent)
        if sending.delay:
            notes.append(f"The other files were given up after {KEPT_DAYS} days. {sending.delay}")
        self._tell("".join(f"[robot] {sentence}\n" for sentence in notes))
        self._remove()

    def _tell(self, text: str) -> None:
        job_id, ticket = self._receipt.job_id, self._receipt.ticket
        try:
            while text and not persist(lambda: self._link.add_file_notes(job_id, ticket, text)):
                time.sleep(5 * LOOK_SECONDS)  # The job was resumed, and is running again.
        except Refused:
            logger.warning("The server did not take this for the log of job %s:\n%s", job_id, text)

    def _remove(self) -> None:
        path = self.folder.path
        with suppress(OSError):
            (path / RECEIPT).unlink()
        self._lock.release()
        shutil.rmtree(path, ignore_errors=True)
        if os.path.lexists(path):
            # A TemporaryDirectory also clears away what the job has made read-only.
            with suppress(OSError), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as trash:
                path.rename(Path(trash, path.name))


def take_over_leftovers(link: Link) -> None:
    """Call it before the agent takes a job of its own."""
    with suppress(OSError):  # The check of the workplace says what is wrong with the folder.
        for path in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
            if (receipt := _receipt_in(path)) and receipt.robot_key == link.robot_key:
                threading.Thread(target=Custody(link, path, receipt).take_over, daemon=True).start()


def _receipt_in(path: Path) -> Receipt | None:
    with suppress(OSError, ValueError, TypeError):
        # Other users can make folders here too.
        is_ours = not hasattr(os, "getuid") or path.lstat().st_uid == os.getuid()
        if is_ours and not path.is_symlink() and (path / RECEIPT).is_file():
            return Receipt(**json.loads((path / RECEIPT).read_bytes()))
    return None
