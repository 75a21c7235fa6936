"""What can move a group's M-ratio although its metacognition is the same, and by how much.

`padding_bias`: where errors are few, the padding of the counts lowers it.
`variance_bias`: meta-d′ assumes that the two stimuli's evidence has one variance. Where it has not,
as in recognition memory, even an ideal observer's M-ratio is 1 less this.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

LEAST_MEAN_ERRORS = 3
CEILING, LARGE_BIAS = 0.95, 0.1


def has_too_few_errors(trials: NDArray, accuracy: NDArray, padding_bias: NDArray) -> bool:
    """Whether padding would decide a group's M-ratio. The arguments are (people,).

    Ideal observers get about 0.5 with one error each. At the ceiling, more errors may not help, as
    they all get the lowest rating. `padding_bias` then understates the bias.
    """
    if np.mean(trials * (1 - accuracy)) < LEAST_MEAN_ERRORS:
        return True
    return accuracy.mean() > CEILING and np.nan_to_num(padding_bias).mean() > LARGE_BIAS


def allowance(padding_bias: float) -> float:
    """The most by which padding has lowered an M-ratio, or a difference of two.

    A large `padding_bias` means ratings that no error got. In simulations of people who seldom give
    a high rating, the true bias was then up to twice as large.
    """
    return 2 * padding_bias if abs(padding_bias) > LARGE_BIAS else padding_bias


def allowing_for_bias(
    row: dict[str, Any], padding_bias: float, variance_bias: float
) -> dict[str, Any]:
    """An M-ratio's `row`, or a difference's, with the range from `least` to `most` that claims use.

    The interval from `low` to `high` takes in the padding's part, as `widening`, once that is more
    than its own half-width. Below that it still covers the truth.
    """
    padding, low, high = allowance(padding_bias), row["low"], row["high"]
    widening = padding if abs(padding) > (high - low) / 2 else 0
    return row | {
        "low": low + min(0, widening),
        "high": high + max(0, widening),
        "least": low + min(0, padding) + min(0, variance_bias),
        "most": high + max(0, padding) + max(0, variance_bias),
        "widening": widening,
        "padding_bias": padding_bias,
        "variance_bias": variance_bias,
    }


def beyond_padding(row: dict[str, Any]) -> float:
    """The value nearest to 0 between a difference and that difference plus any `widening`."""
    low, high = sorted([row["estimate"], row["estimate"] + row.get("widening", 0)])
    return min(max(low, 0), high)


def ideal_counts(counts: NDArray) -> NDArray:
    """What an ideal observer with each group's choices and ratio of variances would count.

    `counts`: (groups, stimulus, response, ratings), padded. An ideal observer's ROC is straight in
    z scores, and its slope is the ratio of the two SDs. So the group's points are moved onto the
    line that has their slope and passes through the point of the choice itself.
    """
    ratings, trials = counts.shape[3], counts.sum(axis=(2, 3))[..., None]
    # From sure of the first answer to sure of the second.
    ordered = np.concatenate([counts[:, :, 0, ::-1], counts[:, :, 1]], axis=2)
    shares = ordered.cumsum(axis=2)[..., :-1] / trials
    z = ndtri(shares)
    # The inverse of each point's sampling variance, to a constant.
    weights = 1 / (shares * (1 - shares) * np.exp(z * z) / trials).sum(axis=1, keepdims=True)
    centred = z - (weights * z).sum(axis=2, keepdims=True) / weights.sum(axis=2, keepdims=True)
    spread = np.sqrt((weights * centred**2).sum(axis=2, keepdims=True))
    choice = z[..., [ratings - 1]]
    with np.errstate(invalid="ignore"):  # One rating has no spread.
        line = choice + spread * ((z - choice) / spread).mean(axis=1, keepdims=True)
    ideal = trials * np.diff(ndtr(line), prepend=0, append=1)
    return np.stack([ideal[..., ratings - 1 :: -1], ideal[..., ratings:]], axis=2)
