"""A page does about the same work however long the history is. SQLite counts the steps that it takes."""

from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.test import Client

from jobs.models import Job
from queues.admin import queues
from queues.models import QueueItem
from tenants.admin import lists
from tenants.models import DEFAULT_TENANT, Folder, Tenant
from tests.support.furnish import furnish
from tests.support.routes import all_routes
from tests.support.world import World
from triggers.models import Firing, Run, Trigger

pytestmark = pytest.mark.only_on("sqlite")  # PostgreSQL counts no steps

CAP = 120  # in place of 10,000, so that the tables can be small
JOBS, RUNS, ITEMS = "/admin/jobs/job/", "/admin/triggers/run/", "/admin/queues/queueitem/"
FILTERED = [
    JOBS + "?state=faulted",
    JOBS + "?state=successful",
    JOBS + "?trigger_id={trigger}",
    JOBS + "?process__id__exact={process}",
    RUNS + "?state=failed",
    RUNS + "?trigger_id={trigger}",
    ITEMS + "?status__exact=successful",
    ITEMS + "?status__exact=failed",
    ITEMS + "?queue__id__exact={queue}",
]
# These read the whole history, and are held only to growing no faster than it.
READ_IT_ALL = {
    # Their counts are exact.
    "/api/v1/queues/PK/counts/",
    "/api/v1/queues/PK/report/",
    "/admin/queues/queue/PK/report/",
    "/odata/Jobs/$count",
    "/odata/QueueItems/$count",
    *(
        f"/admin/jobs/{model}/OBJECT_ID/delete/"
        for model in ("account", "machine", "package", "process", "robot")
    ),
    *(f"/admin/triggers/{model}/OBJECT_ID/delete/" for model in ("trigger", "timetrigger")),
    "/admin/queues/queue/OBJECT_ID/delete/",
    "/admin/tenants/folder/OBJECT_ID/delete/",
    # They give every item.
    "/api/v1/queue-items/export/",
    "/admin/queues/queueitem/export/",
    # SQLite takes the index of the folders, not that of the dates.
    "/admin/triggers/run/report/",
    "/api/v1/runs/report/",
    # SQLite finds no index that gives their order. The lists of jobs suffer only in a quiet folder.
    "/api/v1/jobs/",
    "/api/v1/runs/",
    "/api/v1/queue-items/",
    "/api/v1/queues/QUEUE_ID/items/",
    "/odata/Jobs",
    "/odata/QueueItems",
}
FEW_STEPS = 20  # below this, the rounding of the counter would look like growth


@pytest.fixture(scope="module")
def visitors(module_db):
    """One who sees the whole tenant with its long history, and one who sees only a quiet folder."""
    world = World(Tenant.objects.get(name=DEFAULT_TENANT))
    found = {}
    for name, folder in {"busy": world.folder, "quiet": world.create(Folder)}.items():
        rows = furnish(world, folder, name)
        trigger = Trigger.objects.get(folder=folder, kind="time")
        ids = {"trigger": trigger.pk, "process": trigger.process_id, "queue": folder.queue_set.get().pk}
        user = world.user("administrator", None if name == "busy" else folder)
        headers = {"Authorization": f"Bearer {world.token(user)}", "X-UIPATH-FolderKey": str(folder.key)}
        client = Client(headers=headers)
        client.force_login(user)
        found[name] = SimpleNamespace(client=client, rows=rows, ids=ids)
    return found


@pytest.mark.slow
def test_every_list_costs_the_same_with_ten_times_the_history(visitors):
    compare(visitors, "busy", [route for route in all_routes() if is_list(route)], FILTERED)


@pytest.mark.slow
def test_so_does_every_other_page(visitors):
    compare(visitors, "busy", [route for route in all_routes() if not is_list(route)], [])


@pytest.mark.slow
def test_so_does_every_list_and_page_of_a_quiet_folder_beside_a_busy_one(visitors):
    compare(visitors, "quiet", all_routes(), FILTERED)


def is_list(route):
    return route.is_list or str(route) == "/admin/"


def compare(visitors, name, routes, filtered):
    visitor = visitors[name]
    urls = {page: page.format(**visitor.ids) for page in filtered}
    for route in routes:
        if not route.template.startswith("/./"):  # which repeats the OData routes under any prefix
            urls[str(route)] = route.url(visitor.rows[route.model][0]) if route.takes_id else route.url()
            if route.is_list and route.template.startswith("/odata/"):
                urls[str(route)] += "?$top=20&$count=false"  # OData's count is exact, so it reads every row
    with pytest.MonkeyPatch.context() as patch, transaction.atomic():
        patch.setattr(lists, "COUNTED_AHEAD", CAP)
        patch.setattr(queues, "COUNTED_ON_ITS_PAGE", CAP)
        lengthen_history(visitors["busy"].ids, 500)
        short = {page: cost_of(visitor.client, url) for page, url in urls.items()}
        lengthen_history(visitors["busy"].ids, 4500)
        long = {page: cost_of(visitor.client, urls[page]) for page in urls if short[page].reads_history}
        transaction.set_rollback(True)

    must_open = {*filtered, *(str(route) for route in routes if is_list(route) and name == "busy")}
    assert {page for page in must_open & urls.keys() if short[page].status != 200} == set()
    assert len(long) >= 10
    growth = {page: round(long[page].steps / max(short[page].steps, FEW_STEPS), 2) for page in long}
    assert {
        page: times for page, times in growth.items() if times >= (11 if page in READ_IT_ALL else 1.2)
    } == {}


def lengthen_history(ids, rows):
    job = Job.objects.filter(process=ids["process"]).exclude(ended_at=None).earliest("pk")
    repeat(job, rows, state="'successful'", trigger_id=ids["trigger"], ended_at="'2020-01-01 00:00:00'")
    repeat(QueueItem.objects.filter(queue=ids["queue"], status="successful").earliest("pk"), rows)
    repeat(Firing.objects.filter(trigger=ids["trigger"]).earliest("pk"), rows)
    run = Run.objects.filter(trigger_id=ids["trigger"]).earliest("pk")
    long_ago = dict.fromkeys(("due_at", "ended_at"), "datetime('2020-01-01', n || ' minutes')")
    repeat(run, rows, state="'succeeded'", backfill_id="NULL", **long_ago)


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


def cost_of(client, url):
    steps, statements = [], []
    connection.connection.set_progress_handler(lambda: steps.append(1), 10)
    connection.connection.set_trace_callback(statements.append)
    try:
        response = client.get(url, follow=True)
        response.getvalue()  # a download is made while it is read
    finally:
        connection.connection.set_progress_handler(None, 0)
        connection.connection.set_trace_callback(None)
    tables = [model._meta.db_table for model in (Job, QueueItem, Firing, Run)]
    reads_history = any(table in statement for table in tables for statement in statements)
    return SimpleNamespace(status=response.status_code, steps=len(steps), reads_history=reads_history)
