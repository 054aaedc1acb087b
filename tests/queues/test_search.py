"""Finding items by their words, before and after the worker has indexed them."""

import pytest
from django.core.management import call_command
from django.db import connection

from queues import adding, claiming
from queues.models import QueueItem
from queues.search import finding, indexing, words
from queues.search.models import SearchBacklog, SearchEntry
from queues.tasks import index_items
from tenants import editing
from tenants.models import Folder, RoleAssignment
from tests.support.browser import signed_in

ITEMS = "/admin/queues/queueitem/"
SAMPLES = {
    "INV-2027/00420": {"name": "Élodie Straße", "mail": "anna@example.com", "amount": 12.5},
    "ÄRGER_7": {
        "lines": [{"text": "Οδός Иванов IŞIK Łukasz Søren Œuvre"}],
        "mail": "anna@other.com",
        "site": "example.com",
    },
    "请求-9": {"city": "東京都の請求書", "rate": "100%", "name": "हिन्दी", "paid": None},
}
FIRST, SECOND, THIRD = SAMPLES
FOUND = {
    **dict.fromkeys(["éLODIE", "elodie", "E\u0301lodie", "STRASSE", "12.5", "Anna@Example.com"], (FIRST,)),
    **dict.fromkeys(["v-2027/0", "420", "/", '"élodie straße"', "timeout", "0042 anna"], (FIRST,)),
    **dict.fromkeys(["ΟΔΟΣ", "иванов", "ışık", "ärg", "r_7", "_"], (SECOND,)),
    **dict.fromkeys(["lukasz", "łUKASZ", "SOREN", "oeuvre"], (SECOND,)),
    **dict.fromkeys(["東京", "請求書", "求-", "100%", "%", "हिन्दी"], (THIRD,)),
    **dict.fromkeys(["anna", "example.com", "7"], (SECOND, FIRST)),
    **dict.fromkeys(["lodie", '"straße élodie"', "京東", "anna 東京", "None", "*", "a:*|b", "NOT", "\\"], ()),
}


@pytest.fixture
def through_the_index(monkeypatch):
    """A few items then take the ways that otherwise need thousands."""
    for name, value in {"NEWEST": 1, "FEW": 3, "FIRST_STRETCH": 2, "BACKLOG_AT_ONCE": 4}.items():
        monkeypatch.setattr(finding, name, value)


def found(api, text, field="reference", **query):
    page = api.get("/api/v1/queue-items/", {"search": text, **query}).json()
    rows = page["results"]
    while page["next"]:
        page = api.get(page["next"]).json()
        rows += page["results"]
    return [row[field] for row in rows]


def test_a_search_finds_the_same_before_and_after_indexing(world, api, through_the_index):
    queue = world.queue()
    rows = [{"reference": name, "content": content} for name, content in SAMPLES.items()]
    adding.add_items(world.actor, queue, [*rows, {"content": {}}])
    index_items()
    claiming.set_result(world.actor, claiming.claim(world.actor, queue), "failed", reason="SAP: Timeout.")
    assert found(api, "timeout") == [FIRST]
    QueueItem.objects.filter(reference=SECOND).update(content={"now": "different"})
    assert (found(api, "иванов"), found(api, "different")) == ([], [SECOND])
    QueueItem.objects.filter(reference=SECOND).update(content=SAMPLES[SECOND])
    for name, content in SAMPLES.items():
        QueueItem.objects.filter(reference=name).update(content=content | {"seen": True})

    assert {text: tuple(found(api, text)) for text in FOUND} == FOUND
    index_items()
    assert not SearchBacklog.objects.exists()
    assert {text: tuple(found(api, text)) for text in FOUND} == FOUND


