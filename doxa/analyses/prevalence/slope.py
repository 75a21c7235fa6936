"""The slippery-slope test: do those who hold a belief score higher than those who do not?"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special

from doxa.analyses.prevalence.beliefs import Beliefs, Comparable
from doxa.analyses.survey.design import Design, Matrix
from doxa.analyses.survey.means import ALPHA
from doxa.numerics.contrasts import holm, ratio, t_interval, two_sided_p

FEWEST = 5
# A share of the weight that is met exactly must not be missed by rounding.
JUST_UNDER = 1 - 1e-9


@dataclass(frozen=True)
class Contrast:
    """An entry for each statement. `n` and `mean` are (statements, 2): others, then believers.

    The test is NaN with under `FEWEST` people on a side, or where the scores never vary.
    """

    n: np.ndarray
    mean: np.ndarray
    se: np.ndarray
    df: np.ndarray

    @property
    def difference(self) -> np.ndarray:
        return self.mean[:, 1] - self.mean[:, 0]

    def columns(self, one_sided: bool = False) -> dict[str, np.ndarray]:
        t = self.difference / self.se
        p = special.stdtr(self.df, -t) if one_sided else two_sided_p(t, self.df)
        low, high = t_interval(self.difference, self.se, self.df)
        interval = {"difference": self.difference, "se": self.se, "low": low, "high": high}
        return interval | {"df": self.df, "p": p, "p_holm": holm(p)}


def compare_sides(
    design: Design, beliefs: Beliefs, scores: np.ndarray, kept: np.ndarray | None = None
) -> tuple[Contrast, Matrix]:
    """Believers' mean score less the others', and people's influence on it: (people, statements).

    `scores` and `kept` are (entries,). `kept`, from 0 to 1, multiplies an entry's weight.
    """
    side = 2 * beliefs.statement.astype(np.intp) + beliefs.held
    kept = np.ones(len(side)) if kept is None else kept
    weights = beliefs.of_person(design.weights) * kept

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(side, values, 2 * beliefs.shape[1]).reshape(-1, 2)

    n, total = sums(kept > 0).astype(int), sums(weights)
    mean, size = ratio(sums(weights * scores), total), ratio(total**2, sums(weights**2))
    deviations = scores - np.nan_to_num(mean).take(side)
    signed = np.nan_to_num(ratio(np.array([-1, 1]), total)).take(side)
    influence = beliefs.matrix(kept * deviations * signed)
    # A few believers often agree by chance, and then their own spread is far too small. So the
    # variance is at least what the spread of both sides together implies.
    within = ratio(sums(weights * deviations**2).sum(axis=1), total.sum(axis=1))
    variance = np.maximum(design.variances(influence), within * (1 / size).sum(axis=1))
    df = (1 / size).sum(axis=1) ** 2 / ratio(1 / size**2, size - 1).sum(axis=1)
    df = np.minimum(df, design.df)
    if design.clustered:
        for count, on_side in zip(n.T, (~beliefs.held, beliefs.held), strict=True):
            df = np.minimum(df, design.degrees_of_freedom(count, beliefs.sparse(kept * on_side)))
    tested = (n.min(axis=1) >= FEWEST) & (within > 1e-20) & (df > 0)
    se, df = np.where(tested, [np.sqrt(variance), df], np.nan)
    return Contrast(n, mean, se, df), influence


def unadjusted_slopes(design: Design, sample: Comparable) -> dict[str, np.ndarray]:
    """Columns of `slippery_slope`. The inclusive test counts a statement in its own score."""
    beliefs = sample.beliefs.where(sample.beliefs.of_person(sample.beliefs.rated > 1))
    # A person's score on the other statements, as one of the others and as a believer.
    others = np.maximum(beliefs.count[:, None] - [0, 1], 0)
    if sample.in_shares:
        others = others / np.maximum(beliefs.rated - 1, 1)[:, None]
    levels, level = np.unique(others, return_inverse=True)
    level = level.take(beliefs.of_person(2 * np.arange(len(others))) + beliefs.held)
    fair = compare_sides(design, beliefs, levels[level])[0]
    if sample.in_shares:
        shares = beliefs.of_person(ratio(beliefs.count, beliefs.rated))
        inclusive = compare_sides(design, beliefs, shares)[0].columns()
    else:
        inclusive = replace(fair, mean=fair.mean + np.array([0, 1])).columns()
    columns = fair.columns()
    columns |= {
        f"inclusive_{name}": inclusive[name] for name in ("difference", "se", "p", "p_holm")
    }
    quartiles = _quantiles(beliefs, design.weights, levels, level, [0.25, 0.5, 0.75])
    medians = _quantiles(beliefs, np.ones(len(others)), levels, level, [0.5])
    boxes = np.dstack([quartiles, medians])
    for held, side in ((1, "believers"), (0, "others")):
        columns |= {f"{side}_n": fair.n[:, held], f"{side}_mean": fair.mean[:, held]}
        for index, name in enumerate(("q1", "median", "q3", "unweighted_median")):
            columns[f"{side}_{name}"] = boxes[:, held, index]
    return columns


def count_slopes(columns: dict[str, np.ndarray]) -> dict[str, int]:
    def clear(prefix: str, sign: int = 1) -> int:
        upward = sign * columns[f"{prefix}difference"] > 0
        return int((upward & (columns[f"{prefix}p_holm"] < ALPHA)).sum())

    return {
        "slopes_tested": int(np.isfinite(columns["p"]).sum()),
        "adjusted_slopes_tested": int(np.isfinite(columns["adjusted_p"]).sum()),
        "slippery_slopes": clear("adjusted_"),
        "unadjusted_slopes": clear(""),
        "reverse_slopes": clear("", -1),
        "slippery_slopes_if_inclusive": clear("inclusive_"),
    }


def _quantiles(
    beliefs: Beliefs, weights: np.ndarray, levels: np.ndarray, level: np.ndarray, at: list[float]
) -> np.ndarray:
    """(statements, 2, at): the lowest score at or below which lies that share of a side's weight.

    The entries' scores are `levels[level]`, and `levels` ascend.
    """
    sides, side = 2 * beliefs.shape[1], 2 * beliefs.statement + beliefs.held
    if sides * len(levels) < len(side):
        # Many people share each score, and counting is quicker than sorting.
        sums = np.bincount(level * sides + side, beliefs.of_person(weights), sides * len(levels))
        table = sparse.csc_array(sums.reshape(-1, sides))
    else:
        table = sparse.csc_array((beliefs.of_person(weights), (level, side)), (len(levels), sides))
    used = np.flatnonzero(np.diff(table.indptr))
    shares = table.data / table.sum(axis=0).repeat(np.diff(table.indptr))
    goals = np.arange(len(used))[:, None] + JUST_UNDER * np.array(at)
    quantiles = np.full((sides, len(at)), np.nan)
    quantiles[used] = levels[table.indices[np.searchsorted(shares.cumsum(), goals)]]
    return quantiles.reshape(-1, 2, len(at))
