import shutil
import subprocess
from contextlib import contextmanager, suppress

import psutil
import psycopg

from tests.faults.deployments import Deployment
from tests.faults.machinery import PATIENCE, Disk
from tests.support import migrated
from tests.support.middlemen import with_port
from tests.support.programs import Postgres, free_port, has_ended, need, wait_for
from tests.support.server import Program


class Cluster(Deployment):
    """PostgreSQL, Redis, two web nodes, two beats and a worker."""

    def _start(self):
        self.home.mkdir(mode=0o700)
        self.package_disk = self.enter_context(Disk(self.home / "packages"))
        self._start_postgres()
        broker = free_port()
        self.redis = self._start_redis(broker)
        self.run("migrate", "--skip-checks")

        def linked(part):
            url = with_port(self.env["DATABASE_URL"], self._link(f"{part}-database", self.postgres.port))
            return {"DATABASE_URL": url}

        def brokered(part):
            return {"CELERY_BROKER_URL": f"redis://127.0.0.1:{self._link(f'{part}-broker', broker)}/0"}

        web = ("web", "--workers", 1, "--port")
        self.webs = [
            self._orchestrator(name, "is serving", *web, self._new_port(), **linked("web"))
            for name in ("web1", "web2")
        ]
        shared = brokered("scheduler")  # or one beat would hide that the other never sends again
        self.beats = [
            self._orchestrator(name, "is running", "beat", **linked("scheduler"), **shared)
            for name in ("beat1", "beat2")
        ]
        self.worker = self._orchestrator(
            "worker", "is running", "worker", **linked("worker"), **brokered("worker")
        )
        self.run("createsuperuser", "--skip-checks", "--noinput", "--username=admin", "--email=a@example.com")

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

    @contextmanager
    def database_full(self):
        """PostgreSQL ends if it cannot write its log, and a supervisor then starts it again."""

        def answers():
            if self.postgres.run("pg_ctl", "-D", "data", "status", check=False).returncode:
                self.postgres.start()
            with suppress(psycopg.OperationalError), self._connect():
                return True
            return False

        with self.database_disk.full():
            yield
        wait_for(answers, PATIENCE)

    def _connect(self, **options):
        return psycopg.connect(self.env["DATABASE_URL"], **options)

    def _start_postgres(self):
        self.postgres = postgres = Postgres()
        self.callback(shutil.rmtree, postgres.folder, ignore_errors=True)
        self.database_disk = disk = self.enter_context(Disk(postgres.folder / "disk"))
        if postgres.user:
            shutil.chown(disk.folder, postgres.user)
        subprocess.run(["mv", postgres.folder / "data", disk.folder], check=True)  # it keeps the owner
        (postgres.folder / "data").symlink_to(disk.folder / "data")
        self.enter_context(postgres)
        self.callback(shutil.copy, postgres.folder / "log", self.folder / "postgresql.log")
        self.env["DATABASE_URL"] = postgres.create_database("faults")
        if self._runs_todays_code():
            migrated.load_postgresql(postgres, self.env["DATABASE_URL"])

    def _start_redis(self, port):
        self.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", self.folder]
        program = Program([need("redis-server"), *options], self.env, self.folder / "redis.log")
        return self._add(program, "Ready to accept")
