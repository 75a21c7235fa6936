"""Access from other sites' pages, which is off unless DOXA_CORS_ORIGINS lists the site."""

import os
import re

from flask import Flask
from flask_cors import CORS

from doxa.errors import InputError

_ORIGIN = re.compile(r"https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?")


def allow_listed_origins(app: Flask) -> None:
    listed = os.environ.get("DOXA_CORS_ORIGINS", "").lower().replace(",", " ").split()
    origins = [origin.removesuffix("/") for origin in listed]
    for origin in origins:
        if not _ORIGIN.fullmatch(origin):
            raise InputError(
                f"DOXA_CORS_ORIGINS cannot hold {origin!r}. List whole origins, with no path or "
                "wildcard, such as https://lab.example.org,http://localhost:8080"
            )
    if origins:
        CORS(
            app,
            resources=r"/v1/.*",
            # Escaped, since flask-cors would take some origins for patterns.
            origins=[re.compile(re.escape(origin) + r"\Z") for origin in origins],
            allow_headers=["Authorization", "Content-Type", "Idempotency-Key", "Prefer"],
            expose_headers=["Content-Disposition", "Location", "Retry-After"],
            always_send=False,
            max_age=600,
        )
