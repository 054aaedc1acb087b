"""A release's agent and client library, from its own wheel, work with today's server."""

import subprocess
import sys
from zipfile import ZipFile

import pytest

from jobs import actions
from jobs.models import Job, Process, Secret, Variable
from jobs.robots.machine_keys import issue_key
from tests.support.browser import signed_in
from tests.support.packages import write_package
from tests.support.programs import wait_for
from tests.support.server import Program, environment
from triggers.file.models import FileTrigger

CONSUMER = """
import os
import orchestrator_robot
from orchestrator_robot import BusinessError, Job

job = Job()
job.queue(job.arguments["queue"]).add({"n": 2})
for item in job.items(job.arguments["queue"]):
    with item:
        item.report_progress("half way")
        if item.content["n"] == 1:
            raise BusinessError("No such customer.")
        item.output["double"] = 2 * item.content["n"]
print("The password is", os.environ["BANK"])
job.output(client=os.environ["CLIENT"])
job.output(library=open(os.path.join(orchestrator_robot.__path__[0], "MARK")).read())
"""
WAITER = "import time; from orchestrator_robot import Job; print('waiting'); time.sleep(600)"


class ReleasedRobot:
    def __init__(self, release, world, url, folder):
        self.world, self.url, self.folder = world, url, folder
        [wheel] = release.folder.glob("*.whl")
        with ZipFile(wheel) as archive:
            archive.extractall(folder / "library")
        # A job shows with this file that it did not import today's library.
        (folder / "library" / "orchestrator_robot" / "MARK").write_text("released")
        # With -P, Python does not look in the working folder, where today's code may be.
        self.command = [sys.executable, "-P", "-m", "orchestrator_robot"]
        self.variables = {"PYTHONPATH": folder / "library", "TMPDIR": folder, "ORCHESTRATOR_URL": url}
        env = environment(ORCHESTRATOR_MACHINE_KEY=issue_key(world.actor, world.machine()), **self.variables)
        options = ["--account", "robot", "--hostname", "released", "--cache-dir", folder / "cache"]
        self.agent = Program([*self.command, *options], env, folder / "agent.log")

    def publish(self, source):
        env = environment(ORCHESTRATOR_TOKEN=self.world.token(), **self.variables)
        subprocess.run([*self.command, "publish", source], env=env, check=True, timeout=120)

    def start(self, process, **arguments):
        [job] = actions.start_jobs(self.world.actor, process, input_arguments=arguments)
        self.agent.start()
        return job

    def log(self, job):
        return self.world.api().get(f"/api/v1/jobs/{job.pk}/log/").text

    def ended(self, job):
        wait_for(lambda: Job.objects.get(pk=job.pk).ended_at or not self.agent.running, 120)
        assert self.agent.running, self.agent.output
        return Job.objects.get(pk=job.pk)


@pytest.fixture
def robot(release, world, site_url, tmp_path):
    robot = ReleasedRobot(release, world, site_url, tmp_path)
    yield robot
    robot.agent.kill()


def test_it_publishes_a_package_and_finishes_the_job_of_a_queue_trigger(robot, world, tmp_path):
    queue, secret = world.queue(), world.create(Secret, name="BANK", value="open sesame")
    robot.publish(write_package(tmp_path / "source", CONSUMER, name="consumer"))
    process = Process.objects.get(name="consumer")
    world.update(process, secrets=[secret], variables=[world.create(Variable, name="CLIENT", value="4711")])
    trigger = world.queue_trigger(queue, process, input_arguments={"queue": queue.name})
    world.add_items(queue, 2)
    [job] = world.jobs(trigger)

    robot.agent.start()
    job = robot.ended(job)

    outputs = {"client": "4711", "library": "released"}
    assert (job.state, job.output_arguments) == ("successful", outputs), robot.log(job)
    assert robot.log(job).startswith("[server] This robot's agent is too old to tell variables from secrets.")
    assert [(item.status, item.output, item.reason) for item in queue.items.order_by("pk")] == [
        ("successful", {"double": 0}, ""),
        ("failed", {}, "No such customer."),
        ("successful", {"double": 4}, ""),
    ]
    assert "The password is ********" in robot.log(job)
    assert robot.agent.stop() == 0


@pytest.mark.slow
def test_it_kills_a_job_when_told_to(robot, world):
    job = robot.start(world.process(command=["python", "-c", WAITER]))
    wait_for(lambda: "waiting" in robot.log(job))

    actions.stop_job(world.actor, job, "kill")

    assert robot.ended(job).state == "stopped"
    assert "The job was killed." in robot.log(job)


def test_it_runs_jobs_and_a_file_triggers_page_says_that_it_is_too_old_to_watch(robot, world, tmp_path):
    process = world.process()
    first = robot.ended(robot.start(process))
    place = {"machine": first.robot.machine, "hostname": "released", "directory": str(tmp_path)}
    trigger = world.create(FileTrigger, process=process, **place)

    page = signed_in(world.admin).get(f"/admin/triggers/trigger/{trigger.pk}/detail/").text

    assert "The agent on released is too old to watch folders." in page
    assert robot.ended(*actions.start_jobs(world.actor, process)).state == "successful"
