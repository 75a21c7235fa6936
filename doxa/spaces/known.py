"""Fetching the spaces that need no file: word2vec and minilm."""

import errno
import hashlib
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from doxa.spaces.convert import Bar, convert_file
from doxa.spaces.download import DownloadError, download
from doxa.spaces.encoder import Encoder, prepare_model
from doxa.spaces.frequent import frequent_words
from doxa.spaces.interface import SpaceInfo
from doxa.spaces.stored import Writer
from doxa.spaces.vocabulary import index_words

# As gensim's list of downloads gives them.
GENSIM_RELEASES = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
WORD2VEC = "word2vec-google-news-300"
WORD2VEC_BYTES = 1_743_563_840
WORD2VEC_MD5 = "a5e5354d40acb95f9ec66d5977d140ef"

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MINILM_WORDS = 5_000


def fetch_word2vec(partial: Path, writer: Writer, bar: Bar) -> tuple[SpaceInfo, list[str]]:
    file = f"{WORD2VEC}/{WORD2VEC}.gz"
    # Where gensim's downloader would have put it. Unlike Path's, this expanduser needs no home.
    copies = os.environ.get("GENSIM_DATA_DIR") or os.path.expanduser("~/gensim-data")  # noqa: PTH111
    source = Path(copies, file)
    if not os.access(source, os.R_OK):
        _check_room(partial)
        url = os.environ.get("DOXA_WORD2VEC_URL") or f"{GENSIM_RELEASES}/{file}"
        download(url, partial, WORD2VEC_BYTES, WORD2VEC_MD5, bar)
        source = partial
    return convert_file("word2vec", source, writer, bar)


def fetch_minilm(writer: Writer, bar: Bar) -> tuple[SpaceInfo, list[str]]:
    model, tokenizer = (_from_hub(file, bar) for file in ("onnx/model.onnx", "tokenizer.json"))
    parts = {**prepare_model(model.read_bytes()), "tokenizer": np.fromfile(tokenizer, np.uint8)}
    encoder = Encoder(parts)
    frequent = frequent_words(MINILM_WORDS)
    words = []
    with bar(desc="Encoding frequent words", total=len(frequent), unit=" words", delay=1) as shown:
        for batch in (frequent[at : at + 500] for at in range(0, len(frequent), 500)):
            vectors, methods = encoder.encode(batch)
            rows = [row for row, method in enumerate(methods) if method == "exact"]
            writer.append("vectors", vectors[rows])
            words += [batch[row] for row in rows]
            shown.update(len(batch))
    for part, array in (index_words(words) | parts).items():
        writer.append(part, array)
    sha256 = hashlib.sha256(model.read_bytes()).hexdigest()
    return SpaceInfo("minilm", sha256, encoder.dimensions, None), []


def _check_room(partial: Path) -> None:
    """A full disk is better found before a long download than after it."""
    # The space is a little over twice the size of the download.
    needed = 3.2 * WORD2VEC_BYTES - (partial.stat().st_size if partial.exists() else 0)
    if shutil.disk_usage(partial.parent).free < needed:
        raise OSError(errno.ENOSPC, f"it needs {needed / 1e9:.1f} GB of free disk")


def _from_hub(file: str, bar: Bar) -> Path:
    from huggingface_hub import hf_hub_download

    def named_bar(**options: Any) -> Any:
        return bar(**{**options, "desc": "Downloading minilm"})

    try:
        path = hf_hub_download(MINILM, file, revision=MINILM_REVISION, tqdm_class=named_bar)  # type: ignore[call-overload]
    # The hub's client raises its own errors, its HTTP library's and those of its storage client.
    except Exception as error:
        raise DownloadError(str(error).partition("\n")[0].rstrip(".")) from error
    return Path(path)
