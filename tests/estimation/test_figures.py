import re

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.analyses.associations.clouds import _layout
from doxa.report.figures import plots_of, render
from tests.estimation.studies import study

HOSTILE = "$x^$ <script> a name that is much too long for the title of a panel"


def drawn(result):
    plots = list(plots_of(result))
    for plot in plots:
        assert render(plot, "svg").rstrip().endswith(b"</svg>")
    return [plot.name for plot in plots]


def test_each_figure_of_the_models_is_drawn(toy):
    first, second = study(toy[1], people=3), study(toy[1], people=3, seed=1)
    estimates = pd.concat([first.assign(domain=HOSTILE), second.assign(domain="b", truth=np.nan)])
    result = doxa.run("loocv", estimates=estimates, space=toy[0], models="power,belief,joint_cubic")
    assert drawn(result) == [
        *("item-errors", "crowd", "accuracy", "scaling", "predictions", "participants"),
        "belief-against-scaling",
        *("joint", "mimicry", "weights", "weight-pairs", "transfer"),
    ]


def test_only_what_was_fitted_is_drawn(toy):
    estimates = study(toy[1], people=1).assign(truth=np.geomspace(1e-6, 1e12, 30))
    result = doxa.run("loocv", estimates=estimates, models="cubic", individuals=False)
    assert drawn(result) == ["item-errors", "accuracy", "scaling", "predictions"]
    assert drawn(doxa.run("loocv", estimates=estimates.assign(estimate=1), models="cubic")) == [
        "item-errors"
    ]


def test_figures_do_not_grow_with_the_domains(toy):
    estimates = pd.concat(study(toy[1], 2, 12, k).assign(domain=f"d{k}") for k in range(26))
    plots = list(plots_of(doxa.run("loocv", estimates=estimates, space=toy[0])))
    assert max(plot.size[1] for plot in plots) < 9
    assert all("of 26 domains" in plot.caption for plot in plots)


def test_the_example_of_associations_is_analysed_and_drawn(install):
    tables = doxa.example("associations", scale=0.1).tables
    assert tables["estimates"]["participant"].str.fullmatch(r"sim\d+").all()
    words = sorted(
        set(re.findall(r"\w+", " ".join([*tables["estimates"].item, *tables["words"].word])))
    )
    vectors = np.random.default_rng(0).normal(size=(len(words), 12))
    tables["words"].loc[0, "word"] = "cheese $x^$"
    result = doxa.run("associations", **tables, space=install("estimation-example", words, vectors))
    assert drawn(result) == [
        *("associations", "relatedness", "listed-words", "lists", "protocols", "serial-positions")
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_words_of_a_cloud_do_not_overlap(seed):
    halves = np.random.default_rng(seed).uniform((5, 3), (20, 6), (40, 2))
    centres = _layout(halves)
    overlaps = (np.abs(centres[:, None] - centres) < halves[:, None] + halves).all(axis=2)
    assert (overlaps == np.eye(40)).all()
