"""What a user does on the page."""

import re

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


def finished_job(page):
    page.wait_for_url(re.compile("#/jobs/."))
    expect(page.locator(".facts .badge")).to_have_text("Succeeded")
    return page.url.rpartition("/")[2]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
