import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tqdm import tqdm

from doxa.errors import InputError, LimitError, StorageFullError
from doxa.spaces import encoder, known
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces
from doxa.spaces.stored import read_stored, writing


def need_default():
    found = local_spaces().lookup(None, ["new york"])
    assert (found.space.name, found.space.words, found.matched) == ("word2vec", 503, ["New_York"])


def test_the_first_need_downloads_word2vec_once_with_progress(mirror, own_home, capsys):
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(need_default) for _ in range(4)]:
            future.result()
    assert mirror.starts == [0]
    assert "Downloading word2vec: 100%" in capsys.readouterr().err
    assert not list((own_home / "spaces").glob("*.gz"))


def test_a_download_goes_on_where_it_broke(mirror):
    mirror.cuts = [1000, 5000, 0]
    with pytest.raises(InputError, match="could not be downloaded"):
        need_default()
    need_default()
    assert mirror.starts == [0, 1000, 6000, 6000]


def test_a_server_without_ranges_starts_over(mirror):
    mirror.cuts, mirror.ranges = [1000], False
    need_default()
    assert mirror.starts == [0, 0]


def test_another_file_in_its_place_does_not_spoil_the_part_that_is_held(mirror):
    mirror.cuts = [1000, 0]
    body = mirror.body
    with pytest.raises(InputError):
        need_default()
    mirror.body, mirror.ranges = b"Sign in to this network", False
    with pytest.raises(InputError, match="another file"):
        need_default()
    mirror.body, mirror.ranges = body, True
    need_default()
    assert mirror.starts[-1] == 1000


def test_a_corrupt_download_is_discarded(mirror):
    body, mirror.body = mirror.body, mirror.body[::-1]
    with pytest.raises(InputError, match="checksum"):
        need_default()
    mirror.body = body
    need_default()


def test_a_failed_download_gives_both_remedies_and_no_other_space(mirror, own_home):
    mirror.status = 404
    with pytest.raises(InputError, match=r"404.*doxa spaces add NAME FILE.*space=minilm"):
        need_default()
    assert not list((own_home / "spaces").glob("*.space"))


def test_too_little_disk_is_found_before_the_download(mirror, monkeypatch):
    monkeypatch.setattr(known, "WORD2VEC_BYTES", 10**18)
    with pytest.raises(StorageFullError, match="GB of free disk"):
        need_default()
    assert mirror.starts == []


def test_a_copy_that_gensim_fetched_is_used_and_kept(mirror, tmp_path):
    copy = tmp_path / "gensim" / known.WORD2VEC / f"{known.WORD2VEC}.gz"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(mirror.body)
    need_default()
    assert (mirror.starts, copy.exists()) == ([], True)


def test_a_hub_without_minilm_is_an_error(mirror, tmp_path):
    mirror.status = 404
    hub = {"HF_ENDPOINT": mirror.address, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    code = "from doxa.spaces.install import add_space; add_space('minilm')"
    ended = subprocess.run([sys.executable, "-c", code], env=os.environ | hub, capture_output=True)
    assert b"InputError: The space 'minilm' could not be downloaded" in ended.stderr


def test_minilm(monkeypatch, own_home):
    monkeypatch.setattr(known, "MINILM_WORDS", 600)
    monkeypatch.setattr(encoder, "_REMEMBERED", 2)
    try:
        space = add_space("minilm").space
    except InputError as error:
        pytest.skip(error.detail)
    assert (space.dimensions, space.words) == (384, None)
    spaces = local_spaces()
    texts = ["a ripe banana", "yellow fruit", "tax law", "Water", "water ", "tea 🫖", "no " * 300]
    found = spaces.lookup("minilm", [*texts, "🫖", " "])
    assert found.method == ["exact"] * 5 + ["partial"] * 2 + ["missing"] * 2
    assert np.isnan(found.vectors[7:]).all()
    banana, fruit, law, kept, encoded = vectors = found.vectors[:5]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert banana @ fruit > banana @ law + 0.3
    np.testing.assert_allclose(kept, encoded, atol=1e-6)
    for text, vector in zip(texts, found.vectors, strict=False):
        np.testing.assert_array_equal(spaces.lookup("minilm", [text]).vectors[0], vector)
    assert spaces.nearest("minilm", [law], 1).words == [["law"]]
    with pytest.raises(LimitError):
        spaces.lookup("minilm", ["no " * 250] * 2000)

    # doxa 0.1.0 stored the model as it was published, with its weights inside.
    new, old = (own_home / "spaces" / f"{name}.space" for name in ("minilm", "old"))
    published = np.fromfile(known._from_hub("onnx/model.onnx", tqdm), np.uint8)
    with writing(old, old.with_suffix(".draft")) as writer:
        for part, rows in {**read_stored(new).arrays, "model": published}.items():
            if part != "weights":
                writer.append(part, rows)
        writer.finish(space)
    assert read_stored(old).needs_migration
    again = spaces.lookup("old", texts)
    np.testing.assert_array_equal(again.vectors, found.vectors[:7])
    assert (again.space.sha256, read_stored(old).needs_migration) == (space.sha256, False)
    written = old.stat().st_mtime_ns
    assert spaces.nearest("old", [law], 1).words == [["law"]]
    assert old.stat().st_mtime_ns == written


def test_the_address_of_word2vec_is_gensims():
    assert known.GENSIM_RELEASES == pytest.importorskip("gensim.downloader").DOWNLOAD_BASE_URL


def test_the_encoder_leaves_no_telemetry(tmp_path):
    code = "from doxa.spaces.encoder import _runtime; _runtime().SessionOptions()"
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())
