"""The form of an analysis, in headless Chromium."""

import os

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import doxa
from tests import samples
from tests.running import until
from tests.web.acting import (
    PHONE,
    finished_job,
    fits_the_screen,
    labelled,
    press,
    settled,
    show,
    upload,
)


def params_of(page, stack):
    press(page, "Run the analysis")
    return stack.client.job(finished_job(page)).record["params"]


def answer(page, about, label):
    question = page.get_by_role("group", name="Question").filter(has_text=about)
    assert not set(question.locator("p").inner_text()) & set("{=_")
    option = question.get_by_role("option", name=label).get_attribute("value")
    question.get_by_label("Answer").select_option(option)
    press(question, "Apply")
    settled(page)


def test_the_form_keeps_its_work(no_reports, stack):
    page, table = no_reports, samples.estimates(people=4)["estimates"]
    page.goto(f"{stack.url}/#/new/loocv")
    files = {
        f"{who}.csv": rows.drop(columns="participant").rename(columns={"estimate": "guess"})
        for who, rows in table.groupby("participant")
    }
    upload(page, "estimates", files.pop("sim0.csv").to_csv(index=False), "sim0.csv")
    labelled(page, "Estimate").select_option("guess")
    labelled(show(page, "models"), "belief").uncheck()
    press(page, "Add a filter")
    labelled(page, "Column to filter on").select_option("item")
    labelled(page, "Condition").select_option("not")
    labelled(page, "item 3").check()

    press(page, "Try the example")
    expect(labelled(page, "Vector space")).to_have_value("minilm")
    expect(labelled(page, "Vector space")).to_contain_text("minilm: must be downloaded, 90 MB")
    # The first of these leaves the example.
    for name, rows in files.items():
        upload(page, "estimates", rows.to_csv(index=False), name)
    expect(labelled(page, "Vector space")).to_have_value("")
    expect(labelled(page, "Participant")).to_have_value("file_name")
    press(page, "Remove sim1.csv")
    first = params_of(page, stack)
    assert first["where"] == {"estimates": {"item": {"not": ["item 3"]}}}

    page.go_back()
    again = params_of(page, stack)
    assert again | {"seed": 0} == first | {"seed": 0}
    job = stack.client.job(finished_job(page))
    assert job.record["files"] == {"estimates": ["sim0.csv", "sim2.csv", "sim3.csv"]}
    assert (job.name, job.record["simulated"]) == ("sim0 and 2 more", False)


def test_a_column_has_one_use_and_any_match_is_undone(no_reports, stack):
    page, given = no_reports, samples.estimates()
    page.goto(f"{stack.url}/#/new/loocv")
    for name in ("estimates", "vectors"):
        upload(page, name, given[name].to_csv(index=False))
    labelled(page, "Estimate").select_option("truth")
    expect(labelled(page, "Truth")).to_have_value("")
    labelled(page, "Estimate").select_option("estimate")
    settled(page)
    # Without true values there is less to compare.
    expect(page.locator("[data-parameter=models] label:has(:checked)")).to_have_text(["belief"])
    assert params_of(page, stack)["columns"]["estimates"]["truth"] == "none"


def test_the_readers_questions_are_answered_with_menus(no_reports, stack):
    page, labels = no_reports, np.array(["Surely false", "Doubtful", "Likely", "Surely true"])
    codes = np.random.default_rng(0).integers(4, size=(30, 6))
    statements = pd.DataFrame({"statement": list("abcdef"), "factual": [0, 1] * 3})
    ratings = pd.DataFrame(labels[codes], columns=statements["statement"])
    page.set_viewport_size(PHONE)
    page.goto(f"{stack.url}/#/new/prevalence")
    upload(page, "statements", statements.to_csv(index=False))
    upload(page, "ratings", ratings.to_csv(index=False))
    answer(page, "is the statement", "wide")
    expect(page.get_by_text("6 columns ticked")).to_be_visible()
    answer(page, "is not a number", "order")
    for position, label in enumerate(labels, 1):
        labelled(page, f"Position of {label}").select_option(str(position))
    settled(page)
    assert fits_the_screen(page)
    answer(page, "from 1 to 4", "The scale is 1 to 4")

    seed = params_of(page, stack)["seed"]
    numbers = pd.DataFrame(codes + 1, columns=ratings.columns)
    options = {"layout": "participant_rows", "rating_range": [1, 4], "seed": seed}
    expected = doxa.run("prevalence", ratings=numbers, statements=statements, **options)
    samples.assert_same_tables(stack.client.job(finished_job(page)).result(), expected)


