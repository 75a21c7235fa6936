import numpy as np
import pandas as pd
import pytest
from scipy import stats

from doxa.numerics import contrasts
from doxa.report.contrasts import contrast_plots
from doxa.report.figures import render


def row(difference, se, df=10, variable="group", **more):
    names = {"variable": variable, "category": "b", "against": "a", "measure": "mean"}
    return {**names, "difference": difference, "se": se, "df": df, **more}


def test_categories_sort_as_people_sort_them():
    names = ["-2", "-1", "2", "2.5", "10", "18-29", "100+", "a", "B", "wave 2", "Wave 10"]
    assert contrasts.in_order(names[::-1]) == names
    assert contrasts.in_order(["1", ".5", "0", ".25"]) == ["0", ".25", ".5", "1"]
    assert contrasts.pairs("EHM") == [("H", "E"), ("M", "E"), ("M", "H")]


def test_two_strata_of_people_give_welchs_standard_error():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=12), rng.normal(1, 3, size=30)
    influence = np.r_[-(a - a.mean()) / 12, (b - b.mean()) / 30]
    variance, df = contrasts.design_variance(influence, strata=np.repeat([0, 1], [12, 30]))
    t = stats.ttest_ind(b, a, equal_var=False).statistic
    assert ((b.mean() - a.mean()) / np.sqrt(variance), df) == (pytest.approx(t), 40)


def test_clusters_within_strata_match_a_plain_loop():
    rng = np.random.default_rng(1)
    influence, clusters = rng.normal(size=(200, 3)), 5 * rng.integers(12, size=200)
    expected = np.zeros(3)
    for stratum in range(3):
        totals = [influence[clusters == c].sum(axis=0) for c in set(clusters) if c % 3 == stratum]
        expected += len(totals) * np.var(totals, axis=0, ddof=1)
    variance, df = contrasts.design_variance(influence, clusters, clusters % 3)
    assert (variance, df) == (pytest.approx(expected), 9)


def test_two_way_variance_matches_that_of_a_mean_over_sampled_people_and_items():
    rng, (people, items) = np.random.default_rng(2), np.divmod(np.arange(30 * 20), 20)
    values = rng.normal(size=(30, 400))[people] + rng.normal(size=(20, 400))[items]
    values += rng.normal(size=values.shape)
    variance, df = contrasts.two_way_variance((values - values.mean(axis=0)) / 600, people, items)
    assert (variance.mean(), df) == (pytest.approx(1 / 30 + 1 / 20 + 1 / 600, rel=0.05), 19)


def test_two_way_variance_counts_the_cells_once():
    rng, (people, items) = np.random.default_rng(3), np.divmod(np.arange(6 * 5), 5)
    influence = rng.normal(size=6)[people] + rng.normal(size=5)[items]
    grid = influence.reshape(6, 5)
    by_person, by_item, by_cell = (
        len(totals) * totals.var(ddof=1) for totals in (grid.sum(1), grid.sum(0), influence)
    )
    variance, _ = contrasts.two_way_variance(influence, people, items)
    assert variance == pytest.approx(by_person + by_item - by_cell)


def test_the_table_has_students_interval_and_holms_p_within_each_family():
    rows = [row(3, 1), row(2.9, 1), row(1, 0), row(-1, 2, variable="wave", extra=1)]
    table = contrasts.contrast_table(
        pd.DataFrame(rows).assign(domain="x"), ["domain"], ["variable"]
    )
    assert list(table) == ["domain", *contrasts.COLUMNS, "extra"]
    assert table.loc[0, ["low", "high"]].tolist() == pytest.approx(stats.t.interval(0.95, 10, 3))
    first, last = 2 * stats.t.sf([3, 0.5], 10)
    assert table["p_holm"].tolist() == pytest.approx([2 * first] * 2 + [np.nan, last], nan_ok=True)


def test_a_table_with_no_rows_has_the_columns_and_no_figure():
    table = contrasts.contrast_table([], ["domain"], ["domain"])
    assert list(table) == ["domain", *contrasts.COLUMNS]
    assert list(contrast_plots(table, ["measure"])) == []


def test_the_figure_names_each_contrast_and_says_what_it_leaves_out():
    rows = [row(n, 1, domain=f"domain {n}") for n in range(40)]
    (plot,) = contrast_plots(contrasts.contrast_table(rows, ["domain"], ["domain"]), ["measure"])
    drawn = render(plot, "svg").decode()
    assert "domain 39" in drawn and "domain 0," not in drawn and "b − a" in drawn
    assert "12 of the 40" in plot.caption
