"""Chromium, driven against a server that runs in this process on the test database."""

import shutil
import threading
from pathlib import Path

import pytest
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer
from django.test import Client
from django.test.testcases import QuietWSGIRequestHandler

from tests.support.programs import need, wait_for

PATIENCE = 60_000  # milliseconds
_being_answered = set()


class _Site(WSGIHandler):
    def get_response(self, request):
        _being_answered.add(request)
        try:
            return super().get_response(request)
        finally:
            _being_answered.remove(request)


@pytest.fixture(scope="session")
def site_url(django_db_setup):
    server = ThreadedWSGIServer(("127.0.0.1", 0), QuietWSGIRequestHandler)
    server.set_app(_Site())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright  # here, because most runs need no browser

    # Not for the whole session: Playwright's event loop would be in the way of other tests.
    program = shutil.which("chromium-headless-shell") or need("chromium")  # the first takes half the time
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def browse(db, chromium, site_url):
    """`browse(user, path)` is a signed-in page, 1280 px wide. An error in its console fails the test."""
    pages = []

    def open_page(user, path="/admin/", *, dark=False):
        context = chromium.new_context(
            base_url=site_url,
            viewport={"width": 1280, "height": 800},
            color_scheme="dark" if dark else "light",
        )
        context.set_default_timeout(PATIENCE)
        if user is not None:
            cookie = signed_in(user).cookies[settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": site_url}])
        pages.append(page := _watched(context.new_page()))
        page.goto(path)
        return page

    yield open_page
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    wait_for(lambda: not _being_answered)  # a page's last request must not meet the emptying of the tables
    assert errors == [], errors


def _watched(page):
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(f"{page.url}: {error}"))
    page.on("console", lambda line: line.type == "error" and page.errors.append(f"{page.url}: {line.text}"))
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def signed_in(user):
    """Django's test client, for tests that need no browser."""
    client = Client()
    client.force_login(user)
    return client


def shown(page):
    """The page, once it can be seen: Unfold hides it until its scripts have run."""
    page.wait_for_selector("html:not([x-cloak])")
    page.wait_for_load_state()
    return page


def axe_script():
    from axe_playwright_python.sync_playwright import Axe

    return Axe().axe_script


def accessibility_faults(page, **options):
    """What axe-core finds serious or critical."""
    if not shown(page).evaluate("'axe' in window"):
        page.evaluate(axe_script())
    # Handing the whole report to Python takes longer than making it.
    violations = page.evaluate(
        "options => axe.run(options).then(report => report.violations)",
        # By default it also loads and parses every style sheet, for a rule that is switched off.
        {"resultTypes": ["violations"], "preload": {"assets": ["media"]}, **options},
    )
    return [
        f"{violation['id']}: {node['html'][:200]}"
        for violation in violations
        if violation["impact"] in {"serious", "critical"}
        for node in violation["nodes"]
    ]


def layout_faults(page):
    return page.evaluate(Path(__file__).with_name("layout_faults.js").read_text())


def assert_usable(page):
    """No serious accessibility fault, nothing to scroll sideways for, and every button within reach."""
    faults = layout_faults(shown(page))
    assert faults == [], f"{page.url}: {faults}"
    faults = accessibility_faults(page)
    assert faults == [], f"{page.url}: {faults}"


def assert_legible_in_the_dark(page):
    """Only colours differ there, so the other rules need not run again."""
    page.add_style_tag(content="* { transition: none !important }")
    page.evaluate("document.documentElement.classList.add('dark')")
    faults = accessibility_faults(page, runOnly=["color-contrast", "link-in-text-block"])
    assert faults == [], f"{page.url} in the dark: {faults}"


def admin_page(chromium, server):
    """For a real server, whose database the test cannot reach."""
    page = chromium.new_page(base_url=server.url)
    page.set_default_timeout(60_000)
    page.goto("/admin/")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", server.password)
    page.press("[name=password]", "Enter")
    page.wait_for_url("/admin/")
    return page
