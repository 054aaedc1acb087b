"""Real programs for tests, each on loopback and in a folder of its own."""

import atexit
import errno
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]


def need(program, also_in=()):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    """A TCP port that no test process is given again, although its server may take seconds to bind it."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
        # Holding the UDP port of the same number tells the other processes, and is in no server's way.
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(address)
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            atexit.register(claim.close)
            return address[1]


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


class Postgres:
    def __init__(self, *, fsync=False, jit=True):
        self.bin = Path(need("initdb", sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="orchestrator-postgres-"))
        self.port, self.fsync, self.jit = free_port(), fsync, jit
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "stop", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync={self.fsync} -c max_connections=300"
        options += f" -c jit={self.jit}"
        options += " -c track_commit_timestamp=on"  # benchmarks ask when a row was stored
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self, mode="fast"):
        self.run("pg_ctl", "-D", "data", "-m", mode, "-w", "stop")

    def create_database(self, name):
        """Returns its URL."""
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", name)
        return self.url(name)

    def drop_database(self, name):
        """Its thousand files go at once while they are young. Once on the disk, they can take seconds."""
        self.run("dropdb", "--maintenance-db", self.url("postgres"), "--force", name)

    def has_tables(self, url):
        query = "SELECT relname FROM pg_stat_user_tables"
        return bool(self.run("psql", "--no-psqlrc", "--tuples-only", "--command", query, url).stdout.strip())

    def url(self, name):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def run(self, program, *arguments, check=True, input=None):
        command = [self.bin / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, user=self.user, check=check, input=input, capture_output=True
        )


def has_ended(pid):
    """Also when nobody has collected its exit code yet."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
