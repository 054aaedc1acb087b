import sys

import pytest
from celery import Celery

from tests.support.middlemen import Relay, listening
from tests.support.programs import free_port, need, wait_for
from tests.support.server import Program, environment

pytestmark = pytest.mark.slow

# The real command, with less patience, and with a task that needs no database.
WORKER = """
import sys
from orchestrator_site import cli
from orchestrator_site.celery import app
from orchestrator_site.server import broker
broker.PATIENCE = 1
@app.task(name="say")
def say(word):
    print(word, flush=True)
app.config_from_object("django.conf:settings", namespace="CELERY", force=True)
app.conf.broker_transport_options["socket_timeout"] = 1
sys.argv = ["orchestrator", "worker"]
cli.main()
"""


def test_a_worker_gives_up_a_connection_to_the_broker_that_has_gone_silent(tmp_path):
    port = free_port()
    redis = [need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", tmp_path]

    def hears(word):
        sender.send_task("say", [word])
        return word in worker.output

    with listening(redis, port, tmp_path / "redis.log"), Relay(port) as relay:
        sender = Celery(broker=f"redis://127.0.0.1:{port}/0", set_as_current=False, fixups=[])
        env = environment(ORCHESTRATOR_HOME=tmp_path, CELERY_BROKER_URL=f"redis://127.0.0.1:{relay.port}/0")
        worker = Program([sys.executable, "-c", WORKER], env, tmp_path / "worker.log").start()
        try:
            wait_for(lambda: "The worker is running" in worker.output or not worker.running)
            assert worker.running
            wait_for(lambda: hears("first word"))
            relay.silence()
            wait_for(lambda: hears("second word"), 30)
            # The silence may have struck in the middle of a command, whose own timeout then ended it.
            wait_for(lambda: "No task has come" in worker.output, 30)
        finally:
            worker.kill()
            sender.close()
            print(worker.output)

    assert "raise Outage" not in worker.output  # a traceback
