import subprocess

import pytest

from orchestrator_robot.transport import Server
from tests.support.programs import free_port
from tests.support.server import BIN, environment


@pytest.mark.parametrize(
    ("key", "options", "sentence"),
    [
        (" ", [], "Set ORCHESTRATOR_MACHINE_KEY to"),
        ("“key”", [], "has characters that none has"),
        ("key", ["--url", "localhost:8000"], "is not a server's address"),
        ("key", ["--cache-dir", "file/cache"], "Cannot keep packages in file/cache (Not a directory)"),
    ],
)
def test_an_agent_that_is_set_up_wrongly_says_so_in_one_sentence(tmp_path, key, options, sentence):
    (tmp_path / "file").touch()
    env = environment(ORCHESTRATOR_MACHINE_KEY=key, ORCHESTRATOR_URL=f"http://127.0.0.1:{free_port()}")
    command = [BIN / "orchestrator-robot", "--account", "a", *options]
    ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
    [line] = ran.stderr.splitlines()
    assert (ran.returncode, sentence in line) == (1, True), line


@pytest.mark.parametrize(
    "ending", ["", "/ ", "/admin", "/admin/jobs/job/?q=1", "/api/v1/", "/api/docs/#/jobs"]
)
def test_the_address_of_any_page_names_the_server(ending):
    assert Server(f"https://admin.example:8443{ending}", "key").url == "https://admin.example:8443"
