import signal
import sys

import pytest

from tests.support.programs import wait_for


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_up_turns_healthy_and_stops_cleanly(server, how):
    wait_for(lambda: server.health().status_code == 200)

    assert server.stop(how) == 0
    assert server.output.endswith("Stopped.\n")
    assert "Traceback" not in server.output
