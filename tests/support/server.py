"""The product as users run it: a real `orchestrator up`, real agents, and HTTP between them."""

import os
import re
import signal
import subprocess
import sys
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil
import pytest
from django.conf import settings

from tests.support import migrated
from tests.support.programs import free_port, wait_for

BIN = Path(sys.executable).parent
# Without cached bytecode, every start would compile Django afresh.
NOT_INHERITED = ("ORCHESTRATOR_", "DJANGO_", "DATABASE_URL", "CELERY_", "PYTHONDONTWRITEBYTECODE")


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    given = {name: str(value) for name, value in variables.items()}
    return {**inherited, "ORCHESTRATOR_TIME_ZONE": "UTC", "NO_PROXY": "127.0.0.1,localhost", **given}


class Program:
    """A process whose output goes to a file. It can be stopped, killed and started again."""

    def __init__(self, command, env, log):
        self.command, self.env, self.log = [str(part) for part in command], env, log
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    @property
    def output(self):
        return self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def family(self):
        """The process and all that descend from it."""
        with suppress(psutil.NoSuchProcess):
            if self.running:
                root = psutil.Process(self.process.pid)
                return [root, *root.children(recursive=True)]
        return []

    def kill(self):
        """`kill -9` for the whole family."""
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        if self.process:
            self.process.wait(60)


class Api:
    """Paths are under /api/v1/. The verbs insist on success and return the JSON; `http` does neither."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/api/v1/", headers=headers, timeout=60, trust_env=False)

    def get(self, path, **query):
        return self.call("GET", path, params=query or None)

    def post(self, path, **body):
        return self.call("POST", path, json=body)

    def patch(self, path, **body):
        return self.call("PATCH", path, json=body)

    def list(self, path, **query):
        """The rows of every page."""
        page = self.get(path, page_size=1000, **query)
        rows = page["results"]
        while page["next"]:
            page = self.get(page["next"])
            rows += page["results"]
        return rows

    def call(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[:2000]}"
        return response.json() if response.content else None


class Server(Program):
    """`orchestrator up` with a data folder of its own. It keeps its port when started again."""

    def __init__(self, folder, *arguments, **variables):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.home, self.port = folder, folder / "home", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.robots = []
        env = environment(**{"ORCHESTRATOR_HOME": self.home, **variables})
        command = [BIN / "orchestrator", "up", "--port", self.port, *arguments]
        super().__init__(command, env, folder / "server.log")

    def start(self):
        super().start()
        wait_for(self._answers, 180)
        return self

    def close(self):
        for program in [*self.robots, self]:
            program.kill()

    def health(self):
        return httpx.get(f"{self.url}/healthz", timeout=60, trust_env=False)

    def run(self, *arguments, **options):
        """Another `orchestrator` command on the same installation."""
        command = [BIN / "orchestrator", *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=180, **options)

    @property
    def password(self):
        return re.search(r"Password: (\S+)", self.output)[1]

    @cached_property
    def token(self):
        made = self.run("create_token", "admin")
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()

    @cached_property
    def api(self):
        return Api(self.url, self.token)

    def machine(self, **values):
        """The new machine as the API gives it, with its `key`."""
        return self.api.post("machines/", **{"name": f"machine-{uuid.uuid4().hex[:8]}", **values})

    def robot(self, key=None, account="robot", hostname=None):
        """A started agent, by default of a new machine. It may not have connected yet."""
        name = f"robot{len(self.robots) + 1}"
        self.robots.append(
            agent(self.url, key or self.machine()["key"], account, hostname or name, self.folder / name)
        )
        return self.robots[-1].start()

    def _answers(self):
        assert self.running, self.output
        with suppress(httpx.TransportError):
            return self.health()
        return None


class MigratedServer(Server):
    """If its database is empty at the start, it gets a migrated copy, which saves seconds."""

    postgres = None  # the suite's PostgreSQL, when the database is there

    def start(self):
        self.fill_database()
        return super().start()

    def fill_database(self):
        url, file = self.env.get("DATABASE_URL"), self.home / "orchestrator.sqlite3"
        if not url and not file.exists():
            self.home.mkdir(mode=0o700, exist_ok=True)
            migrated.copy_sqlite(file)
        elif self.postgres and not self.postgres.has_tables(url):
            migrated.load_postgresql(self.postgres, url)


def agent(url, key, account, hostname, folder):
    folder.mkdir()
    options = ["--url", url, "--account", account, "--hostname", hostname, "--cache-dir", folder / "cache"]
    env = environment(ORCHESTRATOR_MACHINE_KEY=key, TMPDIR=folder)
    return Program([BIN / "orchestrator-robot", *options], env, folder / "agent.log")


def new_database_url(request):
    """An empty database of the kind that TEST_DATABASE names."""
    if settings.TEST_DATABASE == "sqlite":
        return ""
    return request.getfixturevalue("postgres").create_database(f"server_{uuid.uuid4().hex}")


def _servers(request, tmp_path_factory):
    made, databases = [], []

    def make(*arguments, first_start=False, **variables):
        url = new_database_url(request)
        kind = Server if first_start else MigratedServer
        made.append(kind(tmp_path_factory.mktemp("server"), *arguments, **{"DATABASE_URL": url, **variables}))
        if url and "DATABASE_URL" not in variables:
            made[-1].postgres = request.getfixturevalue("postgres")
            databases.append((made[-1].postgres, url))
        return made[-1]

    yield make
    for each in made:
        each.close()
        if each.log.exists():
            print(each.output[-5000:])  # pytest shows it when the test failed
    for postgres, url in databases:
        postgres.drop_database(url.rpartition("/")[2])


@pytest.fixture
def new_server(request, tmp_path_factory):
    """`new_server("--demo", NAME="value")` gives a server that is not started yet.

    With `first_start=True` it migrates an empty database itself, as it does for a new user.
    """
    yield from _servers(request, tmp_path_factory)


@pytest.fixture
def server(new_server):
    return new_server().start()


@pytest.fixture(scope="module")
def shared_server(request, tmp_path_factory):
    """One for a whole module, since a start takes seconds."""
    for make in _servers(request, tmp_path_factory):
        yield make().start()
