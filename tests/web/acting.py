"""What a user does on the page."""

from playwright.sync_api import expect

PHONE = {"width": 360, "height": 700}


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def labelled(within, label):
    return within.get_by_label(label, exact=True).filter(visible=True)


def upload(page, table, text, name="data.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.set_input_files(f"input[name={table}]", file)
    expect(page.locator(f".drop[data-table={table}]")).to_contain_text(name)
    settled(page)


def settled(page):
    expect(page.locator(".busy")).to_have_count(0)


def show(page, parameter):
    """A parameter's control, with its section opened."""
    control = page.locator(f"[data-parameter={parameter}]").first
    control.evaluate("control => control.closest('details')?.toggleAttribute('open', true)")
    return control


def drop(page, target, path):
    """Drags a file or a folder in from the desktop."""
    box, session = target.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)


def opened_job(page):
    """Its id. A refusal fails the test at once, with what it says."""
    refusal = page.locator("form > .status .error:not(.retracted)")
    page.locator(".facts").or_(refusal).wait_for()
    assert not refusal.all_inner_texts()
    return page.url.rpartition("/")[2]


def finished_job(page):
    job_id = opened_job(page)
    expect(page.locator(".facts .badge")).to_have_text("Succeeded")
    return job_id


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
