import pytest

from doxa.prose import p_text, percent, scientific


@pytest.mark.parametrize(
    ("share", "digits", "expected"),
    [
        (0.12345, 3, "12.3%"),
        (0.5, 3, "50%"),
        (0, 3, "0%"),
        (0.996, 2, "100%"),
        (12.34, 3, "1,230%"),
        (2e-7, 3, "0.00002%"),
    ],
)
def test_a_percentage_has_no_exponent(share, digits, expected):
    assert percent(share, digits) == expected


def test_p_values_and_powers_of_ten_are_set_as_in_a_journal():
    assert list(map(p_text, [0.0009, 0.0314, 0.9995])) == ["p < .001", "p = .031", "p > .999"]
    assert list(map(scientific, [0.05, 5e-6, 1e-5])) == ["0.05", "5 × 10⁻⁶", "10⁻⁵"]
