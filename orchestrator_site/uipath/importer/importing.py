"""The order in which saved rows become entries of the file."""

from django.utils.translation import gettext as _

from orchestrator_site.uipath.importer import http_triggers, resources, schedules
from orchestrator_site.uipath.importer.answers import Answers
from orchestrator_site.uipath.importer.draft import Draft

# Each may refer to those above it.
STEPS = (
    ("Machines", "Machine", resources.add_machine),
    ("Robots", "Robot", resources.add_robot),
    ("Releases", "Process", resources.add_process),
    ("QueueDefinitions", "Queue", resources.add_queue),
    ("Calendars", "Calendar", resources.add_calendar),
    ("ProcessSchedules", "Trigger", schedules.add_trigger),
    ("HttpTriggers", "API trigger", http_triggers.add_trigger),
)


def draft_from(answers: Answers, folder: str) -> Draft:
    draft = Draft(answers, folder)
    draft.ensure("folders", name=folder)
    for entity, kind, add in STEPS:
        rows = answers.rows[entity].values()
        if len(rows) < answers.counted.get(entity, 0):
            message = _("%(entity)s: Only %(saved)s of %(all)s are in these files. Save the other pages too.")
            draft.notes.append(
                message % {"entity": entity, "saved": len(rows), "all": answers.counted[entity]}
            )
        for row in rows:
            with draft.about(kind, row):
                add(draft, row)
    return draft
