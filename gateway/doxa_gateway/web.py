"""The web page and the API reference."""

from importlib import resources
from pathlib import Path

from flask import Blueprint, Response, send_from_directory

from doxa.report.page import style_source
from doxa_gateway.auth import open_to_all

_STATIC = Path(__file__).with_name("static")
# Only the package's copy of Swagger UI is used: its own page needs an inline script.
_SWAGGER_UI = Path(str(resources.files("flask_swagger_ui")), "dist")
_FOLDERS = dict.fromkeys(["swagger-ui-bundle.js", "swagger-ui.css"], _SWAGGER_UI)
# Stated here, since a machine's own list of types can have .js wrong.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

# A plain Flask blueprint's routes stay out of the OpenAPI document.
pages = Blueprint("pages", __name__)


@pages.get("/", defaults={"name": "index.html"})
@pages.get("/docs", defaults={"name": "docs.html"})
@open_to_all
def page(name: str) -> Response:
    return static_file(name)


@pages.get("/static/<name>")
@open_to_all
def static_file(name: str) -> Response:
    folder, media_type = _FOLDERS.get(name, _STATIC), _MEDIA_TYPES.get(Path(name).suffix)
    response = send_from_directory(folder, name, mimetype=media_type)
    # A report is shown in a frame, which inherits this policy: hence its style and data: images.
    response.headers["Content-Security-Policy"] = (
        f"default-src 'none'; script-src 'self'; style-src 'self' {style_source()}; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    )
    response.headers["Referrer-Policy"] = "no-referrer"
    return response
