"""The life of a job, with a real server and real agents."""

import signal

import psutil
import pytest

from tests.support.fleet import Fleet
from tests.support.programs import has_ended, wait_for
from tests.support.server import agent

GATED = """
print("working")
with open(job.arguments["gate"] + ".runs", "a") as runs:
    runs.write("run ")
wait_for(job.arguments["gate"])
print("done")
job.output(done=True)
"""

TWO_MINUTES_PASS = """
from datetime import timedelta
from jobs.models import Robot
from tenants import clock
from tenants.models import Heartbeat
long_ago = clock.now() - timedelta(minutes=3)
Heartbeat.objects.update(up_since=long_ago)
Robot.objects.filter(machine=%d).update(last_seen_at=long_ago)
"""


@pytest.fixture
def gate(tmp_path):
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()  # a job whose agent was killed must end too


@pytest.fixture
def terminal():
    """Agents would inherit it if the tests ran under nohup."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


def start_gated(fleet, gate):
    return fleet.printed(fleet.start(fleet.script(GATED), gate=str(gate)), "working")


def runs(gate):
    return len(gate.with_suffix(".runs").read_text().split())


def test_arguments_go_in_and_outputs_and_the_log_come_back(fleet):
    fleet.robot()
    process = fleet.script("print('é', file=sys.stderr); job.output(echo=job.arguments['text']); sys.exit(3)")
    job = fleet.run(process, text="$(date) 'é'")
    assert (job["state"], job["exit_code"]) == ("faulted", 3)
    assert (job["output_arguments"], fleet.log(job)) == ({"echo": "$(date) 'é'"}, "é\n")


def test_a_job_gets_its_own_token_and_never_the_machine_key(fleet):
    fleet.robot()
    job = fleet.run(fleet.script("job.output(**os.environ); print(os.environ['ORCHESTRATOR_TOKEN'])"))
    variables = job["output_arguments"]
    assert fleet.machine["key"] not in str(variables)
    [folder], [robot] = fleet.api.list("folders/"), fleet.api.list("robots/", machine=fleet.machine["id"])
    assert variables["UIPATH_URL"] == f"{fleet.server.url}/org/Default"
    assert variables["UIPATH_ACCESS_TOKEN"] == variables["ORCHESTRATOR_TOKEN"]
    keys = [variables[f"UIPATH_{name}"] for name in ("FOLDER_PATH", "FOLDER_KEY", "ROBOT_KEY", "JOB_KEY")]
    assert keys == ["Shared", folder["key"], robot["key"], job["key"]]
    assert fleet.log(job) == "********\n"
    headers = {"Authorization": f"Bearer {variables['ORCHESTRATOR_TOKEN']}"}
    assert fleet.api.http.get("queues/", headers=headers).status_code == 401


def test_a_missing_command_or_bad_output_faults_the_job_and_the_robot_goes_on(fleet):
    fleet.robot()
    missing = fleet.run(fleet.create("processes", command=["no-such-tool"]))
    assert missing["info"] == "The command 'no-such-tool' was not found on this robot's PATH."
    garbled = "pathlib.Path(os.environ['ORCHESTRATOR_JOB_DIR'], 'output.json').write_text('{')"
    assert "output.json is not valid JSON" in fleet.run(fleet.script(garbled))["info"]
    assert fleet.run(fleet.script("os.kill(os.getpid(), 9)"))["info"] == "It was ended by signal 9."
    assert "500 KB" in fleet.run(fleet.script("job.output(text='x' * 600_000)"))["info"]


def test_a_wrong_machine_key_gives_one_sentence(fleet):
    robot = fleet.server.robot("mach_wrong")
    assert robot.process.wait(60) == 1
    assert robot.output == "The machine key in ORCHESTRATOR_MACHINE_KEY is wrong or revoked.\n"


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # no request gets as far as the database
def test_an_agent_that_asks_a_plain_port_for_https_says_so_even_if_the_server_starts_later(
    new_server, tmp_path
):
    server = new_server()
    robot = agent(server.url.replace("http:", "https:"), "key", "robot", "host", tmp_path / "agent")
    server.robots.append(robot.start())
    wait_for(lambda: "Connection refused" in robot.output)
    server.start()
    wait_for(lambda: "it does not answer in TLS. If it serves plain HTTP, use http://" in robot.output)


@pytest.mark.slow
def test_a_flood_of_output_keeps_head_and_tail_and_the_agent_small(fleet):
    robot = fleet.robot()
    job = fleet.run(fleet.script("print('first')\nfor _ in range(1000): print('x' * 100_000)\nprint('last')"))
    log = fleet.log(job)
    assert (job["state"], log[:6], log[-5:]) == ("successful", "first\n", "last\n")
    assert len(log) < 5.3 * 1024 * 1024
    assert psutil.Process(robot.process.pid).memory_info().rss < 50_000_000


def test_a_soft_stop_lets_the_job_finish_its_item_and_claim_no_more(fleet):
    fleet.robot()
    queue = fleet.queue({}, {})
    script = f"""
for item in job.items({queue["name"]!r}):
    with item:
        print("working")
        while not job.stop_requested:
            time.sleep(0.05)
"""
    job = fleet.printed(fleet.start(fleet.script(script)), "working")
    fleet.api.post(f"jobs/{job['id']}/stop/", strategy="soft_stop")
    assert fleet.ended(job)["exit_code"] == 0
    assert [item["status"] for item in fleet.items(queue)] == ["successful", "new"]


def test_a_kill_ends_the_whole_process_tree(fleet):
    fleet.robot()
    script = """
