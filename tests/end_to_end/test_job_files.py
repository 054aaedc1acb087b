"""What real jobs leave, through real agents, a real server and a real bucket."""

import os
import signal

import pytest
from django.conf import settings

from tests.support.fleet import Fleet
from tests.support.job_files import s3  # noqa: F401 - a fixture
from tests.support.programs import wait_for
from tests.support.server import Api

pytestmark = pytest.mark.slow

SCRIPT = """
(job.files / "report.txt").write_text("paid")
(job.files / "link").symlink_to(sys.executable)
print("working")
wait_for(job.arguments["gate"])
(job.files / "last.txt").write_text("late")
sys.exit(3)
"""
BOTH = {"report.txt": "paid", "last.txt": "late"}


def files_of(api, job):
    return {file["name"]: api.http.get(file["url"]).text for file in api.list(f"jobs/{job['id']}/files/")}


def test_files_outlast_every_ending_and_outage_and_come_back_from_a_backup(
    new_server,
    s3,  # noqa: F811
    tmp_path,
    request,
    monkeypatch,
):
    if settings.TEST_DATABASE == "postgresql":
        monkeypatch.setenv("PATH", str(request.getfixturevalue("postgres").bin), prepend=os.pathsep)
    server = new_server(**s3.variables).start()
    fleet = Fleet(server)
    robot, process, api = fleet.robot(), fleet.script(SCRIPT), fleet.api

    def working(gate):
        return fleet.printed(fleet.start(process, gate=str(tmp_path / gate)), "working")

    killed = working("never")
    api.post(f"jobs/{killed['id']}/stop/", strategy="kill")
    assert (fleet.ended(killed)["state"], files_of(api, killed)) == ("stopped", {"report.txt": "paid"})
    assert "[robot] Not kept: link, since it is a link" in fleet.log(killed)

    orphan = working("orphan")
    robot.stop(signal.SIGKILL)
    robot.start()
    assert fleet.ended(orphan)["outcome_unknown"]
    (tmp_path / "orphan").touch()
    fleet.printed(orphan, "sent after the job had ended: 2.")
    assert files_of(api, orphan) == BOTH and "Not kept: link" in fleet.log(orphan)

    delayed = working("outage")
    s3.stop()
    (tmp_path / "outage").touch()
    assert fleet.ended(delayed)["exit_code"] == 3
    assert "cannot use its storage" in fleet.log(delayed)
    s3.start()
    wait_for(lambda: files_of(api, delayed) == BOTH)

    faulted = working("away")
    server.process.send_signal(signal.SIGKILL)
    server.process.wait()
    (tmp_path / "away").touch()
    server.start()
    assert (fleet.ended(faulted)["state"], files_of(api, faulted)) == ("faulted", BOTH)
    wait_for(lambda: not list(server.folder.glob("robot1/job-*")))

    made = server.run("backup", tmp_path / "backup.zip")
    assert (made.returncode, made.stderr, list(server.home.glob("job-files"))) == (0, "", [])
    server.close()
    restored = new_server()
    assert restored.run("restore", tmp_path / "backup.zip").returncode == 0
    assert files_of(Api(restored.start().url, server.token), orphan) == BOTH
