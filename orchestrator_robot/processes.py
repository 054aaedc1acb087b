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
from subprocess import PIPE
from typing import IO, Any
from uuid import uuid4

import psutil

from orchestrator_robot.errors import CannotStart, Killed

# Inherited by every descendant, so that one which left its parent and its group is still found.
MARK = "ORCHESTRATOR_PROCESS_TREE"
SWEEPS = 20
OUTPUT_GRACE_SECONDS = 5
RELAY = Path(__file__).with_name("relay.py")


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
        relay = _start(
            [sys.executable, "-I", "-S", str(RELAY)], stdin=PIPE, stdout=PIPE, env=inherited_variables()
        )
        reader = threading.Thread(target=self._copy_output, args=[relay], daemon=True)
        reader.start()
        assert relay.stdin
        with relay.stdin as output:
            tree = _Tree(command, folder, variables, output)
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

    def _copy_output(self, relay: subprocess.Popen[bytes]) -> None:
        assert relay.stdout
        with relay.stdout as output:
            while data := output.read(32 * 1024):
                self._write(data)
        relay.wait()


class _Tree:
    def __init__(
        self, command: list[str], folder: Path, variables: dict[str, str], output: IO[bytes]
    ) -> None:
        self._mark = uuid4().hex
        try:
            self.root = _start(
                [_program(command[0], folder, variables), *command[1:]],
                cwd=folder,
                env=variables | {MARK: self._mark},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise CannotStart(f"The command '{command[0]}' could not be started: {reason}.") from None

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


def _start(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
    # A group of its own keeps the terminal's Ctrl-C, which is meant for the agent, away from the job.
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options["start_new_session"] = True
    return subprocess.Popen(command, bufsize=0, **options)


def _program(name: str, folder: Path, variables: dict[str, str]) -> str:
    """Look the program up as the job would. Windows alone would use the agent's PATH and folder."""
    if Path(name).name != name:
        return str(folder / name)
    if found := shutil.which(name, path=variables.get("PATH")):
        return found
    raise CannotStart(f"The command '{name}' was not found on this robot's PATH.")


def inherited_variables() -> dict[str, str]:
    """The agent's environment, without its credentials and settings."""
    own = ("ORCHESTRATOR_", "UIPATH_")
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(own)}
