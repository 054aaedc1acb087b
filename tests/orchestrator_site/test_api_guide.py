from functools import partial

import httpx
from django.core.wsgi import get_wsgi_application

from tests.support import manual


def test_the_guides_examples_run_in_order(world, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_URL", "http://testserver")
    monkeypatch.setenv("ORCHESTRATOR_TOKEN", world.token())
    monkeypatch.setattr(
        httpx, "Client", partial(httpx.Client, transport=httpx.WSGITransport(get_wsgi_application()))
    )

    exec("\n".join(manual.blocks("docs/api.md", "python")), {})

    assert [job.process_name for job in world.jobs()] == ["Payroll", *["Book invoices"] * 3, "Payroll"]
