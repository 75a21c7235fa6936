import numpy as np
import pytest

from doxa.errors import InputError
from doxa.tables.bands import band_indices, cut_bands, named_bands


def banded(numbers, bands):
    return [bands[i].label if i >= 0 else None for i in band_indices(np.array(numbers), bands)]


@pytest.mark.parametrize(
    "labels",
    [
        ["under 30", "30-54", "55+"],
        ["<30", "30 to 54", "55 or older"],
        ["29 and under", "30–54 years", "Over 54"],
        ["Less than $30", "$30 to under $55", "≥55"],
        ["55_plus", "30-54", "up to 29"],
    ],
)
def test_labels_name_bands(labels):
    bands = named_bands([*labels, "Prefer not to say"])
    assert band_indices(np.array([29, 29.5, 30, 54.9, 55, np.nan]), bands).tolist() == [
        *(0, 0, 1, 1, 2, -1)
    ]


def test_single_numbers_are_bands_only_beside_a_range():
    assert named_bands(["1", "2", "3"]) == []
    assert banded([0, 1, 2, 7], named_bands(["3+", "2", "1"])) == [None, "1", "2", "3+"]


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        (["18-29", "35+"], "gap at 30"),
        (["18-40", "35+"], "overlap at 35"),
        (["18-20", "20+"], "overlap at 20"),
    ],
)
def test_gaps_and_overlaps_are_refused(labels, fault):
    with pytest.raises(InputError, match=fault):
        banded([20], named_bands(labels))


def test_a_shared_end_that_nobody_has_is_no_overlap():
    assert banded([9.9, 10.5], named_bands(["0-10", "10-20"])) == ["0-10", "10-20"]


def test_cut_points_start_their_bands():
    assert banded([17, 18, 29, 30, 65], cut_bands([18, 30, 65])) == [
        *("under 18", "18-29", "18-29", "30-64", "65+")
    ]
    assert banded([0.3], cut_bands([0, 0.5])) == ["0 to under 0.5"]
    with pytest.raises(InputError, match="rising"):
        cut_bands([30, 18])
