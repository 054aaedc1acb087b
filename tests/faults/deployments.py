"""The two ways to run the product, on loopback, with what can be done to their databases."""

import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import psutil
import psycopg

from tests.support.programs import ROOT, Postgres, free_port, has_ended, need, wait_for
from tests.support.server import BIN, Program, agent, environment

PATIENCE = 240  # seconds for anything that must happen; only a failing run waits so long
METRICS_TOKEN = "fault-run"


class Service:
    """A program that says in its log when it is ready. `restart` stands in for a supervisor."""

    def __init__(self, program, ready_text):
        self.program, self.ready_text, self.name = program, ready_text, program.log.stem
        self.starts = 0

    def start(self):
        self.starts += 1
        self._from = len(self.program.output) if self.program.log.exists() else 0
        self.program.start()

    def ready(self):
        assert self.program.running, f"{self.name} ended by itself:\n{self.program.output[-3000:]}"
        return self.ready_text in self.program.output[self._from :]

    def wait(self):
        wait_for(self.ready, PATIENCE)

    def restart(self):
        self.program.kill()
        self.start()

    def freeze(self):
        self.program.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.program.process.send_signal(signal.SIGCONT)


class Deployment(ExitStack):
    """Leaving it ends every process that it started."""

    def __init__(self, folder, *, unguarded=False):
        super().__init__()
        self.folder, self.unguarded = folder, unguarded
        self.env = environment(
            ORCHESTRATOR_HOME=folder / "home", PYTHONPATH=ROOT, ORCHESTRATOR_METRICS_TOKEN=METRICS_TOKEN
        )
        self.services, self.robots, self.urls = {}, [], []

    def run(self, *arguments):
        command = [BIN / "orchestrator", *arguments]
        return subprocess.run(
            command, env=self.env, check=True, capture_output=True, text=True
        ).stdout.strip()

    def add_robots(self, key, number):
        for n in range(number):
            name = f"robot{n + 1}"
            program = agent(self.urls[n % len(self.urls)], key, "robot", name, self.folder / name)
            program.log = self.folder / f"{name}.log"
            self.robots.append(self._add(program, "Connected to"))

    def wait(self):
        for service in self.services.values():
            service.wait()

    def wait_for_heartbeats(self):
        """The scheduler and the worker must each run again: /healthz would take one from before the fault."""
        since, headers = time.monotonic(), {"Authorization": f"Bearer {METRICS_TOKEN}"}

        def both_ran():
            time.sleep(1)
            waited = time.monotonic() - since
            with suppress(httpx.TransportError):
                text = httpx.get(f"{self.urls[0]}/metrics", headers=headers, trust_env=False, timeout=60).text
                ages = re.findall(r'heartbeat_age_seconds\{part="(?:scheduler|worker)"\} (\S+)', text)
                return len(ages) == 2 and max(map(float, ages)) < waited
            return False

        wait_for(both_ran, PATIENCE)

    def _orchestrator(self, name, ready_text, *arguments):
        start = [sys.executable, "-m", "tests.faults.unguarded"] if self.unguarded else [BIN / "orchestrator"]
        env = self.env | {"PGAPPNAME": name}
        return self._add(Program([*start, *arguments], env, self.folder / f"{name}.log"), ready_text)

    def _add(self, program, ready_text):
        service = Service(program, ready_text)
        self.services[service.name] = service
        self.callback(program.kill)
        service.start()
        return service

    def _new_port(self):
        port = free_port()
        self.urls.append(f"http://127.0.0.1:{port}")
        return port


class Embedded(Deployment):
    """`orchestrator up` on SQLite."""

    def start(self):
        self.up = self._orchestrator("up", "is running at", "up", "--port", self._new_port())
        self.wait()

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

    def _connect(self, timeout):
        return sqlite3.connect(self.folder / "home" / "orchestrator.sqlite3", timeout, isolation_level=None)


class Cluster(Deployment):
    """PostgreSQL, Redis, two web nodes, two beats and a worker."""

    def start(self):
        self.postgres = self.enter_context(Postgres())
        self.env["DATABASE_URL"] = self.postgres.create_database("faults")
        self.redis = self._start_redis()
        self.run("migrate", "--skip-checks")
        self.webs = [
            self._orchestrator(name, "is serving", "web", "--port", self._new_port(), "--workers", 1)
            for name in ("web1", "web2")
        ]
        self.beats = [self._orchestrator(name, "is running", "beat") for name in ("beat1", "beat2")]
        self.worker = self._orchestrator("worker", "is running", "worker")
        self.run("createsuperuser", "--skip-checks", "--noinput", "--username=admin", "--email=a@example.com")
        self.wait()

    def execute(self, statement):
        with self._connect() as database:
            database.execute(statement)

    def freeze_mid_batch(self):
        """Returns a beat, frozen inside its transaction. A lock on the firings holds it there meanwhile."""
        waiting = (
            "SELECT application_name FROM pg_stat_activity "
            "WHERE application_name LIKE 'beat_' "
            "AND wait_event_type = 'Lock' AND query LIKE '%triggers_firing%'"
        )

        def caught():
            # A short hold, tried often: a web node that waits for it may keep the beats from getting here.
            with self._connect() as holder, self._connect(autocommit=True) as watcher:
                holder.execute("LOCK TABLE triggers_firing IN EXCLUSIVE MODE")
                with suppress(AssertionError):
                    [name] = wait_for(lambda: watcher.execute(waiting).fetchone(), 3)
                    self.services[name].freeze()
                    return self.services[name]
            return None

        return wait_for(caught, PATIENCE)

    def kill_postgres(self):
        master = psutil.Process(
            int((self.postgres.folder / "data" / "postmaster.pid").read_text().split()[0])
        )
        master.suspend()  # so that it starts no child that we would miss
        family = [master, *master.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        wait_for(lambda: all(has_ended(member.pid) for member in family), PATIENCE)
        # It takes an uncollected zombie for a live server.
        for stale in (
            self.postgres.folder / "data" / "postmaster.pid",
            *self.postgres.folder.glob(".s.*.lock"),
        ):
            stale.unlink()

    @contextmanager
    def database_down(self):
        self.postgres.stop()
        yield
        self.postgres.start()

    def _connect(self, **options):
        return psycopg.connect(self.env["DATABASE_URL"], **options)

    def _start_redis(self):
        port = free_port()
        self.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
        command = [
            need("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--save",
            "",
            "--dir",
            self.folder,
        ]
        return self._add(Program(command, self.env, self.folder / "redis.log"), "Ready to accept")
