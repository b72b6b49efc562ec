import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.services import program

expect.set_options(timeout=30_000)
# Playwright is quicker than any person, and would else act on a page whose scripts have not started.
_HIDDEN_UNTIL_READY = """if (window === top) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("html { visibility: hidden }");
  document.adoptedStyleSheets = [sheet];
  addEventListener("DOMContentLoaded", () => { document.adoptedStyleSheets = []; });
}"""
_ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@pytest.fixture
def server(installation):
    return installation.serve()


@pytest.fixture
def page(server):
    """Chromium, logged in as the first admin. A script error or a breach of the policy fails the test."""
    with sync_playwright() as playwright:
        # The headless shell is Chromium without its own windows and menus, which take a second to start.
        chromium = program("chromium-headless-shell", *filter(None, [shutil.which("chromium")]))
        browser = playwright.chromium.launch(executable_path=chromium, args=[_ONLY_LOOPBACK])
        page, complaints = browser.new_page(base_url=server.url), []
        page.set_default_timeout(30_000)
        page.add_init_script(_HIDDEN_UNTIL_READY)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.link)
        page.get_by_label("Email").fill("owner@example.com")
        page.get_by_label("Password").fill("a long pass phrase")
        page.get_by_role("button", name="Create account").click()
        yield page
        browser.close()
    assert complaints == []
    assert "Traceback" not in server.errors()
