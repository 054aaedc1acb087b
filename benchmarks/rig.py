"""Servers for one benchmark. All are on loopback, and all end with it."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import httpx
import psycopg

from benchmarks.client import Client
from tests.support import migrated
from tests.support.programs import ROOT, Postgres, free_port, need, wait_for
from tests.support.server import BIN, Program, environment

PASSWORD = "benchmark password"


class Rig(ExitStack):
    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = self.enter_context(Postgres(fsync=True))
        self._numbers = count()
        return self

    def start(self, *command: object, **variables: object) -> Program:
        env = environment(PYTHONPATH=ROOT, **variables)
        program = Program(command, env, self.folder / f"{next(self._numbers)}.log").start()
        self.callback(program.kill)
        return program

    def run(self, *command: object, **variables: object) -> str:
        env = environment(PYTHONPATH=ROOT, **variables)
        return subprocess.check_output([str(part) for part in command], env=env, text=True).strip()

    def database(self) -> "Database":
        url = self.postgres.create_database(f"bench{next(self._numbers)}")
        return Database(url, self.enter_context(psycopg.connect(url, autocommit=True)))

    @cached_property
    def broker(self) -> str:
        port = free_port()
        redis = self.start(need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "")
        wait_for(lambda: "Ready to accept" in redis.output)
        return f"redis://127.0.0.1:{port}"


class Database:
    def __init__(self, url: str, connection: psycopg.Connection[Any]) -> None:
        self.url, self.connection, self.execute = url, connection, connection.execute

    def value(self, query: str, *parameters: object) -> Any:
        return self.execute(query, parameters or None).fetchall()[0][0]

    def settle(self) -> None:
        """As autovacuum and the checkpointer would have, by the time that this much data had built up."""
        self.execute("VACUUM ANALYZE")
        self.execute("CHECKPOINT")


class Installation:
    """A migrated database behind `orchestrator web`, and an administrator."""

    def __init__(self, rig: Rig, workers: int = 2, **variables: object) -> None:
        self.rig, self.database, self.port = rig, rig.database(), free_port()
        self.variables = {
            "ORCHESTRATOR_HOME": rig.folder / "home",
            "DATABASE_URL": self.database.url,
            "CELERY_BROKER_URL": rig.broker,
            "DJANGO_SUPERUSER_PASSWORD": PASSWORD,
            **variables,
        }
        migrated.load_postgresql(rig.postgres, self.database.url)
        self.command("migrate", "-v0")
        self.command("createsuperuser", "--noinput", "--username=admin", "--email=admin@example.com")
        self.token = self.command("create_token", "admin")
        self.web = self.start("web", "--port", self.port, "--workers", workers)
        self.api = self.client()
        wait_for(self._answers)

    def command(self, *arguments: object) -> str:
        return self.rig.run(BIN / "orchestrator", *arguments, **self.variables)

    def module(self, name: str) -> str:
        return self.rig.run(sys.executable, "-m", name, **self.variables)

    def start(self, *arguments: object) -> Program:
        return self.rig.start(BIN / "orchestrator", *arguments, **self.variables)

    def client(self, token: str = "") -> Client:
        return Client(self.port, Authorization=f"Bearer {token or self.token}")

    @cached_property
    def browser(self) -> Client:
        with httpx.Client(base_url=f"http://127.0.0.1:{self.port}", trust_env=False, timeout=60) as session:
            csrf = session.get("/admin/login/").cookies["csrftoken"]
            form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": csrf}
            return Client(
                self.port, Cookie=f"sessionid={session.post('/admin/login/', data=form).cookies['sessionid']}"
            )

    def process(self, name: str = "Process") -> int:
        return self.api.post("processes/", name=name, command=["true"])["id"]

    def queue_with_trigger(self, name: str = "Queue", **settings: object) -> int:
        queue = self.api.post("queues/", name=name)["id"]
        self.api.post("queue-triggers/", name=name, queue=queue, process=self.process(name), **settings)
        return queue

    def _answers(self) -> bool:
        assert self.web.running, self.web.output
        with suppress(OSError):
            return bool(self.client().send("GET", "/api/v1/tenant/"))
        return False
