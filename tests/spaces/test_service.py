import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import urllib3

from doxa.connection import Connection
from doxa.errors import DoxaError, InputError, LimitError, UnauthorizedError, UnavailableError
from doxa.spaces import schemas
from doxa.spaces.install import remove_space
from doxa.spaces.local import local_spaces
from doxa.spaces.remote import RemoteSpaces
from tests.running import until

WORDS = {"bread": [4, 0, 0], "toast": [4, 3, 0], "Bread": [0, 1, 0], "stone": [0, 0, 2]}


@contextlib.contextmanager
def running(mirror=None):
    """The real service, which takes the mirror's small file for word2vec."""
    code, env = "import doxa_embedding.__main__", os.environ | {"DOXA_SECRET": "secret"}
    if mirror:
        code = f"from doxa_embedding import fetching; fetching.WAIT_SECONDS = 0.3; {code}"
        env["PYTHONPATH"] = str(Path(env["DOXA_HOME"]).parent)
        Path(env["PYTHONPATH"], "sitecustomize.py").write_text(f"""
import os, urllib.request
from doxa.spaces import known
known.WORD2VEC_BYTES, known.WORD2VEC_MD5 = {len(mirror.body)}, {mirror.md5!r}
# As on macOS, a forked process dies when it looks for a proxy.
os.register_at_fork(after_in_child=lambda: setattr(urllib.request, "getproxies", os.abort))
""")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        env["DOXA_BIND"] = f"fd://{listener.fileno()}"
        process = subprocess.Popen(
            [sys.executable, "-c", code], env=env, pass_fds=[listener.fileno()], process_group=0
        )
    try:
        yield Connection(url, "secret", "the embedding service")
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def patiently(call):
    while True:
        with contextlib.suppress(UnavailableError):
            return call()
        time.sleep(0.05)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOXA_HOME", str(folder))
        patch.setenv("DOXA_WORD2VEC_URL", (folder / "absent.gz").as_uri())
        with running() as connection:
            yield folder, connection


@pytest.fixture
def service(shared, own_home, monkeypatch, install):
    """Its space is installed by this process, while the service runs."""
    folder, connection = shared
    monkeypatch.setenv("DOXA_HOME", str(folder))
    install(WORDS)
    return connection


def post(service, route, **query):
    return service.request("POST", f"/v1/spaces/{route}", json=query).json()


def test_remote_spaces_answer_as_local_ones(service):
    texts = ["Bread", "stone toast", "tost"]
    for method, arguments in [("lookup", [texts]), ("nearest", [np.eye(3), 2])]:
        remote = getattr(RemoteSpaces(service), method)(None, *arguments)
        np.testing.assert_equal(
            vars(remote), vars(getattr(local_spaces(), method)(None, *arguments))
        )


def test_spaces_change_without_a_restart(service, install):
    remote = RemoteSpaces(service)
    assert remote.lookup("toy", ["bread"]).method == ["exact"]
    install({"cake": [1, 0]})
    install({"pie": [1, 0]}, name="other")
    assert remote.lookup("toy", ["bread", "cake"]).method == ["missing", "exact"]
    assert remote.lookup(None, ["pie"]).space.name == "other"
    listed = schemas.SpaceList().load(service.request("GET", "/v1/spaces").json())["spaces"]
    assert [(row["name"], row["installed"], row["default"]) for row in listed] == [
        ("minilm", False, False),
        ("other", True, True),
        ("toy", True, False),
        ("word2vec", False, False),
    ]
    remove_space("other")
    with pytest.raises(InputError, match="Unknown space"):
        remote.lookup("other", ["pie"])


def test_vectors(service):
    answer = schemas.Vectors().load(post(service, "default/vectors", items=["Bread", "tost"]))
    assert (answer["space"]["name"], answer["case"]) == ("toy", "lower")
    bread, missing = answer["items"]
    assert (bread["matched"], bread["ambiguous"], bread["vector"]) == ("bread", True, [1, 0, 0])
    assert (missing["vector"], missing["suggestions"]) == (None, ["toast"])


