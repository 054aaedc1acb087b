"""The first fault of a run: the upgrade from the latest release, as docs/deploying.md describes it."""

import subprocess

from tests.released.release import RELEASES
from tests.support.programs import ROOT

COMMIT = RELEASES[-1].read("release.json")["commit"]
NAME = f"upgrade from {COMMIT[:7]}"


def check_out(folder):
    """Puts the release's files there, to run on today's libraries. Returns why it could not, if so."""
    try:
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return "git cannot find the released commit"
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return ""


def upgrade(deployment, workload):
    """The robots stay as they were released. One job ends while the services are stopped."""
    with workload.job_in_flight():
        deployment.run("backup", deployment.folder / "backup.zip")
        for service in deployment.servers:
            service.program.process.terminate()
        for service in deployment.servers:
            service.program.process.wait(60)
        workload.gate.touch()
        for env in (deployment.env, *(service.program.env for service in deployment.servers)):
            env["PYTHONPATH"] = str(ROOT)
        deployment.run("migrate")
        for service in deployment.servers:
            service.start()
        deployment.wait()
