"""Plain SQL answers as the ORM does, on both databases."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.apps import apps
from django.db import connection, transaction

from core.db import bulk, sql
from core.db.statements import KEPT
from core.db.subqueries import Among
from jobs.models import Job
from queues.models import Queue, QueueItem
from tenants import clock
from tenants.models import Folder
from tests.support.furnish import furnish
from triggers.models import Trigger

OURS = ("tenants", "calendars", "jobs", "queues", "triggers")
AWKWARD = "50% of O'Neil's $1 \\ %s :name"
LISTS = {"ids", "assignees", "tenants", "own", "processes"}
TEXTS = {"digest", "hostname", "line", "cause", "reference"}


@pytest.fixture(autouse=True)
def forget_the_queries_of_tests(monkeypatch, client):
    client.get("/api/v1/")  # This imports every view, and with them every query.
    monkeypatch.setattr(sql, "every_query", list(sql.every_query))
    yield
    if sql.POSTGRESQL:  # Or their statements would crowd out others, in tests that count statements.
        connection.close()
        connection.close_pool()


def columns_of(instance):
    return {name: (type(value), value) for name, value in vars(instance).items() if name != "_state"}


def test_every_query_fits_the_tables(world):
    now = clock.now()
    values = {
        **dict.fromkeys(LISTS, (0,)),
        **dict.fromkeys(TEXTS, ""),
        "first": "2027-01-01",
        "last": "2027-01-01",
    }
    values |= dict.fromkeys(("now", "since", "overdue_at"), now)
    for query in sql.every_query:
        query.run(**{name: values.get(name, 0) for name in query.parameters})
    assert len(sql.every_query) > 50


def test_every_model_is_read_as_the_orm_reads_it(world):
    furnish(world, world.folder, "Own")
    read = 0
    for model in (model for app in OURS for model in apps.get_app_config(app).get_models()):
        if not model._meta.concrete_model._meta.parents:
            columns, table = sql.Columns(model, "own"), model._meta.db_table
            query = sql.Query(
                "all", f"SELECT {columns} FROM {table} own ORDER BY {model._meta.pk.column}", columns
            )
            expected = model._base_manager.order_by(model._meta.pk.attname)
            assert list(map(columns_of, query())) == list(map(columns_of, expected))
            read += bool(expected)
    assert read > 20


def test_joined_rows_cost_no_statement_and_a_deferred_column_is_fetched(world, django_assert_num_queries):
    stored = world.time_trigger()
    joined = {"folder": sql.Columns(Folder, "folder"), "queue": sql.Columns(Queue, "queue")}
    columns = sql.Columns(Trigger, "own", only=["name"], **joined)
    text = f"""SELECT {columns} FROM triggers_trigger own
        JOIN tenants_folder folder ON folder.id = own.folder_id
        LEFT JOIN queues_queue queue ON queue.id = own.queue_id"""
    [trigger] = sql.Query("joined", text, columns)()

    with django_assert_num_queries(0):
        assert (trigger.name, trigger.folder.name, trigger.queue) == (stored.name, stored.folder.name, None)
    assert trigger.kind == "time"


def test_parameters_stay_text_and_instants_keep_their_meaning(world):
    queue, now = world.queue(name=AWKWARD), clock.now()
    item = QueueItem.objects.create(queue=queue, content={}, created_at=now)
    named = sql.Query("named", "SELECT id FROM queues_queue WHERE name = :name", sql.only_value)
    made = sql.Query(
        "made", "SELECT MAX(created_at) FROM queues_queueitem WHERE created_at <= :at AND key = :key"
    )

    assert (named(name=AWKWARD), named(name="' OR ''='")) == ([queue.pk], [])
    assert sql.instant(made.first(at=now.astimezone(ZoneInfo("America/Lima")), key=item.key)[0]) == now
    assert made(at=now - timedelta(microseconds=1), key=item.key) == [(None,)]


def test_it_works_after_a_rollback_and_after_more_statements_than_are_kept(db):
    first, *others = (sql.Query("number", f"SELECT {n}", sql.only_value) for n in range(KEPT + 2))
    with transaction.atomic():
        first()
        transaction.set_rollback(True)
    assert [query.first() for query in (first, *others, first)] == [*range(KEPT + 2), 0]


@pytest.mark.parametrize("others", [0, 100_000])
def test_a_list_takes_any_number_of_ids(world, others):
    wanted, _unwanted = world.queue(name="Wanted"), world.queue(name="Unwanted")
    absent = range(2**40, 2**40 + others)
    query = sql.Query("among", f"SELECT id FROM queues_queue WHERE id {sql.among(':ids')}", sql.only_value)

    assert (query(ids=[*absent, wanted.pk]), query(ids=absent)) == ([wanted.pk], [])
    assert list(Queue.objects.filter(Among("pk", [*absent, wanted.pk]))) == [wanted]
    assert not Queue.objects.filter(Among("pk", absent)).exists()


def test_a_lock_brings_the_instance_up_to_date_or_says_that_its_row_is_gone(world):
    queue, lock = world.queue(name="Old"), sql.locker(Queue)
    Queue.objects.update(name="New")
    lock(queue)
    assert queue.name == "New"
    Queue.objects.all().delete()
    with pytest.raises(Queue.DoesNotExist):
        lock(queue)


def test_new_instances_have_the_defaults_and_share_none():
    one, other = bulk.new(Job, priority=3), bulk.new(Job, priority=3)

    assert columns_of(one) == columns_of(Job(priority=3, key=one.key))
    assert one.key != other.key
    assert one.output_arguments is not other.output_arguments
    with pytest.raises(TypeError, match="no column prority"):
        bulk.new(Job, prority=3)


def test_rows_that_are_written_together_keep_values_that_only_look_alike(world):
    queue, now = world.queue(), clock.now()
    contents = [{"paid": 1}, {"paid": True}, {"paid": 1.5}]
    items = [bulk.new(QueueItem, queue_id=queue.pk, content=each, created_at=now) for each in contents[:2]]
    items[1].deadline = now
    bulk.insert(items)
    stored = list(queue.items.order_by("pk").values_list("content", "deadline"))
    assert repr(stored) == repr([(contents[0], None), (contents[1], now)])
