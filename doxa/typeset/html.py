"""The templates of reports and notebooks."""

import base64
import functools
import json
import re
from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup, escape

from doxa.typeset.cells import heading

_STATISTIC = re.compile(r"(?<!\S)[^\s`]{1,16} (=|&lt;|&gt;|≤|≥) [−\d.,]{1,12}")


@functools.cache
def template(name: str, package: str = "doxa.typeset") -> jinja2.Template:
    """One of a package's templates, which may use this package's too."""
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("doxa.typeset")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., Any]] = {
        "base64": lambda data: base64.b64encode(data).decode(),
        "heading": heading,
        "prose": _prose,
        "setting": _setting,
    }
    environment.filters.update(filters)
    return environment.get_template(name)


def _prose(text: str) -> Markup:
    """Text with its `parameter_names` set as code, and no line broken within "p < .001"."""
    kept_whole = _STATISTIC.sub(r'<span class="statistic">\g<0></span>', str(escape(text)))
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", kept_whole))


def _setting(value: Any) -> str:
    """As a user would type it."""
    if isinstance(value, list) and all(isinstance(member, str) for member in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
