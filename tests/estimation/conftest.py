import numpy as np
import pytest

from doxa.spaces.install import add_space


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Installs words and their vectors as a space, and returns its name."""

    def add(name, words, vectors):
        path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
        lines = (" ".join([w, *map(str, v)]) for w, v in zip(words, vectors, strict=True))
        path.write_text("\n".join(lines) + "\n")
        add_space(name, path)
        return name

    return add


@pytest.fixture(scope="session")
def toy(install):
    """A space whose first dimension runs from light things to rich ones."""
    rich = ["fat", "feast", "burger", "butter", "cheese"]
    light = ["leaf", "garden", "water", "salad", "plant"]
    others = [f"food{k}" for k in range(60)] + ["think", "ice", "cream", "thin", "###"]
    vectors = np.random.default_rng(0).normal(size=(75, 8))
    vectors[:10, 0] = [12, 9, 7, 6, 5, -12, -9, -7, -6, -5]
    vectors[-1, 0] = 99
    words = rich + light + others
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return install("estimation-toy", words, vectors), dict(zip(words, units, strict=True))


@pytest.fixture(scope="session")
def web(data):
    add_space("estimation-web", data / "vectors" / "web-lg-subset.bin")
    return "estimation-web"
