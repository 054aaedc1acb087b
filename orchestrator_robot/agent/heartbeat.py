"""The thread that keeps in touch with the server while a job runs."""

import logging
import threading
from contextlib import suppress
from itertools import islice

from orchestrator_robot.agent.execution import Execution
from orchestrator_robot.agent.joblog import Chunk
from orchestrator_robot.agent.link import Link
from orchestrator_robot.errors import Refused, Unavailable
from orchestrator_robot.transport import GiveUp, persist

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 1


class Heartbeat(threading.Thread):
    """While a job runs: tells the server so, sends the log, and brings back requests to stop."""

    def __init__(self, execution: Execution, link: Link, give_up: GiveUp) -> None:
        super().__init__(daemon=True)
        self._execution = execution
        self._link = link
        self._give_up = give_up
        self._job_ended = threading.Event()
        self._warned = False

    def run(self) -> None:
        log = self._execution.log
        with suppress(Unavailable):
            while not self._job_ended.wait(INTERVAL_SECONDS):
                self._send(log.next_chunk())
                # Bounded, so that a job that never stops printing cannot keep the server busy.
                self._send_log(most_chunks=4)
            self._send_log()

    def finish(self) -> None:
        """Return once the whole log is sent."""
        self._job_ended.set()
        self.join()

    def _send_log(self, most_chunks: int | None = None) -> None:
        for chunk in islice(self._execution.log.unsent(), most_chunks):
            self._send(chunk)

    def _send(self, chunk: Chunk) -> None:
        try:
            stop = persist(lambda: self._link.progress(self._execution.job, chunk), self._give_up)
        except Refused as refusal:
            # The job goes on: cutting work off halfway is for a person to decide.
            if not self._warned:
                logger.warning("The server refuses reports on job %s: %s", self._execution.job["id"], refusal)
            self._warned = True
        else:
            self._execution.stop(stop)
