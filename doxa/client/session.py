"""Requests to the gateway: which token goes, how arguments travel, and when to try again."""

import contextlib
import io
import json
import os
import secrets
import sys
import time
import zipfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3

from doxa import settings
from doxa.connection import Connection
from doxa.errors import BusyError, InputError, UnavailableError
from doxa.jsonvalues import plain
from doxa.result import Model
from doxa.tables.sources import Upload, is_data_file


class Session:
    """`patience` is for how many seconds a server that has answered before may be down."""

    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
        # The link that signs a browser in serves here too.
        url, _, in_link = (url or settings.require("DOXA_SERVER")).partition("#token=")
        self.connection = Connection(
            url, token or in_link or _find_token(url), f"the server at {url}"
        )
        self._patience, self._has_answered = patience, False

    def get(self, path: str, **headers: str) -> urllib3.BaseHTTPResponse:
        return self.send("GET", path, headers=headers)

    def post(
        self, path: str, given: Mapping[str, Any], tables: Collection[str], **headers: str
    ) -> urllib3.BaseHTTPResponse:
        """The key makes a repeated submission harmless."""
        body, content_type = urllib3.encode_multipart_formdata(list(_fields(given, tables)))
        headers |= {"Content-Type": content_type, "Idempotency-Key": secrets.token_hex(16)}
        return self.send("POST", path, body=body, headers=headers)

    def send(self, method: str, path: str, **request: Any) -> urllib3.BaseHTTPResponse:
        deadline, pause, said = None, 0.1, ""
        while True:
            try:
                response = self.connection.request(method, path, **request)
            except (UnavailableError, BusyError) as error:
                if "retry_after" in error.facts:
                    # The server is well, and is busy or downloading a space: wait as it asks.
                    if error.detail != said:
                        print(said := error.detail, file=sys.stderr)
                    time.sleep(error.facts["retry_after"])
                    continue
                patience = self._patience if self._has_answered else min(self._patience, 3)
                deadline = deadline or time.monotonic() + patience
                # A fit has no key, so sending it again could store a second model.
                if time.monotonic() > deadline or path.endswith("/fit"):
                    raise
                time.sleep(pause := min(2 * pause, 2))
            else:
                self._has_answered = True
                return response


def segment(text: str) -> str:
    """A user's text as one part of a path."""
    return quote(text, safe="")


def model_id(model: Model | str) -> str:
    found = model.id if isinstance(model, Model) else model
    if found is None:
        raise InputError(
            "This model was fitted in this process. Fit it on the server to use it there."
        )
    return found


def _find_token(url: str) -> str:
    if token := os.environ.get("DOXA_TOKEN"):
        return token
    # The home's token goes to the stack that runs on that home, and to no other address.
    own = settings.of_stack("DOXA_SERVER")
    if url.replace("//localhost:", "//127.0.0.1:").rstrip("/") == own:
        with contextlib.suppress(FileNotFoundError):
            return (settings.home() / "token").read_text("utf-8")
    raise InputError(
        f"No `doxa serve` of yours is running at {url}. Start one, or set DOXA_TOKEN to a token "
        "from that server's operator."
    )


def _fields(given: Mapping[str, Any], tables: Collection[str]) -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        if value is None:
            yield name, ""
        elif name in tables:
            yield from ((name, (file.name, file.data)) for file in _uploads(name, value))
        elif isinstance(value, Model):
            yield name, model_id(value)
        else:
            yield name, value if isinstance(value, str) else json.dumps(plain(value), default=str)


def _uploads(table: str, source: Any) -> list[Upload]:
    if isinstance(source, Upload):
        return [source]
    if isinstance(source, str | os.PathLike):
        return [_file(Path(source).expanduser())]
    if isinstance(source, list | tuple) and source and not isinstance(source[0], Mapping):
        return [file for n, part in enumerate(source, 1) for file in _uploads(str(n), part)]
    if isinstance(source, list | tuple | Mapping):
        return [Upload(f"{table}.json", json.dumps(plain(source), default=str).encode())]
    from doxa.tables.write import to_upload

    return [to_upload(table, source)]


def _file(path: Path) -> Upload:
    if path.is_dir():
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            for member in filter(Path.is_file, path.iterdir()):
                # Of other files only the names go, for the warning that they were not read.
                data = member.read_bytes() if is_data_file(member.name) else b""
                zipped.writestr(member.name, data)
        return Upload(f"{path.resolve().name}.zip", archive.getvalue())
    try:
        return Upload(path.name, path.read_bytes())
    except OSError as error:
        raise InputError(
            f"Cannot open {str(path)!r:.200}: {error.strerror}. Give the path of a data file."
        ) from None
