"""The Flask application that each HTTP service starts from."""

import errno
import hmac
import json
import time
from typing import Any

from flask import Flask, Response, g, request
from flask_smorest import Api
from marshmallow import Schema, fields
from werkzeug.exceptions import HTTPException

import doxa
from doxa import limits, settings
from doxa.connection import PROBLEM, VERSION_HEADER
from doxa.errors import DoxaError, InputError, LimitError, StorageFullError, UnauthorizedError
from doxa.framework.params import refusal
from doxa.jsonvalues import plain
from doxa.server.logs import log, log_exception


class Problem(Schema):
    """An RFC 9457 problem document. The members after `detail` are there where they apply."""

    type = fields.String()
    title = fields.String()
    status = fields.Integer()
    detail = fields.String(metadata={"description": "The cause and the remedy."})
    table = fields.String()
    column = fields.String()
    row = fields.Integer()
    value = fields.Raw(allow_none=True)
    parameter = fields.String(metadata={"description": "The one at fault, or that mends it."})
    sweep_point = fields.Dict(metadata={"description": "The swept values that were refused."})


class _Api(Api):
    ERROR_SCHEMA = Problem
    DEFAULT_RESPONSE_CONTENT_TYPE = "application/json"

    def handle_http_exception(self, error: HTTPException) -> Response:
        return answer_error(error)


def create_api(name: str) -> tuple[Flask, Api]:
    """An application that answers every error with a problem document, and has /healthz."""
    app = Flask(name, static_folder=None)
    app.url_map.strict_slashes = False
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config.update(
        API_TITLE="doxa",
        API_VERSION=doxa.__version__,
        OPENAPI_VERSION="3.1.0",
        MAX_CONTENT_LENGTH=limits.UPLOAD_BYTES,
        MAX_FORM_MEMORY_SIZE=limits.FIELD_BYTES,
        MAX_FORM_PARTS=limits.FORM_PARTS,
    )
    api = _Api(app)
    app.register_error_handler(Exception, answer_error)
    app.before_request(_begin)
    app.after_request(_finish)
    app.add_url_rule("/healthz", "healthz", lambda: {"status": "ok"})
    return app, api


def require_secret(app: Flask) -> None:
    """Keep all but the health route for callers that hold the deployment's secret."""
    secret = settings.require("DOXA_SECRET")

    @app.before_request
    def check_secret() -> None:
        if request.endpoint != "healthz" and not is_bearer(secret):
            raise UnauthorizedError("An inner service was called with the wrong DOXA_SECRET.")


def bearer_token() -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_bearer(secret: str) -> bool:
    return hmac.compare_digest(bearer_token().encode(), secret.encode())


def _begin() -> None:
    g.began = time.perf_counter()
    if request.mimetype != "multipart/form-data":
        request.max_content_length = limits.JSON_BYTES


def _finish(response: Response) -> Response:
    response.headers[VERSION_HEADER] = doxa.__version__
    # The route and not the path, since a path is a user's text.
    if request.endpoint and not request.endpoint.endswith(("healthz", "readyz")):
        job = {"job": g.job_id} if "job_id" in g else {}
        took = round(1000 * (time.perf_counter() - g.began), 1)
        route = f"{request.method} {request.url_rule}"
        log("request", route=route, status=response.status_code, ms=took, **job)
    return response


def answer_error(error: Exception) -> Response:
    problem = _problem(error)
    response = Response(json.dumps(plain(problem)), problem["status"], content_type=PROBLEM)
    if response.status_code in (429, 503):
        response.headers["Retry-After"] = str(problem.get("retry_after", 2))
    elif response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif allowed := getattr(error, "valid_methods", None):
        response.headers["Allow"] = ", ".join(allowed)
    return response


def _problem(error: Exception) -> dict[str, Any]:
    if isinstance(error, DoxaError):
        return error.problem()
    if isinstance(error, HTTPException):
        return _http_problem(error)
    if isinstance(error, RecursionError):
        return InputError("The request is nested too deeply. Send flat values.").problem()
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StorageFullError().problem()
    log_exception("request failed")
    return DoxaError("doxa met a fault of its own. The server's log shows where.").problem()


def _http_problem(error: HTTPException) -> dict[str, Any]:
    if error.code == 413:
        return LimitError(
            f"A request may have {limits.UPLOAD_BYTES >> 20} MB of files in {limits.FORM_PARTS:,} "
            f"parts, {limits.FIELD_BYTES >> 20} MB in a field, or {limits.JSON_BYTES >> 20} MB of "
            "JSON. Send tables as files, zipped or without the columns that are not used."
        ).problem()
    if messages := getattr(error, "data", {}).get("messages"):
        # webargs files its complaints under the part of the request that they are about.
        return refusal(next(iter(messages.values())), request.args).problem()
    problem = DoxaError(error.description or error.name).problem()
    return {**problem, "title": error.name, "status": error.code}
