"""A public URL may have a path, so no link may start at the host's root. These tests find any that does."""

import ast
import re

import pytest
from django.conf import settings
from django.urls import clear_script_prefix, set_script_prefix

from orchestrator_site.server.proxy import without_public_path
from tests.support.browser import signed_in
from tests.support.furnish import furnish
from tests.support.programs import ROOT
from tests.support.routes import all_routes

PACKAGES = ("orchestrator_site", "triggers", "queues", "jobs", "calendars", "tenants", "core", "templates")
SITE_PATH = r"/(?:admin|api|static|odata)\b"
IN_MARKUP = re.compile(
    rf"""["'`(]{SITE_PATH}|(?:\b(?:href|src|action|hx-\w+|location)\s*=\s*|\b(?:fetch|url)\()["'`]?/(?!/)"""
)
TAKES_A_LINK = re.compile(r"redirect|build_absolute_uri|link|button", re.IGNORECASE)
# These compare with `path_info`, or with a route, and neither holds the public path.
TAKES_A_ROUTE = re.compile(r"path_info|SCHEMA_PATH_PREFIX|_public\.path")


def sources(*suffixes):
    return [file for name in PACKAGES for file in (ROOT / name).rglob("*") if file.suffix in suffixes]


def links_in_markup(text):
    return [line.strip() for line in text.splitlines() if IN_MARKUP.search(line)]


def links_in_python(text):
    suspects = {
        number: line.strip()
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"""["']/""", line) and not TAKES_A_ROUTE.search(line)
    }
    found = set()
    for node in ast.walk(ast.parse(text)) if suspects else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if re.match(SITE_PATH, node.value) or IN_MARKUP.search(node.value):
                found.add(node.lineno)
        elif isinstance(node, ast.Call) and is_given_a_root_link(node):
            found.add(node.args[0].lineno)
    return [line for number, line in suspects.items() if number in found]


def is_given_a_root_link(call):
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    return call.args and TAKES_A_LINK.search(name) and re.match(r"""f?["']/""", ast.unparse(call.args[0]))


def test_no_source_file_spells_out_a_link_from_the_root():
    found = {file: links_in_markup(file.read_text()) for file in sources(".html", ".js", ".css", ".txt")}
    found |= {file: links_in_python(file.read_text()) for file in sources(".py")}

    assert {file: lines for file, lines in found.items() if lines} == {}, "Use reverse(), url or static."


@pytest.mark.parametrize(
    ("search", "text"),
    [
        (links_in_markup, '<a href="/">'),
        (links_in_markup, "fetch(`/hooks/${id}`)"),
        (links_in_markup, '<div data-url="/api/v1/jobs/">'),
        (links_in_python, 'url = f"/admin/jobs/job/{pk}/"'),
        (links_in_python, 'request.build_absolute_uri("/")'),
        (links_in_python, 'request.path.startswith("/api/")'),
    ],
)
def test_the_search_finds_such_a_link(search, text):
    assert search(text) == [text]


@pytest.mark.parametrize(
    ("asked", "within"),
    [("/orch/admin/", "/admin/"), ("/admin/", "/admin/"), ("/orch", ""), ("/orchard/x", "/orchard/x")],
)
def test_a_request_may_come_with_or_without_the_public_path(settings, asked, within):
    settings.FORCE_SCRIPT_NAME = "/orch"

    assert without_public_path(asked) == within


@pytest.fixture
def under_a_path(settings):
    settings.FORCE_SCRIPT_NAME = "/orch"
    yield lambda: set_script_prefix("/orch")  # a server does this for each request; the test client does not
    clear_script_prefix()


@pytest.mark.slow
@pytest.mark.only_on("sqlite")  # links do not depend on the database
def test_every_page_links_and_redirects_under_the_public_path(world, under_a_path):
    rows, client = furnish(world, world.folder, "Here"), signed_in(world.user("administrator"))
    pages = [route for route in all_routes() if route.in_admin]
    urls = [route.url(rows[route.model][0] if route.takes_id else None) for route in pages]
    under_a_path()

    links = {}
    for url in ["/", "/api/docs/", *urls]:
        response = client.get(url)
        text = f'{response.getvalue().decode(errors="replace")} to="{response.get("Location")}"'
        links |= dict.fromkeys(re.findall(r'(?<!placeholder)(?<!value)="(/[^"]*)"', text), url)

    assert "/orch/admin/jobs/job/" in links
    allowed = ("/orch/", settings.STATIC_URL)
    assert {link: page for link, page in links.items() if not link.startswith(allowed)} == {}
