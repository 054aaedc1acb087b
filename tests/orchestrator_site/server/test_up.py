import re
import signal

import httpx
import pytest

from tests.support.programs import wait_for
from tests.support.server import BIN


def sign_in(url, password, **headers):
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        return browser.post("/admin/login/", data=form).status_code


@pytest.mark.slow
def test_the_password_is_printed_once_and_either_signal_stops_it_cleanly(new_server):
    server = new_server(first_start=True).start()
    wait_for(lambda: server.health().status_code == 200)
    assert sign_in(server.url, server.password) == 302
    assert server.stop(signal.SIGINT) == 0

    server.start()
    assert sign_in(server.url, server.password) == 302
    assert server.stop(signal.SIGTERM) == 0

    assert server.output.count("Password:") == 1
    assert f"ORCHESTRATOR_HOME={server.home} {BIN}/orchestrator changepassword admin" in server.output
    assert server.output.count("Stopped.\n") == 2
    assert "Traceback" not in server.output


@pytest.mark.slow
def test_a_waiting_robot_does_not_hold_up_the_stop(server):
    robot = server.robot()
    wait_for(lambda: "Connected" in robot.output)

    assert server.stop() == 0
    assert "still running" not in server.output


def test_create_token_prints_a_working_token_and_nothing_else(shared_server):
    made = shared_server.run("create_token", "admin")

    assert re.fullmatch(r"orc_\S+\n", made.stdout)
    assert made.stderr == ""
    assert [folder["name"] for folder in shared_server.api.list("folders/")] == ["Shared"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["up", "web"])
@pytest.mark.only_on("sqlite")  # the database makes no difference
def test_a_port_in_use_is_one_sentence(shared_server, command):
    second = shared_server.run(command, "--port", shared_server.port)

    assert second.returncode == 1
    assert f"127.0.0.1:{shared_server.port} (Address already in use)" in second.stderr
    assert second.stderr.count("\n") == 1


def test_on_loopback_it_answers_only_to_local_names(shared_server):
    def status(path, host):
        return httpx.get(shared_server.url + path, headers={"Host": host}, trust_env=False).status_code

    assert status("/admin/login/", "localhost") == 200
    assert status("/admin/login/", "other.example") == 400
    assert status("/healthz", "other.example") in {200, 503}
