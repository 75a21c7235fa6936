import io
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pytest
from PIL import Image

import doxa
from doxa.report.figures import MEDIA_TYPES, plots_of, render
from doxa.report.plots import Plot
from tests import samples
from tests.report.reading import NAMES, svg_texts


def bars(*names):
    return Plot("bars", "Bars.", lambda figure: figure.subplots().barh(names, 1), (3, 2))


@pytest.mark.parametrize("suffix", MEDIA_TYPES)
def test_a_figure_is_the_same_bytes_in_any_thread_and_under_any_settings(suffix):
    alone = render(bars(*NAMES), suffix)
    with matplotlib.rc_context({"font.size": 30}), ThreadPoolExecutor(3) as pool:
        assert list(pool.map(render, [bars(*NAMES)] * 3, [suffix] * 3)) == [alone] * 3
        assert matplotlib.rcParams["font.size"] == 30
    assert b"CreationDate" not in alone


def test_files_are_fit_for_print():
    assert Image.open(io.BytesIO(render(bars("a"), "png"))).size == (900, 600)
    assert b"/Type3" not in render(bars("a"), "pdf")


def test_any_text_gives_a_sound_svg():
    texts = svg_texts(render(bars(*NAMES, "寿司", "bell\a"), "svg"))
    assert {*NAMES, "寿司", "bell\ufffd"} <= set(texts)


def test_a_logarithmic_axis_has_plain_labels():
    plot = Plot("log", "", lambda figure: figure.subplots().loglog([0.1, 1000], [2, 5]))
    texts = svg_texts(render(plot, "svg"))
    assert {"0.1", "1,000", "3"} <= set(texts)
    assert not any("$" in text for text in texts)


def test_a_great_many_points_become_a_picture():
    points = np.random.default_rng(0).random((2, 6000))
    svg = render(
        Plot("dots", "", lambda figure: figure.subplots().plot(*points, "."), (2, 2)), "svg"
    )
    assert svg.count(b"<use") < 100
    assert b"<image" in svg


def test_a_sweep_draws_its_first_points():
    given = samples.estimates()
    alone = plots_of(doxa.run("loocv", **given, penalty=2))
    swept = plots_of(doxa.run("loocv", **given, sweep={"penalty": [1, 2, 3, 4]}))
    assert [p.name for p in swept] == [f"point-{n}-{p.name}" for n in (1, 2, 3) for p in alone]
    second = swept[len(alone)]
    assert second.caption.startswith("At penalty = 2")
    assert render(second, "svg") == render(alone[0], "svg")
