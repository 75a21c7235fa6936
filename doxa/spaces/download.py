"""A download that goes on from where an interrupted one stopped.

gensim's downloader starts over, and word2vec's 1.7 GB take 23 minutes at 10 Mbit/s.
"""

import hashlib
import ssl
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError
from urllib.request import Request, urlopen

from doxa.spaces.convert import Bar

_TIMEOUT = 15


class DownloadError(Exception):
    """Why a download failed, in a few words."""


def download(url: str, path: Path, size: int, md5: str, bar: Bar) -> None:
    """Complete `path`. A broken connection is taken up again for as long as bytes keep coming."""
    path.touch()
    while (held := path.stat().st_size) < size:
        try:
            _continue(url, path, held, size, bar)
            problem = "the server sent too little"
        except (URLError, HTTPException, ConnectionError, TimeoutError, ssl.SSLError) as error:
            problem = str(error)
        if path.stat().st_size <= held:
            raise DownloadError(problem)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    if digest.hexdigest() != md5:
        path.unlink()
        raise DownloadError("what arrived does not have the published checksum")


def _continue(url: str, path: Path, held: int, size: int, bar: Bar) -> None:
    # urllib, unlike urllib3, goes through the proxy that a campus may require.
    with urlopen(Request(url, headers={"Range": f"bytes={held}-"}), timeout=_TIMEOUT) as response:
        start = held if response.status == HTTPStatus.PARTIAL_CONTENT else 0
        # A network's sign-in page must not overwrite what has been fetched so far.
        if (
            response.length not in (None, size - start)
            or "html" in response.headers.get_content_type()
        ):
            raise DownloadError("the server answered with another file")
        shown = bar(
            desc=f"Downloading {path.name.partition('.')[0]}",
            total=size,
            initial=start,
            unit="B",
            unit_scale=True,
        )
        with shown, path.open("r+b") as file:
            file.seek(start)
            while file.tell() < size and (chunk := response.read1(2**20)):
                shown.update(file.write(chunk))
                file.flush()
