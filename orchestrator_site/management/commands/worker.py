import logging
from typing import Any

from celery.signals import worker_ready
from django.core.management import BaseCommand

from orchestrator_site.celery import app
from orchestrator_site.server import broker, production

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Run a Celery worker: deadlines, lost robots, notifications and retention."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        production.require_broker()
        production.check_database()
        worker_ready.connect(lambda **_: logger.info("The worker is running."), weak=False)
        app.steps["consumer"].add(broker.ReconnectWhenSilent)
        alone = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
        worker = app.Worker(quiet=True, redirect_stdouts=False, **alone)
        worker.start()
        raise SystemExit(worker.exitcode)
