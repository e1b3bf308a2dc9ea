import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """Offline. `page.requested` lists what it tried to load, and `page.logged` its console."""
    page = browser.new_page(offline=True)
    page.requested, page.logged = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: page.logged.append(message.text))
    yield page
    page.close()
