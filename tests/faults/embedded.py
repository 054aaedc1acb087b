import sqlite3
from contextlib import closing, contextmanager

import psutil

from tests.faults.deployments import Deployment
from tests.faults.machinery import PATIENCE, Disk
from tests.support import migrated
from tests.support.programs import wait_for


class Embedded(Deployment):
    """`orchestrator up` on SQLite."""

    def _start(self):
        self.database_disk = self.enter_context(Disk(self.home))
        self.package_disk = self.enter_context(Disk(self.home / "packages"))
        if self._runs_todays_code():
            migrated.copy_sqlite(self.home / "orchestrator.sqlite3")
        self.clocks["up"] = self.clock
        self.up = self._orchestrator("up", "is running at", "up", "--port", self._new_port())

    def execute(self, statement):
        with closing(self._connect(PATIENCE)) as database:
            database.execute(statement)

    def freeze_mid_batch(self):
        """Returns the service, frozen while it holds the write lock."""

        def caught():
            self.up.freeze()
            wait_for(lambda: psutil.Process(self.up.program.process.pid).status() == psutil.STATUS_STOPPED)
            with closing(self._connect(0)) as database:
                try:
                    database.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError:
                    return True
            return self.up.thaw()

        self.up.wait()
        wait_for(caught, PATIENCE)
        return self.up

    @contextmanager
    def database_down(self):
        """A file does not go down, but another program can keep its write lock."""
        with closing(self._connect(PATIENCE)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def database_full(self):
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the room in the log would outlast the fault
        with self.database_disk.full():
            yield

    def _connect(self, timeout):
        return sqlite3.connect(self.home / "orchestrator.sqlite3", timeout, isolation_level=None)
