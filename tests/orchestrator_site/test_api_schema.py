"""The OpenAPI schema is exact: generated requests get no 500, and no answer that it does not describe."""

import re
import unittest
from contextlib import suppress

import hypothesis
import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from drf_spectacular.generators import SchemaGenerator
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.support.api_lists import fill_every_list

EXAMPLES = 5
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
RELATIONS = {
    "account": "accounts",
    "calendar": "calendars",
    "machine": "machines",
    "process": "processes",
    "queue": "queues",
    "user": "users",
}


def test_the_schema_is_valid_and_generates_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")

    assert "/api/v1/time-triggers/" in (tmp_path / "schema.yml").read_text()


def test_the_docs_page_needs_no_token_and_loads_only_from_this_server(client):
    needed = re.findall(r'(?:src|href)="([^"]+)"', client.get("/api/docs/").text)

    assert len(needed) >= 3
    assert [url for url in needed if not url.startswith("/") or client.get(url).status_code != 200] == []


@pytest.mark.parametrize("role", ["administrator", "auditor"])
def test_generated_requests_get_only_answers_that_the_schema_describes(clock, world, role):
    fill_every_list(world)
    schema = schemathesis.openapi.from_dict(SchemaGenerator().get_schema(public=True))
    schema.app = get_wsgi_application()
    operations = [result.ok() for result in schema.get_all_operations()]
    if role == "auditor":  # whose answers leave fields out
        operations = [operation for operation in operations if operation.method == "get"]
    ids, user, failures, successes = known_ids(world.api(), schema), world.user(role), [], set()

    # Deletions and revocations come last, so that the others find their objects.
    for operation in sorted(operations, key=lambda each: (each.method != "get", each.method == "delete")):
        headers = {"Authorization": f"Bearer {world.token(user)}"}
        for case in cases_for(operation, ids, EXAMPLES if role == "administrator" else 1):
            response = case.call(headers=headers)
            successes |= {operation.label} if response.status_code < 300 else set()
            try:
                case.validate_response(response, checks=CHECKS)
            except schemathesis.core.failures.FailureGroup as group:
                failures += [f"{operation.label}: {each}"[:1500] for each in group.exceptions]

    assert not failures, "\n\n".join(dict.fromkeys(failures))
    assert len(successes) > len(operations) / 2


def known_ids(api, schema):
    """The oldest object of each list, by the list's name."""
    lists = [path for path in schema.raw_schema["paths"] if re.fullmatch(r"/api/v1/[\w-]+/", path)]
    pages = {path.split("/")[3]: api.get(path).json().get("results") for path in lists}
    return {name: rows[-1]["id"] for name, rows in pages.items() if rows and "id" in rows[-1]}


def cases_for(operation, ids, count):
    """Seeded requests, valid and not, most of them pointed at objects that exist."""
    cases = []

    for mode in list(schemathesis.GenerationMode)[:count]:

        @hypothesis.seed(1)
        @hypothesis.settings(
            max_examples=count if mode.is_positive else 2,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def collect(case):
            cases.append(case)

        with suppress(unittest.SkipTest, hypothesis.errors.Unsatisfiable):  # some have no invalid request
            collect()

    assert cases, operation.label
    for case in cases[:count] + cases[count + 1 :]:
        if "id" in (case.path_parameters or {}):
            case.path_parameters["id"] = ids.get(operation.path.split("/")[3], 1)
        if isinstance(case.body, dict):
            case.body |= {name: ids[RELATIONS[name]] for name in RELATIONS.keys() & case.body.keys()}
    return cases
