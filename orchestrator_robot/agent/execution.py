"""One run of one job: its package, its process and its result."""

import logging
import shutil
import sys
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from orchestrator_robot import jobfolder
from orchestrator_robot.agent.joblog import JobLog
from orchestrator_robot.agent.link import Link
from orchestrator_robot.agent.workplace import Workplace
from orchestrator_robot.errors import CannotStart, Killed, OrchestratorError, Unavailable
from orchestrator_robot.files.custody import Custody
from orchestrator_robot.jobfolder import JobFolder
from orchestrator_robot.packages import archive
from orchestrator_robot.packages.cache import CachedVersion
from orchestrator_robot.processes import Runner, inherited_variables
from orchestrator_robot.transport import GiveUp, persist

logger = logging.getLogger(__name__)

DETAILS = ("id", "key", "process", "trigger", "scheduled_for", "resume_state", "item")


@dataclass
class Result:
    exit_code: int | None = None
    error: str = ""
    output_arguments: dict[str, Any] = field(default_factory=dict)
    killed: bool = False
    suspended: bool = False
    started: bool = False  # whether the command may have done anything
    stop_noticed: bool | None = None
    problem: str = ""  # what is wrong with the robot's host, if that kept the command from starting


class Execution:
    def __init__(self, job: dict[str, Any], link: Link, workplace: Workplace) -> None:
        self.job = job
        self.log = JobLog(
            job["log_offset"], [job["token"], *job["secrets"].values()], workplace.output_encoding
        )
        self._link = link
        self._workplace = workplace
        self._runner = Runner(self.log.write)
        self._result = Result()
        self._folder: JobFolder | None = None
        self._custody: Custody | None = None

    def stop(self, strategy: str | None) -> None:
        if strategy == "kill":
            self._runner.kill_requested.set()
        elif strategy and self._folder:
            # The folder is gone if the job has just ended.
            with suppress(OSError):
                self._folder.stop_flag.touch()

    def run(self, give_up: GiveUp | None = None) -> Result:
        """Whatever goes wrong becomes the job's result; the agent goes on."""
        try:
            with ExitStack() as cleanup:
                self._run(cleanup)
        except Killed:
            self._result.killed = True
            self.log.note("The job was killed.")
        except OrchestratorError as error:
            self._fault(str(error))
        except Exception as error:
            logger.exception("Job %s could not be run.", self.job["id"])
            self._fault(f"The robot could not run the job: {error}.")
        self._hand_in_files(give_up)
        if self._result.error and not self._result.started:
            self._result.problem = self._workplace.problem()
        self.log.close()
        return self._result

    def _run(self, cleanup: ExitStack) -> None:
        self._custody = Custody.begin(self._link, self.job)
        self._folder = folder = self._custody.folder
        details = {name: self.job[name] for name in DETAILS} | {"secret_names": list(self.job["secrets"])}
        details |= {name: self.job[name] for name in ("upstream", "upstream_error") if name in self.job}
        folder.write_inputs(self.job["input_arguments"], details)
        self.stop(self.job.get("stop"))
        self._runner.check_alive()
        python, working_folder, variables = self._prepare(folder, cleanup)
        program, *arguments = self.job["command"]
        command = [python if program == "python" else program, *arguments]
        variables |= self._variables(folder)
        self._result.started = True
        try:
            self._result.exit_code = self._runner.run(command, working_folder, variables)
        except CannotStart:
            self._result.started = False
            raise
        except Killed:
            with suppress(OrchestratorError):
                self._result.output_arguments = folder.read_outputs()
            raise
        if self._runner.output_cut_short:
            self.log.note("The command had exited, so the processes that it left running were ended.")
        self._result.stop_noticed = folder.stop_seen_flag.exists()
        self._result.output_arguments = folder.read_outputs()
        self._result.suspended = folder.suspend_flag.exists()

    def _hand_in_files(self, give_up: GiveUp | None) -> None:
        """Before the result, so that a job which has ended has its files. They never change that result."""
        try:
            if self._custody:
                self._custody.end(self.log.note, give_up)
        except Exception as error:
            logger.exception("The files of job %s could not be sent.", self.job["id"])
            self.log.note(f"The robot could not send the job's files: {error}.")

    def _prepare(self, folder: JobFolder, cleanup: ExitStack) -> tuple[str, Path, dict[str, str]]:
        """The job's Python, its working folder, and the variables that it inherits."""
        if not self.job["package"]:
            return sys.executable, self._workplace.working_folder, inherited_variables()
        leased = self._workplace.cache.use(self.job["package"], self._build, self._runner.check_alive)
        version = cleanup.enter_context(leased)
        # A copy, so that what one job writes never reaches another.
        copy = shutil.copytree(version.source, folder.path / "package")
        return str(version.environment.python), copy, version.environment.activated(inherited_variables())

    def _build(self, version: CachedVersion) -> None:
        self.log.note("Building the environment of {name} {version}.".format(**self.job["package"]))
        with tempfile.TemporaryFile(dir=version.path) as file:
            persist(lambda: self._download(file), self._note_delay)
            archive.unpack(file, version.source)
        version.environment.build(version.source, self._runner)

    def _download(self, file: IO[bytes]) -> None:
        self._runner.check_alive()
        self._link.download(self.job, file, self._runner.check_alive)

    def _note_delay(self, error: Unavailable, failures: int) -> bool:
        if failures == 1:
            self.log.note(f"{error} The job waits for its package.")
        return False

    def _variables(self, folder: JobFolder) -> dict[str, str]:
        job, url, encoding = self.job, self._link.server.url, self._workplace.output_encoding
        return {
            "PYTHONUNBUFFERED": "1",
            "PYTHONIOENCODING": encoding if encoding == "utf-8" else f"{encoding}:backslashreplace",
            **job.get("variables", {}),  # An older server sends none.
            **job["secrets"],
            jobfolder.VARIABLE: str(folder.path),
            "ORCHESTRATOR_JOB_ID": str(job["id"]),
            "ORCHESTRATOR_URL": url,
            "ORCHESTRATOR_TOKEN": job["token"],
            "UIPATH_URL": f"{url}/org/{quote(job['tenant'], safe='')}",
            "UIPATH_ACCESS_TOKEN": job["token"],
            "UIPATH_FOLDER_PATH": job["folder"],
            "UIPATH_FOLDER_KEY": job["folder_key"],
            "UIPATH_ROBOT_KEY": job["robot_key"],
            "UIPATH_JOB_KEY": job["key"],
            # UiPath's SDK would otherwise report to UiPath.
            "UIPATH_TELEMETRY_ENABLED": "false",
            "UIPATH_TRACING_ENABLED": "false",
        }

    def _fault(self, sentence: str) -> None:
        self._result.error = self.log.masker.mask(sentence)
        self.log.note(sentence)
