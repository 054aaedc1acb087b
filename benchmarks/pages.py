"""The Triggers page against Django's own list of the same rows."""

from collections.abc import Iterator
from functools import partial

from benchmarks import seeding
from benchmarks.client import Client
from benchmarks.figures import Figure, median_times
from benchmarks.rig import Installation, Rig
from tests.support.programs import free_port, wait_for
from tests.support.server import BIN

ROWS, RUNS_EACH = 50, 3


def triggers_page(rig: Rig) -> Iterator[Figure]:
    site, port = Installation(rig), free_port()
    seeding.time_triggers(site, ROWS, "0 0 9 1 1 ?")
    site.database.execute("UPDATE triggers_trigger SET count_jobs_by = 'none'")
    for (trigger,) in site.database.execute("SELECT id FROM triggers_trigger").fetchall() * RUNS_EACH:
        site.api.post(f"time-triggers/{trigger}/start/")
    stock = {**site.variables, "DJANGO_SETTINGS_MODULE": "benchmarks.peers.stock_admin_settings"}
    server = rig.start(BIN / "orchestrator", "web", "--port", port, **stock)
    wait_for(lambda: "is serving" in server.output)
    ours = partial(site.browser.send, "GET", "/admin/triggers/trigger/")
    theirs = partial(Client(port, **site.browser.headers).send, "GET", "/stock/triggers/trigger/")
    assert ours().count(b'name="_selected_action"') == theirs().count(b'name="_selected_action"') == ROWS
    yield Figure("Triggers page with 50 rows", *median_times(60, ours, theirs), "stock changelist", 1.5)