def test_nearest_by_words_and_by_vectors(service):
    answer = post(service, "toy/nearest", words=["tost", "bread"], count=1)
    missing, bread = schemas.Nearest().load(answer)["results"]
    assert (missing["method"], missing["neighbours"]) == ("missing", [])
    assert bread["neighbours"] == [pytest.approx({"word": "toast", "cosine": 0.8, "score": 0.8})]
    answer = post(service, "toy/nearest", vectors=[0, 0, 5], count=[1])
    [stone] = schemas.Nearest().load(answer)["results"]
    assert stone["neighbours"] == [{"word": "stone", "cosine": 1, "score": 5}]
    assert post(service, "toy/nearest", words="zzz")["results"][0]["neighbours"] == []


def test_a_form_is_as_good_as_json(service):
    body, kind = urllib3.encode_multipart_formdata({"words": '["bread"]', "count": "2"})
    headers = {"Content-Type": kind}
    answer = service.request("POST", "/v1/spaces/toy/nearest", body=body, headers=headers)
    assert answer.json() == post(service, "toy/nearest", words="bread", count=2)


@pytest.mark.parametrize(
    ("route", "query", "error", "message"),
    [
        ("toy/vectors", {}, InputError, "either 'items' or 'words'"),
        ("toy/vectors", {"item": "a"}, InputError, "Did you mean 'items'"),
        ("toy/vectors", {"items": [None]}, InputError, "'items'"),
        ("toy/vectors", {"items": ["a"] * 10_001}, InputError, "10,000"),
        ("toy/vectors", {"items": "a", "case": "upper"}, InputError, "auto, lower, title"),
        ("tay/vectors", {"items": "a"}, InputError, "Did you mean 'toy'"),
        (".toy/vectors", {"items": "a"}, InputError, "cannot be the name"),
        ("toy/nearest", {"words": "a", "vectors": [1]}, InputError, "either"),
        ("toy/nearest", {"vectors": [[1, 2, 3], [1]]}, InputError, "one length"),
        ("toy/nearest", {"vectors": [1, 2]}, InputError, "3 dimensions"),
        ("toy/nearest", {"vectors": [0, 0, 0]}, InputError, "zero"),
        ("toy/nearest", {"vectors": [1, 2, "NA"]}, InputError, "number"),
        ("toy/nearest", {"words": "a", "count": 10**30}, LimitError, "100,000"),
    ],
)
def test_bad_requests(service, route, query, error, message):
    with pytest.raises(error, match=message):
        post(service, route, **query)


def test_the_secret_is_needed(service):
    stranger = Connection(service.url, "guess", "the embedding service")
    assert stranger.is_up()
    with pytest.raises(UnauthorizedError):
        RemoteSpaces(stranger).lookup(None, ["bread"])


def test_two_services_share_one_download_which_survives_failure_and_restart(mirror, own_home):
    def need(connection):
        return RemoteSpaces(connection).lookup(None, ["New York"])

    def refusal(connection):
        with pytest.raises(DoxaError) as raised:
            need(connection)
        return raised.value

    partial, half = own_home / "spaces" / "word2vec.download.gz", len(mirror.body) // 2
    mirror.status = 500
    mirror.flowing.clear()
    with running(mirror) as second:
        with running(mirror) as first:
            with pytest.raises(InputError, match="space=minilm"):
                patiently(lambda: need(first))
            mirror.status = 200
            while "Downloading word2vec" not in refusal(first).detail:
                pass
            busy = refusal(second)
            assert (busy.status, busy.facts["retry_after"]) == (503, 5)
            assert "Downloading word2vec" in busy.detail
            while partial.stat().st_size < half:
                time.sleep(0.01)
        mirror.flowing.set()
        assert patiently(lambda: need(second)).matched == ["New_York"]
    assert mirror.starts == [0, half]


def test_an_installer_that_is_killed_is_told_of_and_the_next_request_goes_on(mirror):
    mirror.flowing.clear()
    with running(mirror) as connection:
        spaces = RemoteSpaces(connection)
        with pytest.raises(UnavailableError):
            spaces.lookup(None, ["New York"])
        until(lambda: mirror.starts)
        for child in psutil.Process().children(recursive=True):
            if child.status() != "zombie" and "doxa_embedding.installer" in child.cmdline():
                child.kill()
        with pytest.raises(DoxaError, match="Installing 'word2vec' failed"):
            patiently(lambda: spaces.lookup(None, ["New York"]))
        mirror.flowing.set()
        assert patiently(lambda: spaces.lookup(None, ["New York"])).matched == ["New_York"]
