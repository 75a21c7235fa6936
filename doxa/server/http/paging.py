"""Lists that come a page at a time, newest first."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import request
from marshmallow import Schema, fields, validate
from webargs.flaskparser import parser


class PageQuery(Schema):
    limit = fields.Integer(load_default=50, validate=validate.Range(1, 1000))
    before = fields.String(load_default=None, metadata={"description": "The last id already seen."})


@dataclass(frozen=True)
class Page:
    limit: int
    before: str | None

    def answer(self, name: str, found: list[dict[str, Any]], total: int) -> dict[str, Any]:
        """`found` has one more than the limit if there is a next page."""
        shown, following = found[: self.limit], None
        if len(found) > self.limit:
            query = {**request.args.to_dict(), "before": shown[-1]["id"]}
            following = f"{request.path}?{urlencode(query)}"
        return {name: shown, "total": total, "links": {"next": following}}


def read_page() -> Page:
    return Page(**parser.parse(PageQuery(), location="query"))
