"""The first few runs of `make validity`, which catch a finding that has gone badly wrong."""

import pytest
from scipy import stats

from validity.harness import scenarios

QUICK = [
    pytest.param(scenario, id=f"{name}: {scenario.name}")
    for name, listed in scenarios().items()
    for scenario in listed
    if scenario.demand and scenario.quick_runs
]


@pytest.mark.parametrize("scenario", QUICK)
def test_the_finding_is_right_about_as_often_as_is_demanded(scenario, request):
    if scenario.needs_data:
        request.getfixturevalue("data")
    fewest = max(stats.binom.ppf(0.02, scenario.quick_runs, scenario.demand), 1)
    assert sum(scenario.run(number) for number in range(scenario.quick_runs)) >= fewest
