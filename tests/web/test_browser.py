"""The web page, in headless Chromium against a running stack."""

import re
import zipfile

import pytest
from playwright.sync_api import expect

import doxa
from doxa.framework.declarations import analyses
from tests import samples
from tests.report.reading import NAMES


@pytest.fixture
def signed_in(page, stack):
    page.goto(f"{stack.url}/#token={stack.token}")
    page.get_by_role("heading", name="What would you like").wait_for()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, table, text, name="data.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.set_input_files(f"input[name={table}]", file)
    page.get_by_role("region", name=f"First rows of {table}").wait_for()


def tab_to(page, control):
    for _ in range(60):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail("the keyboard does not reach it")


def finished_job(page):
    page.wait_for_url(re.compile("#/jobs/."))
    expect(page.locator(".badge")).to_have_text("Succeeded")
    return page.url.rpartition("/")[2]


def test_from_upload_to_report(signed_in, stack):
    page, table = signed_in, samples.estimates()["estimates"]
    assert "token" not in page.url
    table = table.replace({f"item {n}": name for n, name in enumerate(NAMES)})
    theirs = table.rename(columns={"participant": "ID", "estimate": "<img src=x>"})
    page.get_by_role("link", name=analyses()["loocv"].title).click()
    upload(page, "estimates", theirs.to_csv(index=False, sep=";", decimal=","))
    expect(page.get_by_role("cell", name=NAMES[0])).to_be_visible()

    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("which of your columns is the participant")
    press(page, "Show me")
    expect(page.get_by_label("Participant", exact=True)).to_be_focused()
    page.get_by_label("Participant", exact=True).select_option("ID")
    page.get_by_label("Estimate", exact=True).select_option("<img src=x>")
    press(page, "Add a filter")
    page.get_by_label("Column to filter on").select_option("ID")
    page.get_by_label("sim0").check()
    page.get_by_label("sim2").check()
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("power", exact=True).check()
    page.get_by_label("Seed").fill("three")
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("'seed'")
    page.get_by_label("Seed").fill("3")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    # A click that lasts, as a hand's does, misses a button that moves when the error goes.
    page.get_by_role("button", name="Run the analysis").click(delay=100)

    first = finished_job(page)
    kept = table[table["participant"] != "sim1"]
    expected = doxa.run("loocv", estimates=kept, models=["power"], seed=3)
    samples.assert_same_tables(stack.client.job(first).result(), expected)
    report = page.frame_locator("iframe")
    expect(report.locator(".finding")).to_have_text(expected.finding)
    expect(report.locator(".finding")).to_have_css("font-size", "22px")
    expect(report.get_by_role("cell", name=NAMES[0]).first).to_be_visible()
    assert report.locator("img").first.evaluate("img => img.decode().then(() => img.naturalWidth)")

    with page.expect_download() as download:
        press(page, "Download everything (zip)")
    assert "results/report.html" in zipfile.ZipFile(download.value.path()).namelist()
    page.get_by_text("Download tables and figures").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="as PDF").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")

    page.get_by_text("Fitted models", exact=True).click()
    [model] = stack.request("GET", f"/v1/jobs/{first}/result").json()["models"]
    expect(page.get_by_role("cell", name=model["id"])).to_be_visible()

    page.get_by_text("Change the settings and run again").click()
    page.get_by_label("Aggregate", exact=True).select_option("median")
    press(page, "Run again")
    expect(page.locator(".facts code")).not_to_have_text(first)
    params = stack.request("GET", f"/v1/jobs/{finished_job(page)}").json()["params"]
    assert (params["aggregate"], params["models"], params["seed"]) == ("median", ["power"], 3)


def test_a_qualtrics_export_is_dropped_and_read_wide(signed_in, stack):
    page, long = signed_in, samples.responses(people=12, questions=4)["responses"]
    wide = long.pivot(index="participant", columns="question", values="response")
    names = ["ResponseId", "Finished", *(f"Q1_{n}" for n in wide), "Q2"]
    rows = [names, ["Response ID", "Finished", *(f"Is it {n}?" for n in wide), "Comments"]]
    rows += [[f'"{{""ImportId"":""{name}""}}"' for name in names]]
    rows += [[who, str(int(who != "sim0")), *answers, "fun"] for who, answers in wide.iterrows()]
    page.goto(f"{stack.url}/#/new/clustering")
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'q.csv')); return d }",
        "\n".join(map(",".join, rows)),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    page.get_by_label("Layout").select_option("participant_rows")
    page.get_by_label("Participant", exact=True).select_option("ResponseId")
    page.get_by_label("Search the columns").fill("is it")
    press(page, "Tick these")
    press(page, "Add a filter")
    page.get_by_label("Column to filter on").select_option("Finished")
    page.get_by_label("1", exact=True).check()
    # The choices outlast another reading of the file, and a mended file.
    page.get_by_text("Missing values, decimal mark").click()
    page.get_by_label("Separator").select_option("comma")
    rows[3][-1] = "mended"
    upload(page, "responses", "\n".join(map(",".join, rows)))
    expect(page.get_by_role("cell", name="mended")).to_be_visible()
    page.route("**/report", lambda route: route.abort())  # The slow part, and tested above.
    press(page, "Run the analysis")
    summary = stack.client.job(finished_job(page)).result().summary
    assert (summary["participants"], summary["answers"]) == (11, 44)


