"""What the owner of the test database could do to it, and short ways to look at the result."""

import io

from django.core.management import CommandError, call_command
from django.db import connection, transaction

from core.db import append_only
from tenants import audit
from tenants.access.actor import Actor

ENTRIES, LINKS, HEADS = "tenants_auditentry", "tenants_auditlink", "tenants_audithead"
CHANGES, DATES = "calendars_calendarchange", "calendars_changeddate"
VERIFY, PAGE = "/api/v1/audit/verify/", "/admin/tenants/auditentry/verify/"


@transaction.atomic
def tamper(*statements):
    with connection.cursor() as cursor:
        for table in (ENTRIES, LINKS, CHANGES, DATES):
            if connection.vendor == "postgresql":
                cursor.execute(f"DROP TRIGGER append_only ON {table}")
            else:
                cursor.execute(f"DROP TRIGGER {table}_no_update")
                cursor.execute(f"DROP TRIGGER {table}_no_delete")
        for statement in statements:
            cursor.execute(statement)
        connection.check_constraints()
    append_only.install_guards()


def copy_of(pk, new_id):
    columns = (
        "tenant_id, at, actor, channel, action, object_type, object_id, object_name, before, after, reason"
    )
    return f"INSERT INTO {ENTRIES} (id, {columns}) SELECT {new_id}, {columns} FROM {ENTRIES} WHERE id = {pk}"


def write(tenant, count):
    entries = [audit.entry(Actor.system(tenant), "note", tenant, after={"n": f"<{n}>"}) for n in range(count)]
    audit.record_many(entries)
    return [entry.pk for entry in entries]


def problems(api, **query):
    answer = api.get(VERIFY, query).json()
    while answer["next"]:
        answer = api.get(answer["next"]).json()
    assert answer["intact"] == (not answer["problems"])
    return [(each["kind"], each["entry"]) for each in answer["problems"]]


def verify(*arguments):
    """What the command prints, and its error if it fails."""
    try:
        call_command("verify_audit", *arguments, stdout=(said := io.StringIO()))
    except CommandError as error:
        return said.getvalue(), str(error)
    return said.getvalue(), None
