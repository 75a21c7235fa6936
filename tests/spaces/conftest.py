import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest

from doxa.spaces import known
from doxa.spaces.install import add_space


@pytest.fixture(autouse=True)
def own_home(home, tmp_path, monkeypatch):
    """Each test has no spaces, and no way to the real word2vec."""
    monkeypatch.setenv("DOXA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("DOXA_WORD2VEC_URL", (tmp_path / "absent.gz").as_uri())
    monkeypatch.setenv("GENSIM_DATA_DIR", str(tmp_path / "gensim"))
    monkeypatch.setattr(known, "WORD2VEC_BYTES", 1000)
    return tmp_path / "home"


@pytest.fixture
def install(tmp_path):
    """Installs words and their vectors as the default space, by way of a text file."""

    def install(vectors, name="toy"):
        lines = [" ".join([word, *map(str, vector)]) for word, vector in vectors.items()]
        (tmp_path / "toy.txt").write_text("\n".join(lines), encoding="utf-8")
        return add_space(name, tmp_path / "toy.txt", default=True)

    return install


class Mirror(http.server.ThreadingHTTPServer):
    """Serves a small word2vec. Each of `cuts` is how many bytes one answer has before it breaks."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Download)
        words = [b"</s>", b"##", b"New_York", *(b"word%d" % i for i in range(500))]
        vectors = np.random.default_rng(0).standard_normal((len(words), 20), np.float32)
        records = [word + b" " + v.tobytes() for word, v in zip(words, vectors, strict=True)]
        self.body = gzip.compress(b"%d 20\n" % len(words) + b"".join(records))
        self.md5 = hashlib.md5(self.body).hexdigest()
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.cuts, self.starts, self.ranges, self.status = [], [], True, 200
        self.flowing = threading.Event()
        self.flowing.set()


class _Download(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        if mirror.status != 200:
            self.send_error(mirror.status)
            return
        start = int(self.headers["Range"][6:-1]) if mirror.ranges else 0
        mirror.starts.append(start)
        self.send_response(206 if mirror.ranges else 200)
        self.send_header("Content-Length", str(len(mirror.body) - start))
        self.end_headers()
        sent = mirror.body[start:][: mirror.cuts.pop(0) if mirror.cuts else None]
        self.wfile.write(sent[: len(sent) // 2])
        mirror.flowing.wait()
        self.wfile.write(sent[len(sent) // 2 :])

    def do_HEAD(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(own_home, monkeypatch):
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOXA_WORD2VEC_URL", f"{server.address}/word2vec.gz")
        monkeypatch.setattr(known, "WORD2VEC_BYTES", len(server.body))
        monkeypatch.setattr(known, "WORD2VEC_MD5", server.md5)
        yield server
        server.flowing.set()
        server.shutdown()
