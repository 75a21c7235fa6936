import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import doxa
from doxa.analyses.certainty.example import simulate
from doxa.report.figures import plots_of


@pytest.fixture
def ours(trials):
    return trials.filter(regex="^(?!feature)")


@pytest.fixture
def theirs():
    return simulate(np.random.default_rng(1), 30, binary=False).filter(regex="^(?!feature)")


def test_means_are_matched_by_condition_and_position(ours, theirs):
    shorter = theirs.query("trial <= 20")
    given = shorter.assign(trial=shorter["trial"] - 1)[::-1]
    result = doxa.run("certainty", trials=ours, other_trials=given)
    means = [table.groupby(["condition", "trial"])["certainty"].mean() for table in (ours, shorter)]
    expected = pd.concat(means, axis=1, join="inner").sort_index()
    found = result.tables["comparison"].set_index(["condition", "trial"]).sort_index()
    np.testing.assert_allclose(found, expected)
    assert result.summary["comparison_r2"] == pytest.approx(expected.corr().iloc[0, 1] ** 2)
    by_trial = expected.groupby("trial").mean().corr().iloc[0, 1] ** 2
    assert result.summary["comparison_r2_by_trial"] == pytest.approx(by_trial)
    assert any("leaves out 40 " in warning for warning in result.warnings)
    *_, plot = plots_of(result)
    plot.draw(figure := Figure())
    assert [len(line.get_xdata()) for line in figure.axes[0].lines] == [200, 20]


def test_a_jobs_curves_stand_for_its_trials(ours, theirs):
    curves = doxa.run("certainty", trials=theirs).tables["curves"]
    found, expected = (
        doxa.run("certainty", trials=ours, other_trials=other).tables["comparison"]
        for other in (curves, theirs)
    )
    pd.testing.assert_frame_equal(found, expected)


def test_nothing_to_compare_is_refused(ours, theirs):
    with pytest.raises(doxa.InputError, match="Name them alike"):
        doxa.run("certainty", trials=ours, other_trials=theirs.assign(condition="other"))
    with pytest.raises(doxa.InputError, match="no column 'certainty' to compare"):
        doxa.run("certainty", trials=ours.drop(columns="certainty"), other_trials=theirs)
