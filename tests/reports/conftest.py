import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, and fails on any error, dialog or request that it makes."""
    page, incidents = browser.new_page(), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda incident: incidents.append(incident))
    page.on("request", lambda asked: asked.url.endswith(".html") or incidents.append(asked))

    def opened(html):
        (tmp_path / "report.html").write_text(html, "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield opened
    page.close()
    assert not incidents
