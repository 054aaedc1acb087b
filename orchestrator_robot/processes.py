"""Running commands so that every process they start can be ended."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil

from orchestrator_robot.errors import Killed, OrchestratorError

# Inherited by every descendant, so that one which left its parent and its group is still found.
MARK = "ORCHESTRATOR_PROCESS_TREE"
SWEEPS = 20
OUTPUT_GRACE_SECONDS = 5

# A group of its own keeps the terminal's Ctrl-C, which is meant for the agent, away from the job.
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    OWN_GROUP = {"start_new_session": True}


class Runner:
    """Runs one job's commands in turn, with no shell. Any thread may set `kill_requested`."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.kill_requested = threading.Event()
        self._write = write

    def check_alive(self) -> None:
        if self.kill_requested.is_set():
            raise Killed

    def run(self, command: list[str], folder: Path, variables: dict[str, str]) -> int:
        """Return the exit code, once no process of the command is left. A kill raises Killed."""
        self.check_alive()
        tree = _Tree(command, folder, variables)
        reader = threading.Thread(target=self._copy_output, args=[tree.root], daemon=True)
        reader.start()
        try:
            return self._wait(tree)
        finally:
            tree.kill()
            reader.join(OUTPUT_GRACE_SECONDS)

    def _wait(self, tree: "_Tree") -> int:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return tree.root.wait(0.25)
            self.check_alive()

    def _copy_output(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout as output:
            while data := output.read(32 * 1024):
                self._write(data)


class _Tree:
    def __init__(self, command: list[str], folder: Path, variables: dict[str, str]) -> None:
        self._mark = uuid4().hex
        try:
            self.root: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
                [_program(command[0], folder, variables), *command[1:]],
                cwd=folder,
                env=variables | {MARK: self._mark},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                **OWN_GROUP,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise OrchestratorError(f"The command '{command[0]}' could not be started: {reason}.") from None

    def kill(self) -> None:
        members = self._members()
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.root.pid, signal.SIGKILL)
        self.root.kill()
        self.root.wait()
        # A process may start another between being found and being killed.
        for _ in range(SWEEPS):
            if not members:
                return
            for member in members:
                with suppress(psutil.Error):
                    member.kill()
            time.sleep(0.02)
            members = self._members()

    def _members(self) -> set[psutil.Process]:
        members = set()
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process not in members and process.environ().get(MARK) == self._mark:
                    members |= {process, *process.children(recursive=True)}
        return members


def _program(name: str, folder: Path, variables: dict[str, str]) -> str:
    """Look the program up as the job would. Windows alone would use the agent's PATH and folder."""
    if Path(name).name != name:
        return str(folder / name)
    if found := shutil.which(name, path=variables.get("PATH")):
        return found
    raise OrchestratorError(f"The command '{name}' was not found on this robot's PATH.")


def inherited_variables() -> dict[str, str]:
    """The agent's environment, without its credentials and settings."""
    own = ("ORCHESTRATOR_", "UIPATH_")
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(own)}
