"""The agent: waits for jobs and runs them, one at a time, until it is told to end."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import FrameType
from typing import Any

from orchestrator_robot.agent import orphans, watching
from orchestrator_robot.agent.execution import Execution, Result
from orchestrator_robot.agent.heartbeat import Heartbeat
from orchestrator_robot.agent.link import Link
from orchestrator_robot.agent.workplace import Workplace
from orchestrator_robot.errors import OrchestratorError, Refused, Unavailable
from orchestrator_robot.files import custody
from orchestrator_robot.signals import on_request_to_end
from orchestrator_robot.transport import persist

logger = logging.getLogger(__name__)

PROBLEM_CHECK_SECONDS = 3


class _Leave(BaseException):
    """Breaks out of a wait in which the agent holds no job."""


class Agent:
    def __init__(self, link: Link, workplace: Workplace) -> None:
        self._link = link
        self._workplace = workplace
        self._problem = ""
        self._execution: Execution | None = None
        self._idle = False  # it holds no job, so a signal may end it at once
        self._leaving = False  # it was asked to end, and does so after its job
        self._hurried = False  # a further Ctrl-C came: kill the job, and do not wait for the server

    def run(self) -> None:
        on_request_to_end(self._on_signal)
        with suppress(_Leave):
            self._connect()
            orphans.watch(self._link)
            custody.take_over_leftovers(self._link)
            watching.start(self._link)
            self._serve()

    def _connect(self) -> None:
        with self._while_idle():
            persist(self._link.connect)
        link = self._link
        logger.info("Connected to %s as %s on %s.", link.server.url, link.account, link.hostname)

    def _serve(self) -> None:
        try:
            while True:
                self._wait_for_work()
                if job := self._take():
                    self._run_job(job)
        except _Leave:
            with suppress(OrchestratorError):
                self._link.disconnect()

    def _wait_for_work(self) -> None:
        with self._while_idle():
            work = False
            while True:
                self._problem = self._problem or self._workplace.problem()
                if self._problem:
                    self._wait_until_mended()
                elif work:
                    return
                answer = persist(self._link.wait)
                time.sleep(answer["retry_after"])
                work = answer["work"]

    def _wait_until_mended(self) -> None:
        logger.error("This robot takes no jobs until this is mended. %s", self._problem)
        while self._problem:
            persist(lambda: self._link.wait(self._problem))
            time.sleep(PROBLEM_CHECK_SECONDS)
            self._problem = self._workplace.problem()
        self._link.begin_new_session()
        persist(self._link.connect)
        logger.info("This robot takes jobs again.")

    def _take(self) -> dict[str, Any] | None:
        def give_up(error: Unavailable, failures: int) -> bool:
            # After any other failure the job may be this robot's already, so the agent must ask again.
            if self._leaving and error.code == "encryption_key_missing":
                raise _Leave
            return self._hurried

        return persist(self._link.take, give_up)

    def _run_job(self, job: dict[str, Any]) -> None:
        logger.info("Job %s (%s) started.", job["id"], job["process"])
        self._execution = Execution(job, self._link, self._workplace)
        heartbeat = Heartbeat(self._execution, self._link, self._give_up)
        heartbeat.start()
        result = self._execution.run(self._give_up)
        heartbeat.finish()
        self._report(job, result)
        self._execution, self._problem = None, result.problem
        logger.info("Job %s ended: %s", job["id"], _summary(result))

    def _report(self, job: dict[str, Any], result: Result) -> None:
        try:
            persist(lambda: self._link.finish(job, vars(result)), self._give_up)
        except Refused as refusal:
            if refusal.status in (400, 413) and result.output_arguments:
                error = f"The output arguments were refused: {refusal}"
                self._report(job, replace(result, error=error, output_arguments={}))
            else:
                # If the refusal is of the robot itself, the next wait meets it too and ends the agent.
                logger.warning("The server refused the result of job %s: %s", job["id"], refusal)

    def _give_up(self, error: Unavailable, failures: int) -> bool:
        return self._hurried

    @contextmanager
    def _while_idle(self) -> Iterator[None]:
        self._idle = True
        try:
            if self._leaving:
                raise _Leave
            yield
        finally:
            self._idle = False

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        self._hurried |= self._leaving and number == signal.SIGINT
        self._leaving = True
        if self._idle:
            self._idle = False
            raise _Leave
        if self._execution and self._hurried:
            self._execution.stop("kill")
        elif self._execution:
            logger.info("Finishing job %s before leaving. Ctrl-C now kills it.", self._execution.job["id"])


def _summary(result: Result) -> str:
    return result.error or ("killed." if result.killed else f"exit code {result.exit_code}.")
