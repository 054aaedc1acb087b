import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest

from tests.support.programs import wait_for
from tests.support.server import MigratedServer

PUBLIC = {"Host": "orchestrator.example", "X-Forwarded-Proto": "https"}


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return MigratedServer(
        tmp_path_factory.mktemp("tls"),
        ORCHESTRATOR_PUBLIC_URL="https://orchestrator.example",
        ORCHESTRATOR_LOG_FORMAT="json",
    )


def test_the_deployment_check_is_clean_behind_tls(installation):
    checked = installation.run("check", "--deploy", "--fail-level", "WARNING")

    assert checked.stdout == "System check identified no issues (0 silenced).\n", checked.stderr


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # the database makes no difference
def test_an_answer_to_head_leaves_the_connection_usable(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=180) as client:
        head, page = client.head("/admin/login/"), client.get("/admin/login/")
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(b"HEAD /admin/login/ HTTP/1.0\r\n\r\n")
        _headers, _, body = raw.makefile("rb").read().partition(b"\r\n\r\n")

    assert (int(head.headers["Content-Length"]), body) == (len(page.content), b"")


def start_web(start_service, installation):
    installation.fill_database()
    assert installation.run("migrate", "--skip-checks").returncode == 0
    return start_service(installation, "web")


@pytest.mark.slow
def test_web_behind_a_proxy_insists_on_tls_logs_json_and_stops_cleanly(start_service, installation):
    web = start_web(start_service, installation)

    with httpx.Client(base_url=installation.url, trust_env=False, timeout=180) as client:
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


@pytest.mark.slow
@pytest.mark.only_on("postgresql")  # SQLite has no pool
def test_a_pool_full_of_dead_connections_fails_nobody(new_server, start_service):
    installation = new_server()
    url = installation.env["DATABASE_URL"]
    web = start_web(start_service, installation)
    sessions = "FROM pg_stat_activity WHERE datname = current_database()"
    last_beat = "SELECT at FROM tenants_heartbeat"

    with psycopg.connect(url) as holder, psycopg.connect(url, autocommit=True) as watcher:

        def ask(query):
            return watcher.execute(query).fetchall()

        def hold_up(number):
            holder.execute("LOCK TABLE tenants_heartbeat")
            wait_for(lambda: len(ask(f"SELECT {sessions} AND wait_event_type = 'Lock'")) >= number)

        wait_for(lambda: ask(last_beat))
        with ThreadPoolExecutor(12) as clients:
            hold_up(0)
            for _ in range(12):
                clients.submit(installation.health)
            hold_up(12)
            holder.commit()
        hold_up(1)  # the heartbeat, so that the rest die between two of its rounds
        killed = ask(f"SELECT pg_terminate_backend(pid, 60000) {sessions} AND state = 'idle'")
        holder.commit()
        beats = set()
        wait_for(lambda: beats.update(ask(last_beat)) or len(beats) == 3)

    assert len(killed) >= 10
    assert "WARNING" not in web.output
    assert "database" not in installation.health().json()["problems"]
