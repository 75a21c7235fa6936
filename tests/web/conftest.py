import pytest
from playwright.sync_api import expect, sync_playwright

from tests.running import program
from tests.web.acting import press

# Only to keep a broken test from hanging, on a machine that may be very busy.
_PATIENCE_MS = 60_000


# For a module and no longer, since Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A new tab, which must throw nothing, break no policy and stay on this machine."""
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(_PATIENCE_MS)
        tab, faults, urls = context.new_page(), [], []
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        tab.on("request", lambda request: urls.append(request.url))
        yield tab
        assert not faults
        assert not context.cookies()
        assert all(url.startswith(("http://127.0.0.1:", "blob:", "data:")) for url in urls)


@pytest.fixture
def signed_in(page, stack):
    page.goto(f"{stack.url}/#token={stack.token}")
    page.get_by_role("heading", name="What would you like").wait_for()
    return page


@pytest.fixture
def no_reports(signed_in):
    """A signed-in tab that is spared the drawing of reports, which is the slow part."""
    signed_in.route("**/report", lambda route: route.abort())
    return signed_in


@pytest.fixture
def staying(no_reports, stack):
    """The same for a user who stays signed in, whose files outlast a reload."""
    press(no_reports, "Sign out")
    no_reports.get_by_label("Token").fill(stack.token)
    no_reports.get_by_label("Stay signed in").check()
    press(no_reports, "Sign in")
    no_reports.get_by_role("heading", name="What would you like").wait_for()
    return no_reports
