"""Running scripts as jobs on a real server's real robots."""

import subprocess
import uuid

from tests.support.programs import wait_for
from tests.support.server import BIN, environment

ENDED = ("successful", "faulted", "stopped")


class Fleet:
    """A machine of its own, so that tests which share a server never get each other's jobs."""

    def __init__(self, server):
        self.server, self.api = server, server.api
        self.machine = server.machine()

    def robot(self, **options):
        return self.server.robot(self.machine["key"], **options)

    def create(self, route, **values):
        return self.api.post(f"{route}/", **{"name": f"n_{uuid.uuid4().hex[:8]}", **values})

    def script(self, source, **values):
        """A process whose script has `job`, and can wait for a file with `wait_for(path)`."""
        return self.create("processes", command=["python", "-c", PREAMBLE + source], **values)

    def start(self, process, **arguments):
        where = {"machine": self.machine["id"]}
        return self.api.post("jobs/", process=process["id"], input_arguments=arguments, **where)

    def run(self, process, **arguments):
        return self.ended(self.start(process, **arguments))

    def reached(self, job, *states):
        wait_for(lambda: self.api.get(f"jobs/{job['id']}/")["state"] in states, 120)
        return self.api.get(f"jobs/{job['id']}/")

    def ended(self, job):
        return self.reached(job, *ENDED)

    def log(self, job):
        return self.api.http.get(f"jobs/{job['id']}/log/").text

    def printed(self, job, text):
        wait_for(lambda: text in self.log(job))
        return job

    def queue(self, *contents, **values):
        queue = self.create("queues", **values)
        if contents:
            self.api.post(f"queues/{queue['id']}/items/bulk/", items=[{"content": c} for c in contents])
        return queue

    def items(self, queue, **query):
        return sorted(self.api.list(f"queues/{queue['id']}/items/", **query), key=lambda item: item["id"])

    def publish(self, folder, *options, program=BIN / "orchestrator-robot"):
        return self.as_user(program, "publish", folder, "--url", self.server.url, *options)

    def published(self, folder, name, **options):
        """The process of a package, once this version is published."""
        done = self.publish(folder, **options)
        assert done.returncode == 0, done.stderr
        return self.api.list("processes/", name=name)[0]

    def as_user(self, *command, cwd=None, **variables):
        env = environment(ORCHESTRATOR_URL=self.server.url, ORCHESTRATOR_TOKEN=self.server.token, **variables)
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


PREAMBLE = """
import os, pathlib, sys, time
from orchestrator_robot import BusinessError, Job
job = Job()
def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.05)
"""