def test_pages_and_bulk_actions_get_every_match_once(world, api, through_the_index, monkeypatch):
    queue, wanted = world.queue(), []
    for batch in range(3):
        index_items()  # The last batch stays in the backlog.
        wanted += [item.pk for item in world.add_items(queue, 3, content={"word": "common", "batch": batch})]
        world.add_items(queue, 2)
    assert found(api, "common", "id", page_size=2) == wanted[::-1]
    assert found(api, "common", "id", page_size=4, ordering="id") == wanted
    assert found(api, f"common #{wanted[1]}", "id") == [wanted[1]]
    assert found(api, "common", status="failed") == []
    assert len(api.get(f"/api/v1/queues/{queue.pk}/items/?search=common").json()["results"]) == 9

    monkeypatch.setattr("queues.admin.items.FOUND_AHEAD", 4)
    pages = signed_in(world.admin)
    listed = pages.get(ITEMS, {"q": "common"}).context["cl"]
    assert ([item.pk for item in listed.result_list], listed.paginator.spelled_count) == (
        wanted[:-5:-1],
        "4+",
    )
    everything = {"action": "delete_items", "select_across": "1", "_selected_action": wanted[0]}
    assert pages.post(f"{ITEMS}?q=common", everything).context["ids"] == wanted
    assert "at most 200 characters" in pages.get(ITEMS, {"q": "x" * 201}, follow=True).text


def test_content_is_searched_only_where_it_may_be_read(world, other_world, through_the_index):
    own, audited = world.create(Folder), world.create(Folder)
    user = world.user("operator", own)
    editing.create(world.actor, RoleAssignment, user=user, role="auditor", folder=audited)
    queues = {
        "own": world.queue(folder=own),
        "shared": world.queue(folder=audited, shared_with=[own]),
        "audited": world.queue(folder=audited),
        "hidden": world.queue(),
    }
    for name, queue in queues.items():
        world.add_items(queue, 1, reference=f"ref-{name}", content={"pay": "salary"})
    other_world.add_items(other_world.queue(), 1, reference="ref-abroad", content={"pay": "salary"})
    mixed, auditor = world.api(user), world.api(world.user("auditor"))

    for _stage in ("in the backlog", "indexed"):
        assert found(mixed, "salary") == ["ref-shared", "ref-own"]
        assert found(mixed, "salary", ordering="id") == ["ref-own", "ref-shared"]
        assert found(mixed, "ref-") == ["ref-audited", "ref-shared", "ref-own"]
        assert found(auditor, "salary") == found(auditor, "ref- salary") == []
        assert found(auditor, "udit") == ["ref-audited"]
        index_items()
    listed = signed_in(world.user("auditor")).get(ITEMS, {"q": "salary"})
    assert not listed.context["cl"].result_list
    assert listed.text.count("only references and numbers were searched") == 1
    assert "were searched" not in signed_in(world.admin).get(ITEMS, {"q": "salary"}).text
    for query in ({"$search": "salary"}, {"$filter": "contains(SpecificData,'salary')"}):
        assert auditor.get("/odata/QueueItems", query).status_code == 400


def test_large_items_are_indexed_whole_and_removed_ones_leave(world, api, through_the_index, monkeypatch):
    monkeypatch.setattr(indexing, "BATCH_CHARACTERS", 10)
    queue = world.queue()
    wordy = " ".join(f"x{number:x}" for number in range(words.MOST_TOKENS + 1))
    world.add_items(queue, 1, reference="wordy", content={"text": f"{wordy} {'y' * 5000} last"})
    world.add_items(queue, 2)
    index_items()
    assert SearchEntry.objects.count() == 3
    assert (found(api, "last"), found(api, "absent")) == (["wordy"], [])
    QueueItem.objects.filter(reference="wordy").delete()
    index_items()
    assert SearchEntry.objects.count() == 2


@pytest.mark.slow
def test_migrate_indexes_the_items_that_came_while_a_trigger_was_missing(world, api, through_the_index):
    with connection.cursor() as cursor:
        cursor.execute("DROP TRIGGER search_added" + " ON queues_queueitem" * (connection.vendor != "sqlite"))
    queue = world.queue()
    world.add_items(queue, 2, reference="old", content={"word": "earlier"})
    call_command("migrate", verbosity=0, skip_checks=True)
    assert (SearchEntry.objects.count(), SearchBacklog.objects.count()) == (2, 0)
    world.add_items(queue, 1, reference="new", content={"word": "earlier"})
    assert found(api, "earlier") == ["new", "old", "old"]
