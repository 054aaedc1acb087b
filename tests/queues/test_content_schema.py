import json
import socket

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.test import Client

from queues import content_schema
from queues.models import Queue, QueueItem
from tests.support.browser import signed_in

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{n}/schema#" for n in (4, 7))
INVOICE = {
    "type": "object",
    "required": ["amount"],
    "properties": {
        "amount": {"$ref": "#/$defs/money"},
        "account": {"type": ["string", "null"], "pattern": "^\\d{5}$", "default": "00420"},
        "lines": {"items": {"properties": {"due": {"format": "date"}}, "additionalProperties": False}},
    },
    "$defs": {"money": {"type": "number", "minimum": 0, "multipleOf": 0.01}},
}
GOOD, BAD, CAUSE = {"amount": 19.99}, {"amount": "private"}, "“amount” must be a number."
BACKTRACKS, NEAR_MISS = "^(a+)+$", "a" * 5000 + "!"


def faults(schema, content):
    content_schema.validate_schema(schema)
    try:
        content_schema.check(Queue(content_schema=schema), content)
    except ValidationError as error:
        return error.message_dict["content"]
    return []


def test_every_way_of_adding_names_the_field_and_the_row(world, api):
    queue = world.queue(name="Invoices", content_schema=INVOICE)
    items, odata = f"/api/v1/queues/{queue.pk}/items/", "/odata/Queues/UiPathODataSvc"
    hook = api.post("/api/v1/api-triggers/", {"name": "Shop", "queue": queue.pk}).json()
    one = {"Name": "Invoices", "SpecificContent": BAD}
    api.post("/api/v1/jobs/", {"process": world.process().pk})

    refusals = [
        world.job_api(world.take(world.robot())).post(items, {"content": BAD}),
        api.post(items, {"content": BAD}),
        bulk := api.post(f"{items}bulk/", {"items": [{"content": GOOD}, {"content": BAD}]}),
        api.post(f"{odata}.AddQueueItem", {"itemData": one}),
        api.post(f"{odata}.StartTransaction", {"transactionData": one}),
        Client().post(hook["url"], json.dumps(BAD), "application/json"),
    ]
    for answer in refusals:
        assert (answer.status_code, CAUSE in answer.text, "private" in answer.text) == (400, True, False)
    assert bulk.json()["items"] == [f"Item 1: content: {CAUSE}"]
    assert CAUSE in api.get(f"/api/v1/api-triggers/{hook['id']}/calls/").text
    assert "“amount” is required" in api.post(f"/api/v1/api-triggers/{hook['id']}/start/").json()["reason"]
    form = {"content": json.dumps(BAD), "priority": "normal"}
    assert CAUSE in signed_in(world.admin).post(f"/admin/queues/queue/{queue.pk}/add_item/", form).text
    assert not QueueItem.objects.exists()

    rows = [{"SpecificContent": GOOD}, {"SpecificContent": BAD}]
    body = {"queueName": "Invoices", "commitType": "ProcessAllIndependently", "queueItems": rows}
    [failed] = api.post(f"{odata}.BulkAddQueueItems", body).json()["FailedItems"]
    assert (failed["Ordinal"], CAUSE in failed["ErrorMessage"]) == (2, True)
    assert [item.content for item in QueueItem.objects.all()] == [GOOD]


def test_faults_name_their_place():
    content = {"amount": 0.005, "account": "00420\n", "lines": [{}, {"due": "2027-02-30", "x": 1}]}
    assert faults(INVOICE, content) == [
        "“amount” must be a multiple of 0.01.",
        "“account” must match the pattern ^\\d{5}$.",
        "“lines[1].due” must be a date such as 2027-01-31.",
        "“lines[1].x” is not allowed by the queue's schema.",
    ]
    nullable = {"properties": {"n": {"anyOf": [{"type": "integer", "maximum": 3}, {"type": "null"}]}}}
    assert faults(nullable, {"n": 4}) == ["“n” must be at most 3."]
    assert faults(nullable, {"n": "4"}) == ["“n” must be a whole number or null."]
    assert faults({"properties": {"n": {"enum": [1, "a"]}}}, {"n": True}) == ['“n” must be one of 1, "a".']
    assert faults({"properties": {"n": {"pattern": "^\\u00e9$"}}}, {"n": "é"}) == []
    old = {"$schema": DRAFT_4, "properties": {"n": {"minimum": 0, "exclusiveMinimum": True}}}
    assert faults(old | {"additionalProperties": False}, {"n": 0, "m": 1}) == [
        "“n” must be more than 0.",
        "“m” is not allowed by the queue's schema.",
    ]
    generated = {"$schema": DRAFT_7, "$id": "http://example.test/root.json", "definitions": {}}
    generated["properties"] = {"n": {"$id": "#/properties/n", "type": "string"}}
    assert faults(generated, {"n": 1}) == ["“n” must be text."]


def test_no_keyword_backtracks_or_compares_every_pair():
    named = {"patternProperties": {BACKTRACKS: {"type": "null"}}}
    for schema in (
        named | {"additionalProperties": False},
        {"allOf": [named], "unevaluatedProperties": False},
        {"propertyNames": {"pattern": BACKTRACKS}},
        {"$schema": DRAFT_7, "additionalProperties": {"$schema": DRAFT_7, "pattern": BACKTRACKS}},
    ):
        assert len(faults(schema, {NEAR_MISS: NEAR_MISS})) == 1
        assert faults(schema, {"aaa": None}) == []
    unique, entries = {"properties": {"l": {"uniqueItems": True}}}, [{"n": n} for n in range(20_000)]
    assert faults(unique, {"l": [*entries, 1, True, "1"]}) == []
    assert faults(unique, {"l": [*entries, {"n": 7.0}]}) == ["“l” has the same entry twice."]


