"""The form of an analysis, in headless Chromium."""

import os
import time

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import doxa
from tests import samples
from tests.running import until
from tests.web.acting import (
    PHONE,
    drop,
    finished_job,
    fits_the_screen,
    labelled,
    opened_job,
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


def kept_files(page):
    """How many forms have files in the browser's storage."""
    return page.evaluate("""() => new Promise((resolve) => {
        indexedDB.open("doxa").onsuccess = ({ target }) => {
            const counting = target.result.transaction("files").objectStore("files").count();
            counting.onsuccess = () => resolve(counting.result);
        };
    })""")


def test_no_file_is_left_in_the_browser_by_default(signed_in, stack):
    page, text = signed_in, samples.estimates()["estimates"].to_csv(index=False)
    page.goto(f"{stack.url}/#/new/loocv")
    upload(page, "estimates", text)
    labelled(page, "Truth").select_option(index=0)
    settled(page)
    page.reload()
    expect(page.locator(".drop[data-table=estimates]")).to_contain_text("Drop a file here")
    assert kept_files(page) == 0
    upload(page, "estimates", text)
    expect(labelled(page, "Truth")).to_have_value("")


def test_an_answer_adds_to_the_users_exclusions(no_reports, stack):
    page, table = no_reports, samples.estimates(people=5)["estimates"]
    page.goto(f"{stack.url}/#/new/loocv")
    upload(page, "estimates", table.replace("sim4", "{{%PROLIFIC_PID%}}").to_csv(index=False))
    labelled(show(page, "models"), "belief").uncheck()
    press(page, "Add a filter")
    labelled(page, "Column to filter on").select_option("participant")
    labelled(page, "Condition").select_option("not")
    labelled(page, "sim1").check()
    settled(page)
    labelled(page, "Answer").select_option(label="Those rows are to be left out")
    press(page, "Apply")
    settled(page)
    excluded = {"participant": {"not": ["sim1", "{{%PROLIFIC_PID%}}"]}}
    assert params_of(page, stack)["where"] == {"estimates": excluded}


def test_the_form_keeps_its_work(staying, stack):
    page, table = staying, samples.estimates(people=4)["estimates"]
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
    expect(labelled(page, "Vector space")).to_contain_text("word2vec: must be downloaded, 1.7 GB")
    # The first of these leaves the example.
    for name, rows in files.items():
        upload(page, "estimates", rows.to_csv(index=False), name)
    expect(labelled(page, "Vector space")).to_have_value("")
    expect(labelled(page, "Participant")).to_have_value("file_name")
    press(page, "Remove sim1.csv")
    first = params_of(page, stack)
    assert first["where"] == {"estimates": {"item": {"not": ["item 3"]}}}

    page.go_back()
    page.get_by_label("Name of the job").fill("Unsaved")
    page.reload()
    expect(page.get_by_label("Name of the job")).to_have_value("Unsaved")
    expect(labelled(page, "item 3")).to_be_checked()
    page.get_by_label("Name of the job").fill("")
    again = params_of(page, stack)
    assert again | {"seed": 0} == first | {"seed": 0}
    job = stack.client.job(finished_job(page))
    assert job.record["files"] == {"estimates": ["sim0.csv", "sim2.csv", "sim3.csv"]}
    assert (job.name, job.record["simulated"]) == ("sim0 and 2 more", False)

    page.go_back()
    assert kept_files(page) == 1
    press(page, "Clear the form")
    press(page, "Clear")
    until(lambda: kept_files(page) == 0)
    page.reload()
    expect(page.locator(".drop[data-table=estimates]")).to_contain_text("Drop a file here")
    upload(page, "estimates", table.to_csv(index=False))
    assert kept_files(page) == 1
    page.clock.set_fixed_time(time.time() + 25 * 3600)
    page.reload()
    until(lambda: kept_files(page) == 0)
    upload(page, "estimates", table.to_csv(index=False))
    press(page, "Sign out")
    until(lambda: kept_files(page) == 0)
    assert page.evaluate("sessionStorage.length") == 0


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


def test_spare_columns_are_pointed_out_while_optional_ones_have_no_match(signed_in, stack):
    page, table = signed_in, samples.estimates()["estimates"]
    page.goto(f"{stack.url}/#/new/loocv")
    upload(page, "estimates", table.rename(columns={"truth": "kcal"}).to_csv(index=False))
    reminder = page.locator("p", has_text="Your unmatched columns are kcal.")
    press(reminder, "Match them")
    expect(labelled(page, "Truth")).to_be_focused()
    labelled(page, "Truth").select_option("kcal")
    expect(reminder).to_have_count(0)


def test_the_readers_questions_are_answered_with_menus(staying, stack):
    page, labels = staying, np.array(["Surely false", "Doubtful", "Likely", "Surely true"])
    codes = np.random.default_rng(0).integers(4, size=(30, 6))
    statements = pd.DataFrame({"statement": list("abcdef"), "factual": [0, 1] * 3})
    ratings = pd.DataFrame(labels[codes], columns=statements["statement"])
    ratings.loc[0, "a"] = "Whatever"
    page.set_viewport_size(PHONE)
    page.goto(f"{stack.url}/#/new/prevalence")
    upload(page, "statements", statements.to_csv(index=False))
    upload(page, "ratings", ratings.to_csv(index=False))
    expect(page.get_by_text("6 columns ticked")).to_be_visible()
    answer(page, "is not a number", "Let me put them in order")
    labelled(page, "Position of Whatever").select_option("No answer")
    for position, label in enumerate(labels, 1):
        labelled(page, f"Position of {label}").select_option(str(position))
    answer(page, "from 1 to 4", "The scale is 1 to 4")
    assert fits_the_screen(page)
    page.reload()
    expect(page.get_by_text("6 columns ticked")).to_be_visible()

    seed = params_of(page, stack)["seed"]
    numbers = pd.DataFrame(codes + 1, columns=ratings.columns).mask(ratings == "Whatever")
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
    expect(page.locator(".error")).to_contain_text("looks like a code")
    press(page.locator(".error"), "Show me")
    expect(page.locator(".question select:focus")).to_be_in_viewport()
    answer(page, "-999", "no answer")
    assert params_of(page, stack)["missing_values"] == {"estimates": {"estimate": ["-999"]}}


def test_categories_are_merged_and_a_setting_is_swept_with_menus(staying, stack):
    page = staying
    page.goto(f"{stack.url}/#/new/raking")
    upload(
        page,
        "respondents",
        "participant,age\n" + "".join(f"{n},{'abc'[n % 3]}\n" for n in range(30)),
    )
    upload(page, "targets", "variable,category,target\nage,a,.5\nage,b,.3\nage,c,.2")
    answer(page, "is the proportion", "It is target")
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
    page.reload()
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


def test_the_default_columns_are_ticked_and_ranges_and_bands_have_boxes(no_reports, stack):
    page, rng = no_reports, np.random.default_rng(0)
    people = pd.DataFrame({name: rng.choice(["a", "b"], 60) for name in ("Sex", "region", "site")})
    people = people.assign(age=rng.integers(18, 80, 60), score=rng.normal(size=60).round(2))
    people.loc[0, "Sex"] = "REVOKED"
    targets = "variable,category,proportion\ngender,a,.5\ngender,b,.5\nregion,a,.4\nregion,b,.6"
    page.goto(f"{stack.url}/#/new/raking")
    upload(page, "respondents", people.to_csv(index=False))
    upload(page, "targets", targets)
    answer(page, "is the 'gender'", "It is Sex")
    variables = show(page, "variables")
    expect(variables.locator("label:has(:checked)")).to_have_text(["Sex", "region"])
    labelled(variables, "region").uncheck()
    labelled(show(page, "outcomes"), "score").check()
    labelled(show(page, "by"), "age").check()
    bands = show(page, "bands")
    press(bands, "Cut a column into bands")
    labelled(bands, "Column to cut").select_option("age")
    labelled(bands, "Cut points").fill("50")
    labelled(show(page, "bounds"), "Lowest of Bounds").fill("2")
    press(page, "Run the analysis")
    press(page.locator(".error", has_text="“Bounds” cannot be"), "Show me")
    expect(labelled(page, "Lowest of Bounds")).to_be_focused()
    labelled(page, "Lowest of Bounds").fill("")
    labelled(page, "Highest of Bounds").fill("2,5")
    press(page, "Run the analysis")
    refusal = page.locator(".error", has_text="'REVOKED' has no target")
    refusal.get_by_label("Answer").select_option("No answer: REVOKED")
    press(refusal, "Apply")
    assert params_of(page, stack)["bounds"] == [None, 2.5]
    estimates = stack.client.job(finished_job(page)).result().tables["estimates"]
    assert {"under 50", "50+"} < set(estimates["category"])
    expect(page.locator(".finding")).not_to_contain_text("region")


def test_a_folder_of_studies_is_dropped_and_each_has_its_figures(no_reports, stack, tmp_path):
    page, rng = no_reports, np.random.default_rng(0)
    for name in ("first", "second"):
        correct = rng.random(240) < 0.7
        trials = {"participant": np.arange(240) % 6, "correct": correct.astype(int)}
        trials |= {"stimulus": np.arange(240) // 6 % 2}
        trials["response"] = np.where(correct, trials["stimulus"], 1 - trials["stimulus"])
        trials["confidence"] = 10 * (rng.integers(2, 8, 240) + 3 * correct)
        if name == "second":
            trials["site"] = np.arange(240) % 2
        pd.DataFrame(trials).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "first.log").write_text("Not data")
    page.goto(f"{stack.url}/#/new/metacognition")
    drop(page, page.locator(".drop"), tmp_path)
    expect(page.get_by_text("2 studies and 12 people")).to_be_visible()
    expect(page.locator(".drop")).to_contain_text("not data files: first.log")
    expect(labelled(page, "Study").locator(":checked")).to_have_text("Each file is a study")
    expect(show(page, "by").locator("label")).to_have_text(["site"])
    scales = show(page, "study_scales")
    press(scales, "Add an entry")
    labelled(scales, "Name").select_option("second")
    labelled(scales, "Value").select_option("percent")
    assert params_of(page, stack)["study_scales"] == {"second": "percent"}

    page.get_by_text("Figures, one by one").click()
    with page.expect_response("**/*.svg?only=second"):
        labelled(page, "Figures of").select_option("second")
    figure = page.get_by_role("figure").first
    assert figure.locator("img").evaluate("img => img.decode().then(() => img.naturalWidth)")
    with page.expect_download() as download:
        figure.get_by_role("button", name="as SVG").click()
    assert download.value.suggested_filename.endswith("-second.svg")


def test_a_wide_tables_scale_is_put_in_order(no_reports, stack):
    page, labels = no_reports, ["never", "rarely", "often", "always"]
    answers = np.random.default_rng(0).choice([*labels, "unsure"], (12, 5))
    page.goto(f"{stack.url}/#/new/clustering")
    upload(page, "responses", pd.DataFrame(answers, columns=list("abcde")).to_csv(index=False))
    labelled(page, "Layout").select_option("participant_rows")
    labelled(page, "The scale").select_option("order")
    labelled(page, "Position of unsure").select_option("Not on it")
    for position, label in enumerate(labels, 1):
        labelled(page, f"Position of {label}").select_option(str(position))
    labelled(show(page, "rating_range"), "Highest of Rating range").fill("10")
    press(page, "Run the analysis")
    expect(page.locator(".error")).to_contain_text("Give both ends of “Rating range”")
    labelled(page, "Highest of Rating range").fill("")
    press(page, "Run the analysis")
    job = stack.client.job(opened_job(page))
    assert job.record["params"]["order"] == labels
    job.delete()


def test_models_and_domains_are_menus_and_lists_are_swept_with_ticks(no_reports, stack):
    page, given = no_reports, samples.estimates()
    table = pd.concat(given["estimates"].assign(domain=name) for name in ("mass", "price"))
    page.goto(f"{stack.url}/#/new/loocv")
    upload(page, "estimates", table.to_csv(index=False), "two domains.csv")
    upload(page, "vectors", given["vectors"].to_csv(index=False))
    first = params_of(page, stack)
    assert first["models"] is None

    page.get_by_text("Change the settings and run again").click()
    sweep = show(page, "sweep")
    press(sweep, "Vary a setting")
    labelled(sweep, "Setting to vary").select_option("penalty")
    labelled(sweep, "Values to try").fill("1, -1")
    press(page, "Run again")
    press(page.locator(".error", has_text="At penalty = -1"), "Show me")
    expect(labelled(sweep, "Setting to vary")).to_be_focused()
    labelled(sweep, "Setting to vary").select_option("models")
    labelled(sweep, "cubic").first.uncheck()
    labelled(sweep, "belief").last.uncheck()
    with page.expect_response("**/rerun") as answered:
        press(page, "Run again")
    runs = [["linear", "power", "belief"], ["linear", "cubic", "power"]]
    assert answered.value.json()["params"]["sweep"] == {"models": runs}
    expect(page.locator("h1")).to_contain_text("(rerun)")

    page.goto(f"{stack.url}/#/new/associations")
    expect(labelled(page, "Fitted model")).to_contain_text("two domains")
    upload(page, "estimates", table.to_csv(index=False))
    domains = show(page, "domain").get_by_role("option")
    expect(domains).to_have_text(["each one", "mass", "price"])


def test_messages_name_the_pages_controls(signed_in):
    names = ["by", "where", "bands", "recode", "scale", "individuals", "missing_values"]
    messages = {
        'To leave them out, give where={"training": [0]}.': (
            "To leave them out, give “Rows to keep” set to training: 0."
        ),
        "Set individuals=false, or use `scale=log`.": (
            "Set “Individuals” to false, or use “Scale” set to log."
        ),
        "'by' compares 20. Group them with 'bands' or 'recode'.": (
            "“Compare by” compares 20. Group them with “Bands” or “Recode”."
        ),
        "Set missing_values to 'rating=99' where it is a gap in column 'scale'.": (
            "Set “Missing values” to '99' where it is a gap in column 'scale'."
        ),
    }
    said = signed_in.evaluate(
        """async ([texts, names]) => {
            const { inPageTerms } = await import("/static/refusals.js");
            return texts.map((text) => inPageTerms(text, names.map((name) => ({ name }))));
        }""",
        [list(messages), names],
    )
    assert said == list(messages.values())


def test_the_true_one_of_two_words_is_chosen_from_a_menu(signed_in, stack):
    page = signed_in
    rows = "".join(f"p{n % 3},{n % 4},{('miss', 'hit')[n % 2]}\n" for n in range(24))
    page.goto(f"{stack.url}/#/new/certainty")
    upload(page, "trials", f"participant,certainty,correct\n{rows}")
    expect(labelled(page, "Trial").locator(":checked")).to_have_text("The rows' order")
    answer(page, "true/false", "True is hit")
    expect(labelled(page, "True values")).to_have_value("hit")
    expect(page.get_by_text("read as 3 people")).to_be_visible()
