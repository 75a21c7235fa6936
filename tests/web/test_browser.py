"""The web page, in headless Chromium against a running stack."""

import zipfile

import pytest
from playwright.sync_api import expect

import doxa
from doxa.framework.declarations import analyses
from tests import samples
from tests.report.reading import NAMES
from tests.web.acting import finished_job, labelled, press, settled, show, upload


def tab_to(page, control):
    for _ in range(150):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail("the keyboard does not reach it")


def test_from_upload_to_report(signed_in, stack):
    page, table = signed_in, samples.estimates()["estimates"]
    assert "token" not in page.url
    table = table.replace({f"item {n}": name for n, name in enumerate(NAMES)})
    theirs = table.rename(columns={"participant": "Who", "estimate": "<img src=x>"})
    page.get_by_role("link", name=analyses()["loocv"].title).click()
    upload(page, "estimates", theirs.to_csv(index=False, sep=";", decimal=","))
    expect(page.get_by_role("cell", name=NAMES[0])).to_be_visible()

    press(page, "Run the analysis")
    unmatched = page.locator(".error p", has_text="which of your columns is the participant")
    press(unmatched, "Show me")
    expect(page.get_by_label("Participant", exact=True)).to_be_focused()
    page.get_by_label("Participant", exact=True).select_option("Who")
    page.get_by_label("Estimate", exact=True).select_option("<img src=x>")
    press(page, "Add a filter")
    page.get_by_label("Column to filter on").select_option("Who")
    page.get_by_label("sim0").check()
    page.get_by_label("sim2").check()
    for model in ("linear", "cubic", "belief"):
        labelled(show(page, "models"), model).uncheck()
    show(page, "seed").fill("three")
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("“Seed” cannot be 'three'")
    show(page, "seed").fill("3")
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
    assert download.value.suggested_filename == "data-bundle.zip"
    with page.expect_download() as download:
        press(page, "Download for Word")
    assert download.value.suggested_filename == "data-report.docx"
    page.get_by_text("Figures, one by one").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="as PDF").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")

    page.get_by_text("Fitted models", exact=True).click()
    [model] = stack.request("GET", f"/v1/jobs/{first}/result").json()["models"]
    expect(page.get_by_role("cell", name=model["id"])).to_be_visible()

    page.get_by_text("Change the settings and run again").click()
    page.route("**/report", lambda route: route.abort())  # The slow part, and tested above.
    show(page, "aggregate").select_option("median")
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
    expect(labelled(page, "Participant")).to_have_value("ResponseId")
    page.get_by_label("Search the columns").fill("is it")
    settled(page)
    # The reading that this starts arrives only after a filter has been begun, and must keep it.
    held = []
    page.route("**/preview", lambda route: held.append(route), times=1)
    with page.expect_request("**/preview"):
        press(page, "Only these")
    press(page, "Add a filter")
    held[0].continue_()
    settled(page)
    page.get_by_label("Column to filter on").select_option("Finished")
    page.get_by_label("1", exact=True).check()
    # The choices outlast another reading of the file, and a mended file.
    show(page, "separator").select_option("comma")
    rows[3][-1] = "mended"
    upload(page, "responses", "\n".join(map(",".join, rows)), "q.csv")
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


def test_a_sign_in_link_can_be_pasted_and_serves_the_other_tabs(page, stack):
    page.goto(f"{stack.url}/#token=abc%")
    expect(page.get_by_role("alert")).to_contain_text("not a whole token")
    page.get_by_label("Token").fill(f" {stack.url}/#token={stack.token} ")
    press(page, "Sign in")
    expect(page.locator("h1")).to_contain_text("What would you like")
    other = page.context.new_page()
    other.goto(f"{stack.url}/#/jobs")
    expect(other.locator("h1")).to_have_text("Jobs")
    assert other.evaluate("localStorage.length") == 0
    press(other, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
    other.close()

    page.get_by_label("Token").fill(stack.token)
    page.get_by_label("Stay signed in").check()
    press(page, "Sign in")
    page.evaluate("sessionStorage.clear()")
    page.reload()
    press(page, "Sign out")
    assert page.evaluate("localStorage.length") == 0


def test_every_form_has_its_declared_tables_and_parameters(signed_in, stack):
    for analysis in stack.request("GET", "/v1/analyses").json()["analyses"]:
        signed_in.goto(f"{stack.url}/#/new/{analysis['kind']}")
        expect(signed_in.locator("h1")).to_have_text(analysis["title"])
        named = signed_in.evaluate(
            "[...document.querySelectorAll('[data-parameter], [type=file]')]"
            ".map((control) => control.dataset.parameter ?? control.name)"
        )
        declared = {part["name"] for part in analysis["tables"] + analysis["parameters"]}
        assert declared - set(named) <= {"as_read", "layout", "value_columns"}
        # No description tells the user to type JSON.
        assert "{" not in signed_in.locator("main").text_content()
