"""A page does about the same work however long the history is. SQLite counts the steps that it takes."""

import pytest
from django.db import connection

from jobs.models import Job
from queues.admin import queues
from queues.models import QueueItem
from tenants.admin import lists
from tenants.models import DEFAULT_TENANT, Folder, Tenant
from tests.support.browser import signed_in
from tests.support.furnish import furnish
from tests.support.world import World
from triggers.models import Firing, Trigger

pytestmark = pytest.mark.only_on("sqlite")  # PostgreSQL counts no steps

CAP = 120  # in place of 10,000, so that the tables can be small
JOBS, ITEMS = "/admin/jobs/job/", "/admin/queues/queueitem/"
PAGES = [
    "/admin/",
    JOBS,
    JOBS + "?state=faulted",
    JOBS + "?state=successful",
    JOBS + "?trigger_id={trigger}",
    JOBS + "?process__id__exact={process}",
    ITEMS,
    ITEMS + "?status__exact=successful",
    ITEMS + "?status__exact=failed",
    ITEMS + "?queue__id__exact={queue}",
    "/admin/queues/queue/",
    "/admin/queues/queue/{queue}/overview/",
    "/admin/triggers/trigger/",
    "/admin/triggers/trigger/?state=attention",
    "/admin/triggers/trigger/{trigger}/detail/",
    "/admin/jobs/robot/",
    "/admin/jobs/machine/",
]


@pytest.fixture(scope="module")
def steps(module_db):
    """By page and visitor, the steps with a short history and with one ten times as long."""
    world = World(Tenant.objects.get(name=DEFAULT_TENANT))
    folders = {"busy": world.folder, "quiet": world.create(Folder)}
    visitors = {}
    for name, folder in folders.items():
        furnish(world, folder, name)
        trigger = Trigger.objects.get(folder=folder, kind="time")
        ids = {"trigger": trigger.pk, "process": trigger.process_id, "queue": folder.queue_set.get().pk}
        visitors[name] = signed_in(world.user("operator", None if name == "busy" else folder)), ids
    found = {(page, name): [] for page in PAGES for name in visitors}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lists, "COUNTED_AHEAD", CAP)
        patch.setattr(queues, "COUNTED_ON_ITS_PAGE", CAP)
        for more in (500, 4500):
            lengthen_history(visitors["busy"][1], more)
            for (page, name), counts in found.items():
                client, ids = visitors[name]
                counts.append(steps_of(client, page.format(**ids)))
    return found


@pytest.mark.parametrize("visitor", ["busy", "quiet"])
@pytest.mark.parametrize("page", PAGES)
def test_a_page_costs_the_same_with_ten_times_the_history(steps, page, visitor):
    short, long = steps[page, visitor]
    assert long < 1.2 * short


def lengthen_history(ids, rows):
    job = Job.objects.filter(process=ids["process"]).exclude(ended_at=None).earliest("pk")
    repeat(job, rows, state="'successful'", trigger_id=ids["trigger"], ended_at="'2020-01-01 00:00:00'")
    repeat(QueueItem.objects.filter(queue=ids["queue"], status="successful").earliest("pk"), rows)
    repeat(Firing.objects.filter(trigger=ids["trigger"]).earliest("pk"), rows)


def repeat(row, times, **sql):
    names = [field.column for field in row._meta.fields if not (field.primary_key or field.generated)]
    sql["key"] = "lower(hex(randomblob(16)))"
    values = [str(sql.get(name, f'"{name}"')) for name in names]
    table = row._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {times}) "
            f"INSERT INTO {table} ({', '.join(map(connection.ops.quote_name, names))}) "
            f"SELECT {', '.join(values)} FROM copies, {table} WHERE id = {row.pk}"
        )


def steps_of(client, url):
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    try:
        assert client.get(url).status_code == 200
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(steps)
