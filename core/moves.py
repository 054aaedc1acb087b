"""Keeps the module paths of earlier releases importing. Our own code uses the new paths only."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

# Released path: today's path. The row of a package covers the modules in it.
MOVES = {
    "calendars.api.shapes": "calendars.api.serializers",
    "jobs.api.shapes": "jobs.api.serializers",
    "jobs.briefing": "jobs.start_payload",
    "jobs.control": "jobs.actions",
    "jobs.deadlines": "jobs.time_limits",
    "jobs.ending": "jobs.finish",
    "jobs.equipping": "jobs.start_payload",
    "jobs.machine_keys": "jobs.robots.machine_keys",
    "jobs.making": "jobs.create",
    "jobs.presence": "jobs.robots.presence",
    "jobs.reports": "jobs.finish",
    "jobs.robot_api": "jobs.robots.protocol",
    "jobs.waiting_room": "jobs.robots.long_poll",
    "jobs.waking": "jobs.robots.notify",
    "orchestrator_site.database": "orchestrator_site.server.database",
    "orchestrator_site.embedded": "orchestrator_site.server.embedded",
    "orchestrator_site.error_pages": "orchestrator_site.server.error_pages",
    "orchestrator_site.gunicorn_server": "orchestrator_site.server.gunicorn_server",
    "orchestrator_site.health": "orchestrator_site.monitoring.health",
    "orchestrator_site.listening": "orchestrator_site.server.listening",
    "orchestrator_site.logs": "orchestrator_site.monitoring.logs",
    "orchestrator_site.metrics": "orchestrator_site.monitoring.metrics",
    "orchestrator_site.probes": "orchestrator_site.monitoring.probes",
    "orchestrator_site.production": "orchestrator_site.server.production",
    "orchestrator_site.proxy": "orchestrator_site.server.proxy",
    "orchestrator_site.uipath_api": "orchestrator_site.uipath.api",
    "orchestrator_site.uipath_api.calendars": "orchestrator_site.uipath.api.entities.calendars",
    "orchestrator_site.uipath_api.catalog": "orchestrator_site.uipath.api.entities.catalog",
    "orchestrator_site.uipath_api.echo": "orchestrator_site.uipath.api.entities.echo",
    "orchestrator_site.uipath_api.item_dto": "orchestrator_site.uipath.api.entities.item_dto",
    "orchestrator_site.uipath_api.items": "orchestrator_site.uipath.api.entities.items",
    "orchestrator_site.uipath_api.job_dto": "orchestrator_site.uipath.api.entities.job_dto",
    "orchestrator_site.uipath_api.jobs": "orchestrator_site.uipath.api.entities.jobs",
    "orchestrator_site.uipath_api.queue_definitions": (
        "orchestrator_site.uipath.api.entities.queue_definitions"
    ),
    "orchestrator_site.uipath_api.schedule_dto": "orchestrator_site.uipath.api.entities.schedule_dto",
    "orchestrator_site.uipath_api.schedules": "orchestrator_site.uipath.api.entities.schedules",
    "orchestrator_site.uipath_import": "orchestrator_site.uipath.importer",
    "queues.api.shapes": "queues.api.serializers",
    "queues.upload.doubts": "queues.upload.summary_rows",
    "tenants.actor": "tenants.access.actor",
    "tenants.admin.access": "tenants.admin.pages.access",
    "tenants.admin.alerts": "tenants.admin.pages.alerts",
    "tenants.admin.api_tokens": "tenants.admin.pages.api_tokens",
    "tenants.admin.audit": "tenants.admin.pages.audit",
    "tenants.admin.destinations": "tenants.admin.pages.destinations",
    "tenants.admin.folders": "tenants.admin.pages.folders",
    "tenants.admin.tenant": "tenants.admin.pages.tenant",
    "tenants.append_only": "core.db.append_only",
    "tenants.audit_search": "tenants.audit.search",
    "tenants.bulk": "core.db.bulk",
    "tenants.credentials": "tenants.access.credentials",
    "tenants.csv_export": "core.csv_export",
    "tenants.errors": "core.errors",
    "tenants.limits": "core.limits",
    "tenants.locking": "core.db.locking",
    "tenants.notifying": "tenants.alerts",
    "tenants.rights": "tenants.access.rights",
    "tenants.statements": "core.db.statements",
    "tenants.tables": "core.tables",
    "tenants.tokens": "tenants.access.tokens",
    "tenants.users": "tenants.access.users",
    "tenants.zones": "core.zones",
    "triggers.admin.queue_form": "triggers.queue.admin",
    "triggers.admin.time_form": "triggers.time.admin",
    "triggers.api.shapes": "triggers.api.serializers",
    "triggers.beat_rows": "triggers.engine.beat_rows",
    "triggers.builder": "triggers.cron.builder",
    "triggers.calendar_effects": "triggers.reports.calendar_effects",
    "triggers.calendar_links": "triggers.reports.calendar_links",
    "triggers.cautions": "triggers.reports.warnings",
    "triggers.cron_days": "triggers.cron.days",
    "triggers.cron_fields": "triggers.cron.fields",
    "triggers.cron_unix": "triggers.cron.unix",
    "triggers.declared": "triggers.queue.declared",
    "triggers.diagnosis": "triggers.reports.diagnosis",
    "triggers.disabling": "triggers.engine.disabling",
    "triggers.due": "triggers.engine.tick",
    "triggers.evaluation": "triggers.queue.evaluation",
    "triggers.explaining": "triggers.engine.reasons",
    "triggers.firing": "triggers.time.fire",
    "triggers.forecast": "triggers.reports.forecast",
    "triggers.handing": "triggers.queue.item_per_job",
    "triggers.inline_firing": "triggers.time.fire_on_edit",
    "triggers.loading": "triggers.engine.loading",
    "triggers.occurrences": "triggers.time.occurrences",
    "triggers.orders": "triggers.engine.orders",
    "triggers.outages": "triggers.engine.outages",
    "triggers.progress": "triggers.schedule.progress",
    "triggers.recording": "triggers.engine.history",
    "triggers.reminders": "triggers.engine.events",
    "triggers.scaling": "triggers.queue.scaling",
    "triggers.settlement": "triggers.schedule.settlement",
    "triggers.simulator": "triggers.queue.simulator",
    "triggers.upcoming": "triggers.reports.upcoming",
    "triggers.wall_clock": "triggers.schedule.wall_clock",
    "triggers.wording": "triggers.schedule.describe",
    "triggers.working_hours": "triggers.queue.working_hours",
}


def install() -> None:
    """Each package that has a row calls this as it is imported, which is before any of its modules."""
    if not any(isinstance(finder, _MovedModules) for finder in sys.meta_path):
        # First in line, or Python would find the files of a moved package and run them a second time.
        sys.meta_path.insert(0, _MovedModules())


def _new_path(path: str) -> str | None:
    if path in MOVES:
        return MOVES[path]
    package, _, module = path.rpartition(".")
    new_package = _new_path(package) if package else None
    return new_package and f"{new_package}.{module}"


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        new_path = _new_path(fullname)
        return ModuleSpec(fullname, self, origin=new_path) if new_path and find_spec(new_path) else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns whatever stands in sys.modules afterwards, so both paths give one module.
        assert module.__spec__ and module.__spec__.origin
        sys.modules[module.__name__] = import_module(module.__spec__.origin)
