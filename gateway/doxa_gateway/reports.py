"""Routes to a finished job's report, bundle and figures, which are drawn on demand."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import urlencode

from flask import Response, g
from flask_smorest import Blueprint
from marshmallow import Schema, fields
from redis import RedisError
from werkzeug.wsgi import FileWrapper

from doxa.errors import ConflictError, DoxaError, NotFoundError, check_known
from doxa.framework.declarations import analyses
from doxa.framework.documents import StoredResult
from doxa.report import word
from doxa.report.archive import write_zip
from doxa.report.bundle import write_bundle
from doxa.report.drawings import draw_all, draw_in_processes
from doxa.report.figures import MEDIA_TYPES, parts_of, plots_of, render
from doxa.report.folder import stored_files
from doxa.report.page import report_html, report_policy
from doxa.result import Model
from doxa_gateway import slots
from doxa_gateway.backend import backend, own_job, own_resources
from doxa_gateway.results import own_result
from doxa_gateway.schemas import file_answer, suffix_among

blueprint = Blueprint(
    "reports", __name__, url_prefix="/v1/jobs", description="Reports, bundles and figures"
)


class FilesQuery(Schema):
    report = fields.Boolean(
        load_default=True, metadata={"description": "Include report.html and report.docx."}
    )


class FigureQuery(Schema):
    part = fields.String(
        data_key="only", load_default=None, metadata={"description": "One of the list's `parts`."}
    )


class Figure(Schema):
    name = fields.String()
    caption = fields.String()
    links = fields.Dict(keys=fields.String(), values=fields.String())


class FigureList(Schema):
    figures = fields.List(fields.Nested(Figure))
    parts = fields.List(
        fields.String(),
        metadata={"description": "The domains, concepts or studies that can be drawn alone."},
    )


@blueprint.get("/<job_id>/report")
@blueprint.doc(responses=file_answer("One self-contained HTML page.", "text/html"))
def show_report(job_id: str) -> Response:
    """Get a job's report"""
    return Response(_own_report(job_id), headers={"Content-Security-Policy": report_policy()})


@blueprint.get("/<job_id>/report.docx")
@blueprint.doc(responses=file_answer("A Word file in APA style.", word.MEDIA_TYPE))
def download_word(job_id: str) -> Response:
    """Download a job's finding, methods and tables for a manuscript"""
    stored = own_result(job_id)
    with slots.drawing.held(g.owner):
        document = word.report_docx(stored.open(lazily=True), stored.first_rows())
    return Response(document, mimetype=word.MEDIA_TYPE)


@blueprint.get("/<job_id>/bundle.zip")
@blueprint.doc(responses=file_answer("A zip file that `doxa rerun` runs again.", "application/zip"))
def download_bundle(job_id: str) -> Response:
    """Download a job's inputs, parameters and results"""
    with _drawing():
        result, inputs = own_result(job_id), backend().deployment.files(own_job(job_id)).inputs
        return _zip_response(lambda file: write_bundle(file, result, lambda: inputs()["tables"]))


@blueprint.get("/<job_id>/result.zip")
@blueprint.arguments(FilesQuery, location="query")
@blueprint.doc(
    responses=file_answer("The files that `doxa run` writes, zipped.", "application/zip")
)
def download_files(query: dict[str, bool], job_id: str) -> Response:
    """Download the summary, every table and model, and the report"""
    report = _own_report(job_id) if query["report"] else None
    stored = own_result(job_id)
    with slots.drawing.held(g.owner):
        files = stored_files(stored, _own_models(stored), report)
        return _zip_response(lambda file: write_zip(file, files.items(), compresslevel=0))


@blueprint.get("/<job_id>/figures")
@blueprint.arguments(FigureQuery, location="query")
@blueprint.response(200, FigureList)
def list_figures(query: dict[str, Any], job_id: str) -> dict[str, Any]:
    """List a job's figures, in the order of its report"""
    with slots.drawing.held(g.owner):
        result = own_result(job_id).open(lazily=True)
        plots, parts = plots_of(result, query["part"]), parts_of(result)
    only = "" if query["part"] is None else f"?{urlencode({'only': query['part']})}"
    folder = f"/v1/jobs/{job_id}/figures"
    figures = [
        {
            "name": plot.name,
            "caption": plot.caption,
            "links": {suffix: f"{folder}/{plot.name}.{suffix}{only}" for suffix in MEDIA_TYPES},
        }
        for plot in plots
    ]
    return {"figures": figures, "parts": parts}


@blueprint.get("/<job_id>/figures/<name>.<suffix>", parameters=suffix_among(MEDIA_TYPES))
@blueprint.arguments(FigureQuery, location="query")
@blueprint.doc(responses=file_answer("The figure.", *MEDIA_TYPES.values()))
def download_figure(query: dict[str, Any], job_id: str, name: str, suffix: str) -> Response:
    """Download one figure"""
    check_known(suffix, MEDIA_TYPES, "There is no format")
    with slots.drawing.held(g.owner):
        result = own_result(job_id).open(lazily=True)
        plots = {plot.name: plot for plot in plots_of(result, query["part"])}
        check_known(name, plots, "The job has no figure")
        return Response(render(plots[name], suffix), mimetype=MEDIA_TYPES[suffix])


def _own_models(result: StoredResult) -> dict[str, Model]:
    """Those of its models that are neither deleted nor damaged."""
    models, load = {}, own_resources().model
    for name, described in result.head["models"].items():
        with contextlib.suppress(NotFoundError, ConflictError):
            models[name] = load(described["id"])
    return models


def _own_report(job_id: str) -> str:
    """Drawn once, and then kept with the job."""
    job, deployment = own_job(job_id), backend().deployment
    if kept := deployment.files(job).report():
        return kept
    with _drawing():
        stored = own_result(job_id)
        result = stored.open(lazily=True)
        page = report_html(result, drawings := draw_all(result), stored.first_rows())
    if any(drawing.fault for drawing in drawings):
        return page
    # Failing to keep the report is no reason to withhold it.
    with contextlib.suppress(DoxaError, RedisError, FileNotFoundError):
        deployment.files(job).save_report(page)
        deployment.clean_up(job.owner, job.id)  # It may have been deleted meanwhile.
    return page


@contextlib.contextmanager
def _drawing() -> Iterator[None]:
    with slots.drawing.held(g.owner):
        # Not at the start, since a server whose clients want only tables needs none.
        draw_in_processes(analyses().values())
        yield


def _zip_response(write: Callable[[IO[bytes]], None]) -> Response:
    """From a file with no name, so that a large one takes no memory and none is left behind."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write(file)
    size = file.tell()
    file.seek(0)
    response = Response(FileWrapper(file, 2**20), mimetype="application/zip")
    response.content_length = size
    return response