def test_a_code_is_asked_about_and_a_refusal_leads_to_its_control(no_reports, stack):
    page, table = no_reports, samples.estimates(people=6)["estimates"]
    table.loc[[3, 20, 40], "estimate"] = -999
    page.goto(f"{stack.url}/#/new/loocv")
    upload(page, "estimates", table.to_csv(index=False))
    labelled(show(page, "models"), "belief").uncheck()
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("“Missing values”")
    press(page.locator(".error"), "Show me")
    expect(page.locator("[data-parameter=missing_values] :focus")).to_be_in_viewport()
    answer(page, "-999", "no answer")
    assert params_of(page, stack)["missing_values"] == {"estimates": {"estimate": ["-999"]}}


def test_categories_are_merged_and_a_setting_is_swept_with_menus(no_reports, stack):
    page = no_reports
    page.goto(f"{stack.url}/#/new/raking")
    upload(
        page,
        "respondents",
        "participant,age\n" + "".join(f"{n},{'abc'[n % 3]}\n" for n in range(30)),
    )
    upload(page, "targets", "variable,category,target\nage,a,.5\nage,b,.3\nage,c,.2")
    merge, sweep = show(page, "merge"), show(page, "sweep")
    press(merge, "Merge categories")
    labelled(merge, "Variable").select_option("age")
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("Tick the categories")
    for category in "bc":
        labelled(merge, category).check()
    press(sweep, "Vary a setting")
    labelled(sweep, "Setting to vary").select_option("missing")
    for value in ("keep", "drop"):
        labelled(sweep, value).check()
    chosen = {"merge": {"age": {"b or c": ["b", "c"]}}, "sweep": {"missing": ["keep", "drop"]}}
    assert params_of(page, stack).items() >= chosen.items()

    page.get_by_text("Change the settings and run again").click()
    expect(labelled(page, "b")).to_be_checked()
    expect(labelled(page, "a")).not_to_be_checked()


def test_a_file_that_has_changed_on_disk_is_named(no_reports, stack, tmp_path):
    page, file = no_reports, tmp_path / "wave2.csv"
    samples.estimates()["estimates"].to_csv(file, index=False)
    os.utime(file, (1e9, 1e9))
    page.goto(f"{stack.url}/#/new/loocv")
    page.set_input_files("input[name=estimates]", file)
    labelled(show(page, "models"), "belief").uncheck()
    settled(page)
    samples.estimates(seed=1)["estimates"].to_csv(file, index=False)
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("'wave2.csv' has been changed")
    press(page, "Show me")
    expect(labelled(page, "Replace wave2.csv")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        press(page, "Replace wave2.csv")
    chooser.value.set_files(file)
    assert params_of(page, stack)["models"] == ["linear", "cubic", "power"]


def test_stop_leaves_no_job_though_the_server_has_made_one(signed_in, stack):
    page = signed_in
    page.goto(f"{stack.url}/#/new/raking")
    press(page, "Try the example")
    page.get_by_text("These data are simulated").wait_for()
    page.get_by_label("Name of the job").fill("Stopped")
    # The request reaches the server, and the page is kept waiting for the answer.
    page.evaluate("""() => {
        const send = fetch;
        window.fetch = (path, options) => path.endsWith("/jobs")
            ? send(path, options).then(() => new Promise((_, reject) =>
                options.signal.aborted ? reject(options.signal.reason)
                    : options.signal.onabort = () => reject(options.signal.reason)))
            : send(path, options);
    }""")
    press(page, "Run the analysis")
    (job,) = until(lambda: list(stack.client.jobs(search="stopped")))
    assert job.record["simulated"]
    press(page, "Stop")
    page.get_by_text("No job was made").wait_for()
    assert not list(stack.client.jobs(search="stopped"))
