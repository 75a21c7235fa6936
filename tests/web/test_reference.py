"""The OpenAPI document, its examples, and the page that shows it."""

import json
import os
import re
import subprocess

import jsonschema
import pytest
from playwright.sync_api import expect

import doxa
from doxa.framework.declarations import analyses
from tests import samples
from tests.running import program


@pytest.fixture(scope="module")
def document(stack):
    return stack.request("GET", "/openapi.json", token="").json()


def operations(document):
    return {
        (method, path): operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    }


def test_each_operation_has_what_a_generated_client_needs(document):
    names = [operation["operationId"] for operation in operations(document).values()]
    assert len(set(names)) == len(names)
    for operation in operations(document).values():
        assert "default" in operation["responses"]
        for status, answer in operation["responses"].items():
            if "$ref" in answer:
                error = document["components"]["responses"][answer["$ref"].rpartition("/")[2]]
                assert list(error["content"]) == ["application/problem+json"]
            else:
                assert status == "204" or answer["content"]
        media = list(operation.get("requestBody", {}).get("content", {}))
        assert "application/json" not in media[1:]
    assert '"default": null' not in json.dumps(document["paths"])


def test_a_document_for_uploads_offers_no_json_beside_a_form(stack):
    document = stack.request("GET", "/openapi.json?tables=files", token="").json()
    bodies = {o["operationId"]: o.get("requestBody") for o in operations(document).values()}
    assert list(bodies["submit_loocv"]["content"]) == ["multipart/form-data"]
    assert list(bodies["rerun"]["content"]) == ["application/json"]


def test_every_download_has_a_media_type_that_is_declared(stack, document):
    job = stack.client.submit("loocv", **samples.estimates()).wait()
    figure = stack.request("GET", f"/v1/jobs/{job.id}/figures").json()["figures"][0]["name"]
    known = {"job_id": job.id, "other_id": job.id, "kind": "loocv", "name": figure}
    known["model_id"] = next(iter(job.result().models.values())).id
    for (method, path), operation in operations(document).items():
        if method != "get":
            continue
        table = "estimates" if "example" in path else next(iter(job.result().tables))
        in_path = document["paths"][path].get("parameters", [])
        formats = [p["schema"]["enum"] for p in in_path if p["name"] == "suffix"]
        seen = set()
        for suffix in formats[0] if formats else [""]:
            answer = stack.request("GET", path.format(**known, table=table, suffix=suffix))
            assert answer.status == 200, path
            seen.add(answer.headers["Content-Type"].partition(";")[0])
        assert seen == set(operation["responses"]["200"]["content"]), path


@pytest.mark.parametrize("kind", analyses())
def test_each_kinds_json_example_fits_its_schema(document, kind):
    submit = document["paths"][f"/v1/analyses/{kind}/jobs"]["post"]
    body = submit["requestBody"]["content"]["application/json"]
    example = body["examples"]["simulated"]["value"]
    jsonschema.validate(example, body["schema"])
    assert example.keys() >= doxa.example(kind, scale=0.1).tables.keys()
    assert f'"$DOXA_SERVER/v1/analyses/{kind}/jobs"' in submit["description"]


def test_the_curl_examples_run_as_they_stand(stack, document, tmp_path):
    program("curl")
    description = document["paths"]["/v1/analyses/prevalence/jobs"]["post"]["description"]
    environment = os.environ | {"DOXA_SERVER": stack.url, "DOXA_TOKEN": stack.token}
    as_files, as_json = (
        json.loads(subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment))
        for script in re.findall(r"```sh\n(.*?)```", description, re.DOTALL)
    )
    assert as_files["state"] == as_json["state"] == "succeeded"
    assert as_files["params"] | {"seed": 0} == as_json["params"] | {"seed": 0}


def test_the_page_lists_every_route_without_a_token(page, stack, document):
    page.goto(f"{stack.url}/docs")
    expect(page.locator(".opblock")).to_have_count(len(operations(document)))


def opened_from_the_page(page, stack):
    """The reference's own tab."""
    page.goto(f"{stack.url}/#token={stack.token}")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="API").click()
    return opened.value


def test_a_signed_in_tab_submits_a_file_from_the_page(page, stack, tmp_path):
    page = opened_from_the_page(page, stack)
    route = page.locator("#operations-analyses-submit_raking")
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    for name, table in doxa.example("raking").tables.items():
        table.to_csv(file := tmp_path / f"{name}.csv", index=False)
        route.locator(f"[data-property-name={name}] input[type=file]").set_input_files(file)
    with page.expect_response(lambda answer: answer.request.method == "POST") as answer:
        route.get_by_role("button", name="Execute").click()
    assert answer.value.status == 202, answer.value.text()


def test_the_form_for_all_families_predicts_with_one(page, stack, tmp_path):
    model = stack.client.fit("scaling", estimates=samples.estimates()["estimates"])
    (tmp_path / "rows.csv").write_text("truth\n20\n")
    page = opened_from_the_page(page, stack)
    route = page.locator("#operations-models-predict")
    route.locator(".opblock-summary-control").click()
    route.get_by_role("button", name="Try it out").click()
    route.get_by_placeholder("model_id").fill(model.id)
    route.locator("[data-property-name=rows] input[type=file]").set_input_files(
        tmp_path / "rows.csv"
    )
    with page.expect_response(lambda answer: answer.request.method == "POST") as answer:
        route.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200, answer.value.text()