def test_a_check_that_runs_away_refuses_the_whole_add(world, api, monkeypatch):
    monkeypatch.setattr(content_schema, "SECONDS_PER_ITEM", 0.05)
    queue = world.queue(content_schema={"allOf": [{"properties": {"a": {"$ref": "#"}}}] * 3})
    deep = json.loads('{"a":' * 30 + "{}" + "}" * 30)
    body = {"items": [{"content": {}}, {"content": deep}], "commit": "independent"}

    answer = api.post(f"/api/v1/queues/{queue.pk}/items/bulk/", body)

    assert (answer.status_code, "took too long" in answer.text) == (400, True)
    assert not QueueItem.objects.exists()


def test_a_schema_is_checked_when_it_is_saved_and_fetches_nothing(world, api):
    url = f"/api/v1/queues/{world.queue().pk}/"
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"
        for schema, cause in (
            ({"$ref": address}, "Nothing is fetched"),
            ({"$id": address, "properties": {"a": {"$ref": "other.json"}}}, "Nothing is fetched"),
            ({"$schema": address}, "must name draft"),
            ({"$ref": "#/$defs/missing"}, "no part of this schema"),
            ([], "is a JSON object"),
            ({"type": "array"}, "content is an object"),
            ({"properties": {"a": {"type": "money"}}}, "at “properties.a.type”"),
            ({"$ref": "#/x", "x": {"minimum": "1"}}, "at “minimum”"),
            ({"required": [{"n": n} for n in range(5000)]}, "at “required"),
            ({"properties": {"a": {"pattern": "(?=a)"}}}, "no lookahead"),
            ({"properties": {"a": {"$schema": DRAFT_4}}}, "another draft"),
            ({"$schema": DRAFT_7, "unevaluatedProperties": False}, "no keyword “unevaluatedProperties”"),
            ({"$dynamicRef": "#a"}, "not supported"),
            ({"anyOf": [{"not": {"$ref": "#"}}]}, "circle"),
            ({"$ref": "#/$defs/d0", "$defs": doubling}, "more than 2,000 parts"),
            ({"description": "x" * 70_000}, "64 KB"),
        ):
            answer = api.patch(url, {"content_schema": schema})
            assert cause in answer.json()["content_schema"][0], schema
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert Queue.objects.get().content_schema is None


def test_the_form_sets_both_rare_settings_and_the_page_shows_them(world):
    client, pages = signed_in(world.admin), "/admin/queues/queue/"
    form = {"folder": world.folder.pk, "name": "Pay", "max_retries": 0, "retry_delay_seconds": 0}
    assert (
        "not a valid JSON Schema"
        in client.post(f"{pages}add/", form | {"content_schema": '{"type": 1}'}).text
    )

    client.post(f"{pages}add/", form | {"name": "Plain", "content_schema": ""})
    client.post(f"{pages}add/", form | {"content_schema": json.dumps(INVOICE), "retention_days": 45})

    assert dict(Queue.objects.values_list("name", "content_schema")) == {"Plain": None, "Pay": INVOICE}
    page = client.get(f"{pages}{Queue.objects.get(name='Pay').pk}/overview/").text
    assert ("kept for 45 days" in page, "multipleOf" in page) == (True, True)


def test_yaml_and_odata_carry_the_schema(world, api, tmp_path):
    odd = {"enum": ["no", "1.0", "null", None, True, 1e-07, 1e22, "2027-01-31", ""], "title": "a: #b"}
    schema = INVOICE | {"additionalProperties": odd, "patternProperties": {"^1$": {}, "null": True}}
    made = api.post(
        "/odata/QueueDefinitions", {"Name": "Pay", "SpecificDataJsonSchema": json.dumps(schema)}
    ).json()
    url, file = f"/odata/QueueDefinitions({made['Id']})", tmp_path / "tenant.yaml"
    assert json.loads(made["SpecificDataJsonSchema"]) == schema
    assert api.put(url, {"Name": "Pay"}).json()["SpecificDataJsonSchema"] == made["SpecificDataJsonSchema"]
    refused = api.put(url, made | {"SpecificDataJsonSchema": '{"type": 1}'})
    assert refused.json()["message"].startswith("SpecificDataJsonSchema: This is not a valid")
    call_command("export", output=file)

    assert api.put(url, made | {"SpecificDataJsonSchema": None}).json()["SpecificDataJsonSchema"] is None
    call_command("apply", str(file))

    assert Queue.objects.get().content_schema == schema


def test_an_import_from_uipath_keeps_a_schema_or_says_why_not(world, tmp_path):
    saved, file = tmp_path / "queues.json", tmp_path / "tenant.yaml"
    schemas = {"Pay": INVOICE, "Odd": {"properties": {"a": {"pattern": "(?!a)"}}}}
    rows = [
        {"Id": n, "Name": name, "SpecificDataJsonSchema": json.dumps(schema)}
        for n, (name, schema) in enumerate(schemas.items(), 1)
    ]
    saved.write_text(json.dumps({"@odata.context": "$metadata#QueueDefinitions", "value": rows}))

    call_command("import_uipath", str(saved), output=file)
    call_command("apply", str(file))

    assert dict(Queue.objects.values_list("name", "content_schema")) == {"Pay": INVOICE, "Odd": None}
    assert "Odd: Not carried over: SpecificDataJsonSchema. The pattern" in file.read_text()