def test_the_keyboard_alone_signs_in_and_runs_an_example(page, stack):
    page.goto(stack.url)
    for token in ("not-a-token", stack.token):
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(f"{token}\n")
        if token != stack.token:
            expect(page.get_by_role("alert")).to_contain_text("unknown")
    for role, name in (("link", "raking"), ("button", "Try the example")):
        tab_to(page, page.get_by_role(role, name=name))
        page.keyboard.press("Enter")
    page.get_by_text("These data are simulated").wait_for()
    tab_to(page, page.get_by_role("button", name="Run the analysis"))
    page.keyboard.press("Enter")
    expect(page.frame_locator("iframe").locator(".finding")).to_contain_text("design effect")
    press(page, "Sign out")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_examples_space_does_not_outlast_its_data(signed_in, stack):
    page = signed_in
    page.goto(f"{stack.url}/#/new/loocv")
    press(page, "Try the example")
    expect(page.get_by_label("Space", exact=True)).to_have_value("minilm")
    upload(page, "estimates", samples.estimates()["estimates"].to_csv(index=False))
    expect(page.get_by_label("Space", exact=True)).to_have_value("")


def test_a_request_to_wait_is_shown_and_obeyed(signed_in, stack):
    page, keys = signed_in, []

    def busy_once(route):
        keys.append(route.request.headers["idempotency-key"])
        problem = {"status": 503, "detail": "The space is being installed."}
        if len(keys) == 1:
            route.fulfill(status=503, headers={"Retry-After": "1"}, json=problem)
        else:
            told.append(page.locator(".busy").inner_text())
            route.continue_()

    told = []
    page.route("**/loocv/jobs", busy_once)
    page.goto(f"{stack.url}/#/new/loocv")
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("'estimates' is missing")
    assert told[0].startswith("The space is being installed.")
    assert keys == [keys[0]] * 2


def test_a_running_job_is_canceled_and_deleted(signed_in, stack):
    page, job = signed_in, stack.client.submit("clustering", **samples.endless())
    page.get_by_role("link", name="Jobs").click()
    page.locator(f"a[href$='{job.id}']").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("Canceled")
    page.get_by_role("link", name="Jobs").click()
    for answer, status in (("Keep it", 200), ("Delete", 404)):
        press(page, f"Delete job {job.id}")
        press(page, answer)
        expect(page.get_by_text(job.id)).to_have_count(int(status == 200))
        assert stack.request("GET", f"/v1/jobs/{job.id}").status == status


def test_the_list_lets_go_of_a_job_that_is_deleted_elsewhere(signed_in, stack):
    page, job = signed_in, stack.client.submit("clustering", **samples.endless())
    page.clock.install()
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_text(job.id)).to_be_visible()
    stack.request("DELETE", f"/v1/jobs/{job.id}")
    page.clock.fast_forward(3000)
    expect(page.get_by_text(job.id)).to_have_count(0)
    expect(page.locator(".error")).to_have_count(0)


def test_every_form_has_its_declared_tables_and_parameters(signed_in, stack):
    for analysis in stack.request("GET", "/v1/analyses").json()["analyses"]:
        signed_in.goto(f"{stack.url}/#/new/{analysis['kind']}")
        expect(signed_in.locator("h1")).to_have_text(analysis["title"])
        named = signed_in.evaluate(
            "[...document.querySelectorAll('[data-parameter], [type=file]')]"
            ".map((control) => control.dataset.parameter ?? control.name)"
        )
        declared = {part["name"] for part in analysis["tables"] + analysis["parameters"]}
        # These four appear with a file's first rows.
        assert declared - set(named) == {"columns", "where", "layout", "value_columns"}
