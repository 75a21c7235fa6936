import numpy as np
import pytest
from scipy import stats

from doxa.numerics import statistics


def test_a_slope_has_the_test_and_interval_of_least_squares():
    x = np.arange(8.0)
    y = np.random.default_rng(0).normal(size=8) - 0.4 * x
    slope, intercept = np.polyfit(x, y, 1)
    se = np.sqrt(np.sum((y - intercept - slope * x) ** 2) / 6 / np.sum((x - x.mean()) ** 2))
    half, t = stats.t.ppf(0.975, 6) * se, slope / se
    expected = [slope, t, 6, 2 * stats.t.sf(abs(t), 6), slope - half, slope + half]
    assert list(vars(statistics.slope_test(x, y)).values()) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_difference_from_a_constant_group_keeps_its_sign(sign):
    varying, constant = np.array([1.0, 2, 4, 7]), np.full(3, 2.0)
    test = statistics.difference_test(*(varying, constant)[::sign])
    t = stats.ttest_1samp(varying, 2).statistic
    assert (test.estimate, test.t, test.df) == pytest.approx((sign * 1.5, sign * t, 3))
