import json
import socket

import httpx
import pytest

from tests.support.programs import answers, free_port, wait_for
from tests.support.server import BIN, Program, Server

PUBLIC = {"Host": "orchestrator.example", "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Server(
        tmp_path_factory.mktemp("tls"),
        ORCHESTRATOR_PUBLIC_URL="https://orchestrator.example",
        ORCHESTRATOR_LOG_FORMAT="json",
    )


def test_the_deployment_check_is_clean_behind_tls(installation):
    checked = installation.run("check", "--deploy", "--fail-level", "WARNING")

    assert checked.stdout == "System check identified no issues (0 silenced).\n", checked.stderr


def test_an_answer_to_head_leaves_the_connection_usable(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=180) as client:
        head, page = client.head("/admin/login/"), client.get("/admin/login/")
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(b"HEAD /admin/login/ HTTP/1.0\r\n\r\n")
        _headers, _, body = raw.makefile("rb").read().partition(b"\r\n\r\n")

    assert (int(head.headers["Content-Length"]), body) == (len(page.content), b"")


def test_web_behind_a_proxy_insists_on_tls_logs_json_and_stops_cleanly(request, installation):
    port = free_port()
    command = [BIN / "orchestrator", "web", "--port", port, "--workers", 1]
    assert installation.run("migrate").returncode == 0
    web = Program(command, installation.env, installation.folder / "web.log").start()
    request.addfinalizer(web.kill)
    wait_for(lambda: answers(port), 180)

    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=180) as client:
        page = client.get("/admin/login/", headers=PUBLIC)
        assert client.get("/admin/").headers["Location"] == "https://orchestrator.example/admin/"
        assert client.get("/static/tenants/shell.css", headers=PUBLIC).status_code == 200
        assert client.get("/healthz").json()["problems"].keys() == {"scheduler", "worker"}

    assert page.status_code == 200
    assert "Secure" in page.headers["Set-Cookie"]
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert web.stop() == 0
    lines = [json.loads(line) for line in web.output.splitlines()]
    assert lines and all({"time", "level", "logger", "message"} <= line.keys() for line in lines)
