"""What the parts of a deployment stand on: a supervisor, a clock and a disk."""

import errno
import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.programs import wait_for

PATIENCE = 240  # seconds for anything that must happen; only a failing run waits so long


def slowly(condition):
    """For a condition that costs the product a request."""
    return lambda: condition() or time.sleep(0.5)


class Service:
    """A program that says in its log when it is ready. `restart` stands in for a supervisor."""

    def __init__(self, program, ready_text):
        self.program, self.ready_text, self.name = program, ready_text, program.log.stem

    def start(self):
        self._from = len(self.program.output) if self.program.log.exists() else 0
        self._was_ready = False
        self.program.start()

    def ready(self):
        assert self.program.running, f"{self.name} ended by itself:\n{self.program.output[-3000:]}"
        self._was_ready = self._was_ready or self.ready_text in self.program.output[self._from :]
        return self._was_ready

    def wait(self):
        wait_for(self.ready, PATIENCE)

    def restart(self):
        self.program.kill()
        self.start()
        self.wait()

    def freeze(self):
        self.program.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.program.process.send_signal(signal.SIGCONT)


class Clock:
    """The wall clock of one host. It stays where it has jumped to."""

    def __init__(self, file):
        self.file, self.ahead = file, 0
        self.repeated = set()  # the seconds that it has shown twice
        file.write_bytes(bytes(8))

    def command(self, module):
        """Runs the module's `main` on this host."""
        return [sys.executable, "-P", str(Path(__file__).with_name("host.py")), str(self.file), module]

    def now(self):
        return time.time() + self.ahead

    def jump(self, seconds):
        before = self.now()
        with self.file.open("r+b", buffering=0) as file:
            file.write(struct.pack("q", self.ahead + seconds))
        self.ahead += seconds
        if seconds < 0:
            self.repeated.update(range(int(before) + seconds, int(self.now()) - seconds + 1))


class Disk:
    """A tmpfs on a new folder. If it cannot be mounted, `refusal` says why, and the folder is a plain one."""

    SIZE = 2**31  # a limit: it takes only the memory that its files need

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        self.folder.mkdir(mode=0o700)
        try:
            self._mount(f"size={self.SIZE},mode=700", "-t", "tmpfs", "tmpfs")
            self.refusal = ""
        except (OSError, subprocess.CalledProcessError) as error:
            said = getattr(error, "stderr", None) or str(error)
            self.refusal = f"a tmpfs cannot be mounted ({said.splitlines()[0]})"
        return self

    def __exit__(self, *error):
        if not self.refusal:  # lazily, since a job that outlived its agent may still use it
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self):
        assert os.path.ismount(self.folder), "only the run's own disk may be filled"
        ballast = self.folder / "ballast"
        self._mount(f"remount,size={shutil.disk_usage(self.folder).used + 2**25}")
        try:
            with ballast.open("wb", buffering=0) as file:
                while file.write(bytes(2**20)):
                    pass
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        try:
            yield
        finally:
            self._mount(f"remount,size={self.SIZE}")
            ballast.unlink()

    def _mount(self, options, *source):
        command = ["mount", "-o", options, *source, self.folder]
        subprocess.run(command, check=True, capture_output=True, text=True)
