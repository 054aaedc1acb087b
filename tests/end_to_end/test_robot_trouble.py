"""A real agent whose host, or whose predecessor, has let it down."""

import shutil
import signal

import pytest

from tests.support.programs import has_ended, wait_for

pytestmark = pytest.mark.slow

UNTIL_STOPPED = "print(os.getpid(), 'working')\nwhile not job.stop_requested: time.sleep(0.05)"


@pytest.mark.only_on("sqlite")  # the server's part is tested on both, in tests/jobs/robots
def test_a_robot_whose_working_folder_is_gone_takes_no_job_until_it_is_back(fleet, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        fleet.robot(hostname="broken")
    process = fleet.script("job.output(folder=os.getcwd())")
    assert fleet.run(process)["state"] == "successful"
    shutil.rmtree(folder)
    job = fleet.start(process)
    [alert] = wait_for(lambda: [a for a in fleet.api.list("alerts/") if "takes no jobs" in a["message"]])
    assert f"Its working folder {folder} cannot be used" in alert["message"]
    assert fleet.api.get(f"jobs/{job['id']}/")["state"] == "pending"
    folder.mkdir()
    assert fleet.ended(job)["output_arguments"] == {"folder": str(folder)}


def test_a_kill_reaches_a_job_that_outlived_its_agent(fleet):
    robot = fleet.robot()
    job = fleet.printed(fleet.start(fleet.script(UNTIL_STOPPED)), "working")
    robot.stop(signal.SIGKILL)
    fleet.api.post(f"jobs/{job['id']}/stop/", strategy="kill")
    robot.start()
    assert fleet.reached(job, "stopped")["info"].startswith("Stopped by admin.")
    assert has_ended(int(fleet.log(job).split()[0]))


def test_a_job_says_whether_its_script_saw_a_soft_stop(fleet):
    fleet.robot()
    ignoring = "print('working')\nwait_for(os.environ['ORCHESTRATOR_JOB_DIR'] + '/stop')"
    noticed = []
    for script in (UNTIL_STOPPED, ignoring):
        job = fleet.printed(fleet.start(fleet.script(script)), "working")
        fleet.api.post(f"jobs/{job['id']}/stop/", strategy="soft_stop")
        noticed.append(fleet.ended(job)["stop_noticed"])
    assert noticed == [True, False]
