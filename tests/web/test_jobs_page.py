"""The list of jobs, a job's page and a comparison, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import doxa
from doxa.tables.sources import Upload
from tests import samples
from tests.web.acting import PHONE, finished_job, fits_the_screen, labelled, press, show


def test_many_jobs_are_searched_and_deleted_on_a_phone(page, stack):
    token = stack.command("tokens", "add", "many").stdout.strip()
    lab, given = doxa.Client(stack.url, token), samples.estimates(people=1)
    data = given["estimates"].to_csv().encode()
    for number in range(53):
        file = Upload(f"wave{number}.csv", data)
        lab.submit("loocv", estimates=file, models="linear").cancel()
    page.set_viewport_size(PHONE)
    page.goto(f"{stack.url}/#token={token}")
    page.route("**/v1/jobs?*", lambda route: route.abort(), times=1)
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    press(page, "Try again")

    rows = page.locator(".jobs li")
    page.get_by_label("Search jobs").fill("wave2.csv")
    expect(rows.get_by_role("link")).to_have_text(["wave2"])
    expect(labelled(page, "Delete wave2")).to_be_in_viewport(ratio=1)
    assert fits_the_screen(page)

    page.get_by_label("Search jobs").fill("wave")
    press(page, "Show older jobs")
    oldest = page.get_by_role("link", name="wave0")
    oldest.click()
    expect(page.locator("h1")).to_have_text("wave0")
    page.go_back()
    expect(oldest).to_be_in_viewport()
    expect(page.get_by_label("Search jobs")).to_have_value("wave")

    page.reload()
    expect(rows).to_have_count(50)
    page.get_by_label("Select all").check()
    press(page, "Delete selected")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(50)
    expect(page.get_by_role("dialog")).to_contain_text("wave52")
    press(page, "Keep them")
    assert len(list(lab.jobs())) == 53
    press(page, "Delete selected")
    press(page.get_by_role("dialog"), "Delete")
    expect(rows.get_by_role("link")).to_have_text(["wave2", "wave1", "wave0"])
    assert len(list(lab.jobs())) == 3


def test_a_job_is_renamed_rerun_and_compared(no_reports, stack):
    page, name = no_reports, "<img src=x> Étude"
    job = stack.client.submit("loocv", **samples.estimates()).wait()
    page.goto(f"{stack.url}/#/jobs/{job.id}")
    expect(page.locator(".paper").get_by_role("button", name="Try again")).to_be_visible()
    press(page, "Rename")
    labelled(page, "Name").fill(name)
    press(page, "Save")
    expect(page.get_by_role("heading", name=name)).to_be_visible()

    page.get_by_text("Change the settings and run again").click()
    labelled(show(page, "models"), "joint").check()
    show(page, "aggregate").select_option("median")
    press(page, "Run again")
    expect(page.locator("h1")).to_have_text(f"{name} (rerun)")
    again = stack.client.job(finished_job(page))
    ran = set(job.result().tables["accuracy"]["model"])
    assert set(again.result().tables["accuracy"]["model"]) == ran | {"joint"}

    page.get_by_role("link", name="Compare the two").click()
    differs = page.get_by_role("region", name="What differs")
    expect(differs.locator("td:first-child")).to_have_text(["Aggregate", "Models"])
    expect(page.locator(".found")).to_have_text([job.finding, again.finding])
    labelled(page, "Table").select_option("predictions")
    expect(page.get_by_role("heading", name=": Predictions")).to_have_count(2)

    page.get_by_role("link", name="Jobs").click()
    page.get_by_label("Search jobs").fill("etude img")
    expect(page.locator(".jobs li")).to_have_count(2)
    page.get_by_label("Select all").check()
    press(page, "Compare")
    assert page.url.endswith(f"{job.id}/compare/{again.id}")


def test_a_running_job_is_canceled_and_deleted(signed_in, stack):
    page, job = signed_in, stack.client.submit("clustering", **samples.endless())
    page.goto(f"{stack.url}/#/jobs/{job.id}")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("Canceled")
    press(page, "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator("h1")).to_have_text("Jobs")
    assert stack.request("GET", f"/v1/jobs/{job.id}").status == 404


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_running_job_that_is_deleted_elsewhere_goes(signed_in, stack, is_listed):
    page, job = signed_in, stack.client.submit("clustering", **samples.endless())
    page.goto(f"{stack.url}/#/jobs" + ("" if is_listed else f"/{job.id}"))
    sign = page.locator(f"a[href$='{job.id}']") if is_listed else page.get_by_text("carries on")
    expect(sign).to_be_visible()
    job.delete()
    expect(sign).to_have_count(0)
    expect(page.get_by_text("has been deleted")).to_have_count(int(not is_listed))
    expect(page.locator(".error")).to_have_count(0)
