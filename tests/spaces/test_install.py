import subprocess
import sys

import pytest
from click.testing import CliRunner

from doxa.cli.spaces import spaces
from doxa.errors import InputError
from doxa.spaces import stored
from doxa.spaces.install import add_space, remove_space
from doxa.spaces.local import local_spaces


def test_replacing_and_removing_are_seen_at_once_and_spare_a_scan_under_way(install):
    install({"old": [1, 0]})
    held = local_spaces().open("toy")
    assert local_spaces().open(None) is held
    install({"new": [1, 0]})
    assert local_spaces().nearest("toy", [[1, 0]], 1).words == [["new"]]
    remove_space("toy")
    with pytest.raises(InputError, match="Unknown space 'toy'"):
        local_spaces().lookup("toy", ["new"])
    assert held.nearest([[1, 0]], 1).words == [["old"]]


@pytest.mark.parametrize("name", ["", "../toy", "/tmp/toy", "a b", ".toy", "toy\n", "x" * 65])
def test_a_name_is_never_a_path(install, name):
    install({"a": [1, 0]})
    for call in (add_space, remove_space, local_spaces().open):
        with pytest.raises(InputError, match="cannot be the name"):
            call(name)


def test_an_unknown_space_suggests_a_known_one():
    with pytest.raises(InputError, match="Did you mean 'minilm'"):
        local_spaces().lookup("minlm", ["a"])


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_damaged_space_says_so_and_can_be_removed(install, own_home, kept):
    install({"a": [1, 0]})
    file = own_home / "spaces" / "toy.space"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        local_spaces().lookup("toy", ["a"])
    assert "damaged" in CliRunner().invoke(spaces, ["list"]).output
    remove_space("toy")
    assert not file.exists()


def test_another_format_is_refused(install, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stored, "FORMAT", 99)
        install({"a": [1, 0]})
    with pytest.raises(InputError, match="format 99"):
        local_spaces().lookup("toy", ["a"])


def test_the_draft_of_a_killed_installation_is_cleared(install, own_home):
    install({"a": [1, 0]})
    (own_home / "spaces" / "killed.draft").write_bytes(b"...")
    install({"a": [1, 0]})
    assert not list((own_home / "spaces").glob("*.draft"))


def test_the_commands(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(spaces, arguments, catch_exceptions=False).output

    (tmp_path / "v.txt").write_text("a 1 0\na 0 1\nb 1 1\n")
    output = run("add", "mine", str(tmp_path / "v.txt"))
    assert "Repeats of an earlier word, left out: 1 ('a')" in output
    assert "2 words in 2 dimensions" in output
    assert "word2vec (default)" in run("list")
    run("add", "mine", "--default")
    assert "mine (default)" in run("list")
    assert "The default space is word2vec" in run("remove", "mine")
    assert "mine" not in run("list")
    for arguments, message in [
        (["remove", "mine"], "not installed"),
        (["add", "mine"], "Give a vector file"),
        (["add", "mine", str(tmp_path)], "There is no file"),
        (["add", "default", str(tmp_path / "v.txt")], "cannot be the name"),
    ]:
        with pytest.raises(InputError, match=message):
            run(*arguments)


def test_nothing_slow_is_imported_before_it_is_needed(install):
    install({"a": [1, 0]})
    code = """
import sys, doxa.cli.spaces
from doxa.spaces.local import local_spaces
local_spaces()
assert "numpy" not in sys.modules
assert local_spaces().lookup(None, ["a"]).method == ["exact"]
assert not {"gensim", "onnxruntime", "pandas", "flask"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
