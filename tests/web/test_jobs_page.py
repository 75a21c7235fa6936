"""The list of jobs, a job's page and a comparison, in headless Chromium."""

import json
import zipfile

import pytest
from playwright.sync_api import expect
from redis import Redis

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


def test_an_older_job_lists_and_opens_with_its_notes_apart_from_its_warnings(no_reports, stack):
    page, given = no_reports, samples.estimates(people=4)
    given["estimates"].loc[0, "estimate"] = None
    given["estimates"].loc[1, "estimate"] = 1e6
    job = stack.client.submit("loocv", **given, aggregate="mean", scale="raw").wait()
    # As 0.2.0 left it, with no labels and none of the later parameters.
    params = {name: job.record["params"][name] for name in ("seed", "aggregate", "models")}
    with Redis.from_url(stack.setting("DOXA_REDIS_URL")) as redis:
        labels = ("name", "files", "simulated", "rerun_of", "finding")
        redis.hdel(f"doxa:job:{job.id}", *labels, "search:labels", "search:finding")
        redis.hset(f"doxa:job:{job.id}", "params", json.dumps(params))
    page.get_by_role("link", name="Jobs").click()
    page.locator(f"a[href$='{job.id}']").click()
    expect(page.locator("h1")).to_have_text("loocv")

    result = job.result()
    warnings = [text for text in result.warnings if text not in result.notes]
    assert warnings and result.notes
    for title, texts in (("Warnings", warnings), ("Notes", result.notes)):
        shown = page.get_by_role("list", name=title).get_by_role("listitem")
        expect(shown).to_have_text([text.replace("`", "") for text in texts])
    page.get_by_text("Fitted models", exact=True).click()
    with page.expect_download() as download:
        press(page, "Download their files (zip)")
    assert any(n.endswith(".model") for n in zipfile.ZipFile(download.value.path()).namelist())
    page.get_by_text("Change the settings and run again").click()
    expect(show(page, "aggregate")).to_have_value("mean")