import subprocess
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
job.output(step=1)
print(os.getpid(), child.pid, "working")
child.wait()
"""
    job = fleet.printed(fleet.start(fleet.script(script)), "working")
    fleet.api.post(f"jobs/{job['id']}/stop/", strategy="kill")
    job = fleet.ended(job)
    assert (job["state"], job["output_arguments"]) == ("stopped", {"step": 1})
    assert [has_ended(int(pid)) for pid in fleet.log(job).split()[:2]] == [True, True]


def test_a_suspended_job_frees_its_robot_and_resumes_with_its_state(fleet):
    fleet.robot()
    script = (
        "print(job.resume_state)\nif job.resume_state is None: job.suspend(step=2)\njob.output(done=True)"
    )
    job = fleet.reached(fleet.start(fleet.script(script)), "suspended")
    assert fleet.run(fleet.script(""))["state"] == "successful"
    fleet.api.post(f"jobs/{job['id']}/resume/")
    assert fleet.ended(job)["output_arguments"] == {"done": True}
    assert fleet.log(job) == "None\n{'step': 2}\n"


@pytest.mark.parametrize("order", [signal.SIGTERM, signal.SIGHUP])
def test_told_to_end_the_agent_finishes_its_job_and_takes_no_other(fleet, gate, order, terminal):
    robot = fleet.robot()
    job, waiting = start_gated(fleet, gate), fleet.start(fleet.script(""))
    robot.process.send_signal(order)
    wait_for(lambda: "Finishing job" in robot.output)
    gate.touch()
    assert robot.process.wait(60) == 0
    assert fleet.ended(job)["state"] == "successful"
    assert fleet.api.get(f"jobs/{waiting['id']}/")["state"] == "pending"


def test_a_second_ctrl_c_kills_the_job(fleet, gate):
    robot = fleet.robot()
    job = start_gated(fleet, gate)
    robot.process.send_signal(signal.SIGINT)
    wait_for(lambda: "Finishing job" in robot.output)
    assert robot.stop(signal.SIGINT) == 0
    assert fleet.ended(job)["state"] == "stopped"


def test_a_drained_robot_takes_a_job_only_once_it_is_let(fleet):
    fleet.robot(hostname="drained")
    [robot] = wait_for(lambda: fleet.api.list("robots/", machine=fleet.machine["id"]))
    fleet.api.patch(f"robots/{robot['id']}/", drained=True)
    other = fleet.robot(hostname="other")
    assert fleet.run(fleet.script(""))["hostname"] == "other"
    assert other.stop() == 0
    job = fleet.start(fleet.script(""))
    fleet.api.patch(f"robots/{robot['id']}/", drained=False)
    assert fleet.ended(job)["hostname"] == "drained"


def test_the_job_of_a_restarted_agent_has_an_unknown_outcome_and_is_not_run_again(fleet, gate):
    robot = fleet.robot()
    job = start_gated(fleet, gate)
    robot.kill()
    robot.start()
    assert "Outcome unknown" in fleet.ended(job)["info"]
    assert fleet.run(fleet.script(""))["state"] == "successful"
    assert runs(gate) == 1


@pytest.mark.slow
def test_a_job_that_outlives_its_agent_still_gives_its_item_a_result_and_claims_no_more(fleet, gate):
    robot, queue = fleet.robot(), fleet.queue({}, {}, max_retries=1)
    script = f"""
for item in job.items({queue["id"]}):
    with item:
        print(os.getpid(), "working")
        wait_for(job.arguments["gate"])
        print("paid")
"""
    job = fleet.printed(fleet.start(fleet.script(script), gate=str(gate)), "working")
    robot.stop(signal.SIGKILL)
    robot.start()
    assert "Outcome unknown" in fleet.ended(job)["info"]
    gate.touch()
    wait_for(lambda: has_ended(int(fleet.log(job).split()[0])))
    assert [item["status"] for item in fleet.items(queue)] == ["successful", "new"]


@pytest.mark.slow
def test_a_lost_robot_faults_its_job_and_its_late_result_is_accepted(fleet, gate):
    robot = fleet.robot()
    job = start_gated(fleet, gate)
    robot.process.send_signal(signal.SIGSTOP)
    assert fleet.server.run("shell", "-c", TWO_MINUTES_PASS % fleet.machine["id"]).returncode == 0
    assert "silent for 2 minutes" in fleet.ended(job)["info"]
    gate.touch()
    robot.process.send_signal(signal.SIGCONT)
    assert "arrived late" in fleet.reached(job, "successful")["info"]
    assert runs(gate) == 1


@pytest.mark.slow
def test_a_replaced_agent_reports_its_job_and_then_says_why_it_leaves(fleet, gate):
    first = fleet.robot(hostname="twin")
    job = start_gated(fleet, gate)
    fleet.robot(hostname="twin")
    fleet.reached(job, "faulted")
    gate.touch()
    assert first.process.wait(60) == 1
    assert "Another agent has connected" in first.output
    assert fleet.ended(job)["state"] == "successful"


@pytest.mark.slow
def test_a_job_and_its_results_outlast_a_server_crash(server, gate):
    fleet = Fleet(server)
    robot, queue = fleet.robot(), fleet.queue({}, {})
    loop = f"for item in job.items({queue['id']}):\n    with item:\n        print('item')"
    job = fleet.printed(fleet.start(fleet.script(GATED + loop), gate=str(gate)), "working")
    server.kill()
    gate.touch()
    wait_for(lambda: "Cannot reach" in robot.output)
    server.start()
    assert fleet.ended(job)["state"] == "successful"
    assert [fleet.log(job).splitlines().count(line) for line in ("working", "done", "item")] == [1, 1, 2]
    assert ([item["status"] for item in fleet.items(queue)], runs(gate)) == (["successful"] * 2, 1)
