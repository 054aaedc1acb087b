"""Large tables, made quickly by copying a row that the product itself wrote."""

from benchmarks.rig import Database, Installation

FIRST_COPY = 1_000_000  # copy n gets this id plus n, in every table, so that copies can point at each other
COPY_ID = f"{FIRST_COPY} + n"
OWN_NAME = {"name": "name || ' ' || n", "key": "gen_random_uuid()"}


def copy_row(
    database: Database, table: str, copies: int, primary_key: str = "id", where: str = "TRUE", **changes: str
) -> None:
    """Copy the last row that meets `where`. `changes` are SQL, in which `n` is the copy's number."""
    listed = (
        "SELECT column_name FROM information_schema.columns WHERE table_name = %s AND is_generated = 'NEVER'"
    )
    columns = [name for (name,) in database.execute(listed, [table])]
    changes[primary_key] = COPY_ID
    names = ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(changes.get(name, f'"{name}"') for name in columns)
    last = f"SELECT * FROM {table} WHERE {where} ORDER BY {primary_key} DESC LIMIT 1"
    database.execute(
        f"INSERT INTO {table} ({names}) SELECT {values} FROM ({last}) model, generate_series(1, {copies}) n"
    )
    if primary_key == "id":
        database.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), {FIRST_COPY + copies})")


def time_triggers(site: Installation, total: int, cron: str, **schedule: str) -> int:
    """Each with a process of its own. `schedule` changes fields of the copies' cron. Returns the first id."""
    first = site.api.post("time-triggers/", name="Trigger", process=site.process("Timed"), cron=cron)["id"]
    database, copies = site.database, total - 1
    with database.connection.transaction():
        copy_row(database, "jobs_process", copies, **OWN_NAME)
        copy_row(database, "django_celery_beat_crontabschedule", copies)
        copy_row(database, "triggers_quartzschedule", copies, "crontabschedule_ptr_id", **schedule)
        copy_row(
            database, "django_celery_beat_periodictask", copies, name=OWN_NAME["name"], crontab_id=COPY_ID
        )
        links = dict.fromkeys(("process_id", "task_id", "crontab_id"), COPY_ID)
        copy_row(database, "triggers_trigger", copies, **OWN_NAME, **links)
    database.settle()
    return first


def history(site: Installation, total: int) -> int:
    """Ended jobs over 90 days, and as many items, a tenth of them still new. Returns their queue's id."""
    queue = site.queue_with_trigger()
    site.api.post(f"queues/{queue}/items/", content={"invoice": 1, "amount": "12.50"})
    when = f"now() - interval '90 days' * (1 - n::float / {total})"
    ended = f"n < {total * 9 // 10}"
    jobs = {"state": "CASE WHEN mod(n, 50) = 0 THEN 'faulted' ELSE 'successful' END", "ended_at": when}
    jobs["trigger_run_id"] = "NULL"  # or all would be jobs of the original's run, which is still open
    items = {
        "status": f"CASE WHEN {ended} THEN 'successful' ELSE 'new' END",
        "ended_at": f"CASE WHEN {ended} THEN {when} END",
        "job_id": f"CASE WHEN {ended} THEN {COPY_ID} END",
        "reference": "'INV-' || n",
    }
    for table, changes in (("jobs_job", jobs), ("queues_queueitem", items)):
        copy_row(site.database, table, total, key=OWN_NAME["key"], created_at=when, **changes)
    site.database.execute("DELETE FROM queues_searchbacklog")  # or a worker would index them meanwhile
    site.database.settle()
    return queue
