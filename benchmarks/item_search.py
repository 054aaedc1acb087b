"""A search must cost the same among ten times as many items."""

from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import quote

from benchmarks import seeding
from benchmarks.figures import Figure, median_times
from benchmarks.rig import Installation, Rig

RARE_ITEM = 4321  # It is among the oldest, which a search that reads from the newest finds last.
CONTENT = f"""jsonb_build_object(
    'customer', CASE WHEN n = {RARE_ITEM} THEN 'Élodie Straße' ELSE 'Customer ' || md5(n::text) END,
    'city', CASE WHEN mod(n, 100) = 0 THEN 'Zürich' ELSE 'Berlin' END,
    'amount', mod(n, 9973) / 4.0
)"""
SEARCHES = {  # each with whether it finds anything
    "a rare word": ("ÉLODIE", True),
    "a word in 1% of the items": ("zürich", True),
    "a word in 99% of the items": ("berlin", True),
    "a rare and a common word": ("customer strasse", True),
    "a word in no item": ("nowhere", False),
    "a part of one reference": (f"v-{RARE_ITEM:07}", True),
    "a part of every reference": ("nv-", True),
}
INDEX_ALL = "from queues.search.indexing import catch_up; catch_up(float('inf'))"


def among_many(rig: Rig, many: int = 1_000_000) -> Iterator[Figure]:
    large, small = (_searches(Installation(rig), total) for total in (many, many // 10))
    for name in large:
        times = median_times(20, large[name], small[name])
        yield Figure(f"{name} among {many:,} items", *times, f"among {many // 10:,}", 1.5)


def _searches(site: Installation, total: int) -> dict[str, Callable[[], object]]:
    queue = site.api.post("queues/", name="Invoices")["id"]
    site.api.post(f"queues/{queue}/items/", content={})
    changes = {"content": CONTENT, "reference": "'INV-' || lpad(n::text, 7, '0')", "key": "gen_random_uuid()"}
    seeding.copy_row(site.database, "queues_queueitem", total, status="'failed'", ended_at="now()", **changes)
    site.database.settle()
    site.command("shell", "-c", INDEX_ALL)
    site.database.settle()
    searches: dict[str, Callable[[], object]] = {}
    for name, (text, finds) in SEARCHES.items():
        route, page = (
            f"/api/v1/queue-items/?search={quote(text)}",
            f"/admin/queues/queueitem/?q={quote(text)}",
        )
        assert bool(site.api.call("GET", route)["results"]) == finds, name
        searches[f"API search for {name}"] = partial(site.api.send, "GET", route)
        searches[f"Items page, searched for {name},"] = partial(site.browser.send, "GET", page)
    return searches
