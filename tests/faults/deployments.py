"""What the two ways to run the product share. All is on loopback, with a relay between each pair of parts."""

import re
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, suppress

import httpx

from tests.faults.machinery import PATIENCE, Clock, Disk, Service
from tests.support.middlemen import Relay
from tests.support.programs import ROOT, free_port, wait_for
from tests.support.receivers import Hook, serving
from tests.support.server import Program, environment

METRICS_TOKEN = "fault-run"


class Deployment(ExitStack):
    """Leaving it ends every process that it started, and unmounts its disks."""

    def __init__(self, folder, *, code=ROOT, unguarded=False):
        """`code` is the checkout that the server runs from."""
        super().__init__()
        self.folder, self.home = folder, folder / "home"
        self.module = "tests.faults.unguarded" if unguarded else "orchestrator_site.cli"
        self.env = environment(
            ORCHESTRATOR_HOME=self.home,
            PYTHONPATH=code,
            ORCHESTRATOR_METRICS_TOKEN=METRICS_TOKEN,
            ORCHESTRATOR_WEBHOOK_NETWORKS="127.0.0.1",
        )
        self.services, self.servers, self.robots, self.ports = {}, [], [], []
        self.links = defaultdict(list)  # the relays between two kinds of part
        self.clocks, self.robot_disks = {}, {}  # by host
        self.clock = Clock(folder / "database.clock")  # the one that the product goes by

    @property
    def urls(self):
        """Of the web nodes, past the relays."""
        return [f"http://127.0.0.1:{port}" for port in self.ports]

    def start(self):
        self.receiver = self.enter_context(serving(Hook))
        self.receiver_url = self._linked_url("worker-receiver", self.receiver.port)
        self._start()
        self.client_urls = [self._linked_url("client-web", port) for port in self.ports]
        self.wait()

    def run(self, *arguments):
        command = [*self.clock.command("orchestrator_site.cli"), *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{arguments}: {done.stderr}"
        return done.stdout.strip()

    def add_robot(self, key, name, account, code=ROOT):
        disk = self.enter_context(Disk(self.folder / name))
        if (
            code == ROOT
        ):  # The first release's agent does not look at its disk, and faults one job after another.
            self.robot_disks[name] = disk
        url = self._linked_url("robot-web", self.ports[len(self.robots) % len(self.ports)])
        command = [*self._clock_of(name).command("orchestrator_robot.cli"), "--url", url]
        command += ["--account", account, "--hostname", name, "--cache-dir", disk.folder / "cache"]
        env = environment(ORCHESTRATOR_MACHINE_KEY=key, TMPDIR=disk.folder, PYTHONPATH=code)
        self.robots.append(self._add(Program(command, env, self.folder / f"{name}.log"), "Connected to"))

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

    def _orchestrator(self, name, ready_text, *arguments, **variables):
        command = [*self._clock_of(name).command(self.module), *arguments]
        env = self.env | {"PGAPPNAME": name, **variables}
        self.servers.append(self._add(Program(command, env, self.folder / f"{name}.log"), ready_text))
        return self.servers[-1]

    def _add(self, program, ready_text):
        service = Service(program, ready_text)
        self.services[service.name] = service
        self.callback(program.kill)
        service.start()
        return service

    def _new_port(self):
        self.ports.append(free_port())
        return self.ports[-1]

    def _clock_of(self, host):
        if host not in self.clocks:
            self.clocks[host] = Clock(self.folder / f"{host}.clock")
        return self.clocks[host]

    def _link(self, name, port):
        self.links[name].append(self.enter_context(Relay(port)))
        return self.links[name][-1].port

    def _linked_url(self, name, port):
        return f"http://127.0.0.1:{self._link(name, port)}"

    def _runs_todays_code(self):
        return self.env["PYTHONPATH"] == str(ROOT)
