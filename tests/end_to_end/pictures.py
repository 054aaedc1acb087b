"""`python -m tests.end_to_end.pictures` takes the pictures in docs/pictures/ again, from a new demo."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.end_to_end import tutorials
from tests.support.browser import admin_page, shown
from tests.support.programs import ROOT, need, wait_for
from tests.support.server import Server

WIDTH = 1280
HEIGHTS = {"schedule": 638, "today": 358, "triggers": 540, "close": 620}
CHAINS = ("failed", "mended")


def take_all(server, chromium):
    page = admin_page(chromium, server)
    page.set_viewport_size({"width": WIDTH, "height": 800})

    def photograph(name):
        path = ROOT / "docs" / "pictures" / f"{name}.png"
        if name in CHAINS:
            page.reload()
            shown(page).wait_for_selector(".drawn svg")
            page.locator("#chain").screenshot(path=path)
        else:
            page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
            shown(page).screenshot(path=path, clip={"x": 0, "y": 0, "width": WIDTH, "height": HEIGHTS[name]})

    wait_for(lambda: "The books are closed" in tutorials.last_log(server, "month-end-close"), 300)
    page.goto("/admin/triggers/trigger/")
    photograph("triggers")
    [report] = server.api.list("after-triggers/", name="Closing report")
    page.goto(f"/admin/triggers/trigger/{report['id']}/chain/")
    page.wait_for_selector(".drawn svg")
    photograph("close")
    tutorials.first_chain(server, page, ROOT, photograph)


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        program = shutil.which("chromium-headless-shell") or need("chromium")
        server = Server(Path(folder), "--demo")
        try:
            take_all(server.start(), playwright.chromium.launch(executable_path=program))
        finally:
            server.close()


if __name__ == "__main__":
    main()
