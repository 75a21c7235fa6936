import pytest

import doxa
from doxa.errors import LimitError
from doxa.framework.sweep import point_results
from doxa.tables.write import to_csv
from tests import samples


@pytest.mark.parametrize(
    ("kind", "given", "sweep"),
    [
        ("loocv", samples.estimates(), {"penalty": [0.5, "auto"], "scale": ["raw", "log"]}),
        ("loocv", samples.estimates(), {"models": [["linear"], ["belief", "power"]]}),
        ("clustering", samples.responses(people=20), {"alpha": [0.1, 2], "seed": [1, 2]}),
    ],
)
def test_each_point_gives_what_it_would_alone(kind, given, sweep):
    result = doxa.run(kind, **given, sweep=sweep)
    for point, (_, part) in zip(result.summary["points"], point_results(result), strict=True):
        alone = doxa.run(kind, **given | point["values"])
        assert part.summary == alone.summary
        for name, table in alone.tables.items():
            assert to_csv(part.tables[name]) == to_csv(table), name


def test_the_swept_columns_are_added_beside_any_of_the_same_name():
    given = samples.responses(people=20, iterations=100)
    concepts = doxa.run("clustering", **given, sweep={"alpha": [0.1, 2], "prior": "crp"}).tables[
        "concepts"
    ]
    assert concepts[["sweep_point", "sweep_alpha", "alpha", "prior"]].to_numpy().tolist() == [
        [1, 0.1, 0.1, "crp"],
        [2, 2, 2, "crp"],
    ]


def test_columns_that_one_point_needs_are_read():
    example = doxa.example("prevalence", scale=0.3)
    first, second = example.tables["respondents"].columns[1:3]
    result = doxa.run("prevalence", **example.tables, sweep={"by": [first, second]})
    assert set(result.tables["prevalence_by"]["variable"]) == {first, second}


@pytest.mark.parametrize(
    ("sweep", "error", "words"),
    [
        ({"penalti": [1]}, doxa.InputError, "Did you mean 'penalty'"),
        ({"where": [{}]}, doxa.InputError, "cannot be swept"),
        ({"penalty": []}, doxa.InputError, "no values"),
        ({"aggregate": ["mean", "mode"]}, doxa.InputError, "'mode'"),
        ({"seed": list(range(101))}, LimitError, "101 points"),
    ],
)
def test_a_bad_grid_is_refused(sweep, error, words):
    with pytest.raises(error, match=words):
        doxa.run("loocv", **samples.estimates(), sweep=sweep)


@pytest.mark.parametrize("sweep", [{"penalty": [1, -1]}, {"models": ["belief", "power"]}])
def test_a_refused_point_is_named(sweep):
    given = samples.estimates()
    del given["estimates"]["truth"]
    ((name, (_, refused)),) = sweep.items()
    with pytest.raises(doxa.InputError, match=rf"^At {name} = \W*{refused}\W*: ") as caught:
        doxa.run("loocv", **given, sweep=sweep)
    assert caught.value.facts["sweep_point"][name] in (refused, [refused])
