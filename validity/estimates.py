"""Simulated estimation studies: is the verdict right, and do contrasts keep their error rates?

A study's `log_estimates` are people × items, in natural logarithms, with NaN for no answer.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import special, stats

import doxa
from doxa.result import Result
from validity.harness import DATA, Scenario

_CENTRE = 5.0
_CATEGORIES = 6
_NAMED = "No belief, or such errors are named"
_ANSWERS = {
    "No scaling": {"belief", "undecided"},
    "No belief": {"scaling", "undecided"},
    "Belief": {"belief", "both"},
}


@dataclass(frozen=True)
class Study:
    vectors: NDArray
    log_truth: NDArray
    log_estimates: NDArray
    trials: NDArray | None = None  # Of each item, where everyone had one order.

    def rows(self) -> pd.DataFrame:
        people, items = np.nonzero(~np.isnan(self.log_estimates))
        return pd.DataFrame(
            {
                "participant": people,
                "item": items,
                "estimate": np.exp(self.log_estimates[people, items]),
                "truth": np.exp(self.log_truth[items]),
                **({} if self.trials is None else {"trial": self.trials[items]}),
            }
        )

    def run(self, rng: Generator, rows: pd.DataFrame | None = None, **params: Any) -> Result:
        return doxa.run(
            "loocv",
            estimates=self.rows() if rows is None else rows,
            vectors=pd.DataFrame(self.vectors).add_prefix("x").rename_axis("item").reset_index(),
            seed=int(rng.integers(2**31)),
            **params,
        )


def _vectors(rng: Generator, n: int, dimensions: int = 100) -> NDArray:
    """Unit vectors like words': a shared direction, categories, and a falling spectrum."""
    spectrum = np.arange(1, dimensions + 1) ** -0.5
    centres = rng.normal(size=(_CATEGORIES, dimensions))[np.arange(n) % _CATEGORIES]
    x = (rng.normal(size=dimensions) + 0.8 * centres + rng.normal(size=(n, dimensions))) * spectrum
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def _standard(values: NDArray) -> NDArray:
    return (values - values.mean()) / values.std()


def _direction(rng: Generator, vectors: NDArray) -> NDArray:
    return _standard(vectors @ rng.normal(size=vectors.shape[1]))


def _answers(rng: Generator, means: NDArray, people: int = 40, noise: float = 0.4) -> NDArray:
    levels = rng.normal(0, 0.3, (people, 1))
    return _CENTRE + means + levels + rng.normal(0, noise, (people, len(means)))


def power_law(
    rng: Generator,
    n: int = 60,
    exponent: float = 0.6,
    *,
    beliefs: float = 0,
    item_noise: float = 0,
    spread: float = 0.9,
    **answering: Any,
) -> Study:
    """Half of the truth's variance is in the vectors. The other arguments are SDs of logarithms."""
    x = _vectors(rng, n)
    truth = spread * _standard(_direction(rng, x) + rng.normal(size=n))
    belief = _direction(rng, x)
    belief = _standard(belief - truth * (belief @ truth) / (truth @ truth))
    means = exponent * truth + beliefs * belief + rng.normal(0, item_noise, n)
    return Study(x, _CENTRE + truth, _answers(rng, means, **answering))


def beliefs(rng: Generator, n: int = 60, slope: float = 0.6, **answering: Any) -> Study:
    """Estimates follow the vectors alone. With a `slope` of 1 they are calibrated to the truth."""
    x = _vectors(rng, n)
    belief = 0.6 * _direction(rng, x)
    truth = slope * belief + rng.normal(0, 0.6, n)
    return Study(x, _CENTRE + truth, _answers(rng, belief, **answering))


@functools.cache
def _real_ratings() -> tuple[NDArray, NDArray]:
    """People × foods of standardised ratings of tastiness, and the foods' word vectors."""
    from gensim.models import KeyedVectors

    space = KeyedVectors.load_word2vec_format(DATA / "vectors" / "web-lg-subset.bin", binary=True)
    rows = pd.read_csv(DATA / "estimates" / "judgments.csv", keep_default_na=False)
    wide = rows[rows["domain"] == "tasty"].pivot_table("estimate", "participant", "item")
    wide = wide[[item for item in wide if item in space]]
    vectors = np.array([space.get_vector(item, norm=True) for item in wide], float)
    return (wide.to_numpy() - wide.mean().mean()) / wide.mean().std(), vectors


def real_beliefs(rng: Generator, n: int) -> Study:
    ratings, vectors = _real_ratings()
    items = rng.permutation(len(vectors))[:n]
    estimates = 0.4 * ratings[:, items]
    truth = 0.7 * np.nanmean(estimates, axis=0) + rng.normal(0, 0.5, len(items))
    return Study(vectors[items], _CENTRE + truth, _CENTRE + estimates)


def _with(study: Study, log_estimates: NDArray) -> Study:
    return replace(study, log_estimates=log_estimates)


def one_vast_truth(rng: Generator) -> Study:
    """An attention check, to which everyone gives the number that they are told to."""
    study = beliefs(rng, 40)
    truth, estimates = study.log_truth - 2, study.log_estimates - 2
    truth[0] = estimates[:, 0] = np.log(999)
    return Study(study.vectors, truth, estimates)


def heavy_tails(rng: Generator) -> Study:
    study = power_law(rng, noise=0)
    return _with(study, study.log_estimates + (0.4 * rng.standard_t(2, (40, 60))).clip(-40, 40))


def zeros(rng: Generator) -> Study:
    study = power_law(rng, exponent=0.5, spread=3, noise=0.8)
    return _with(study, np.where(rng.random((40, 60)) < 0.02, -np.inf, study.log_estimates))


def lists(rng: Generator, anchors: int, exponents: float = 0) -> Study:
    """Each person judges one category, and the anchors. `exponents` is the SD of their own."""
    study = power_law(rng, people=48)
    own = np.arange(48)[:, None] % _CATEGORIES == np.arange(60) % _CATEGORIES
    own[:, :anchors] = True
    quirks = rng.normal(0, 0.5, (48, 1))
    quirks = quirks + rng.normal(0, exponents, (48, 1)) * (study.log_truth - _CENTRE)
    return _with(study, np.where(own, study.log_estimates + quirks, np.nan))


def overlapping_lists(rng: Generator, beliefs: float = 0) -> Study:
    """Each of 24 people judges three neighbouring categories, with an exponent of their own."""
    study = power_law(rng, 120, beliefs=beliefs, people=24, noise=0.25)
    judged = (np.arange(120) - np.arange(24)[:, None]) % _CATEGORIES < 3
    own = rng.normal(0, 0.3, (24, 1)) * (study.log_truth - _CENTRE)
    return _with(study, np.where(judged, study.log_estimates + own, np.nan))


def careless(rng: Generator) -> Study:
    """A fifth of the people answer at random, and the rest know the truth."""
    study = power_law(rng, exponent=1)
    study.log_estimates[:8] = rng.normal(_CENTRE, 1, (8, 60))
    return study


def rounded(rng: Generator) -> Study:
    """Everyone gives one significant digit."""
    study = power_law(rng, exponent=1, noise=0.2)
    unit = 10 ** np.floor(study.log_estimates / np.log(10))
    return _with(study, np.log(np.round(np.exp(study.log_estimates) / unit) * unit))


def other_units(rng: Generator) -> Study:
    """A tenth of the people answer in thousands, and a third of all answers are skipped."""
    study = power_law(rng, exponent=1)
    study.log_estimates[:4] -= np.log(1000)
    return _with(study, np.where(rng.random((40, 60)) < 0.33, np.nan, study.log_estimates))


def noisy_truths(rng: Generator, n: int = 60) -> Study:
    study = power_law(rng, n, exponent=1)
    return replace(study, log_truth=study.log_truth + rng.normal(0, 0.5, n))


def unequal_noise(rng: Generator) -> Study:
    """One category's items are five times as noisy as the others."""
    study = power_law(rng)
    sd = np.where(np.arange(60) % _CATEGORIES == 0, 0.5, 0.1)
    return _with(study, study.log_estimates + rng.normal(0, sd))


def ceiling(rng: Generator) -> Study:
    """A slider ends below the highest fifth of the answers."""
    study = power_law(rng, people=100)
    return _with(study, np.minimum(study.log_estimates, np.quantile(study.log_estimates, 0.8)))


def blocked_drift(rng: Generator) -> Study:
    """Everyone judges the categories in one order, and answers rise by a third as they go."""
    study = power_law(rng)
    return _with(study, study.log_estimates + 0.3 * (np.arange(60) % _CATEGORIES) / 5)


def in_one_order(rng: Generator, drift: float, beliefs: float = 0) -> Study:
    """Everyone judges the categories in one order, and the table numbers the trials."""
    study = power_law(rng, beliefs=beliefs)
    trials = stats.rankdata(np.arange(60) % _CATEGORIES, "ordinal")
    return replace(study, log_estimates=study.log_estimates + drift * trials / 60, trials=trials)


def own_exponents(rng: Generator) -> Study:
    """People's exponents have a mean of 0.6 and an SD of 0.3, which could pass for guesses."""
    study = power_law(rng)
    own = rng.normal(0, 0.3, (40, 1)) * (study.log_truth - _CENTRE)
    return _with(study, study.log_estimates + own)


def guessing(rng: Generator) -> Study:
    """Everyone knows a random 60% of the items, and guesses a typical value for the rest."""
    study = power_law(rng, exponent=1)
    guesses = _answers(rng, np.zeros(60))
    return _with(study, np.where(rng.random((40, 60)) < 0.6, study.log_estimates, guesses))


def percentages(rng: Generator) -> Study:
    """Whole percentages that are right but for noise of 15 points, on a scale from 1 to 100."""
    x = _vectors(rng, 60)
    log_odds = 1.2 * _standard(_direction(rng, x) + rng.normal(size=60)) - 0.5
    truth = (100 * special.expit(log_odds)).clip(1, 99)
    return Study(x, np.log(truth), np.log(rng.normal(truth, 15, (40, 60)).round().clip(1, 100)))


def listed_twice(rng: Generator) -> Study:
    """Each of 30 items, with its own error, is there under two names."""
    study = power_law(rng, 30, item_noise=0.3)
    estimates = np.tile(study.log_estimates, 2) + rng.normal(0, 0.2, (40, 60))
    return Study(np.tile(study.vectors, (2, 1)), np.tile(study.log_truth, 2), estimates)


def skipped_when_large(rng: Generator) -> Study:
    study = power_law(rng, exponent=1)
    skipped = rng.random((40, 60)) < special.expit(2 * (study.log_estimates - _CENTRE - 0.8))
    return _with(study, np.where(skipped, np.nan, study.log_estimates))


def _verdict(
    name: str, answer: str, simulate: Callable[[Generator], Study], demand: float | None = 0.9
) -> Scenario:
    def is_right(rng: Generator) -> bool:
        return simulate(rng).run(rng).summary["verdict"] in _ANSWERS.get(answer, {answer})

    is_real = "Real ratings" in name
    runs = 30 if demand is None or is_real else 60
    return Scenario(name, answer, is_right, demand, runs, quick_runs=2, needs_data=is_real)


def _truth_errors_are_named(rng: Generator, n: int) -> bool:
    """Belief is not claimed, or errors no larger than the real ones are given as a rival cause."""
    summary = noisy_truths(rng, n).run(rng, individuals=False).summary["domains"]["all"]
    return summary["belief_p"] > 0.025 or (summary["mimicking_truth_error"] or 1) <= 0.5


def _belief_stands(rng: Generator) -> bool:
    summary = power_law(rng, 60, 0.5, beliefs=0.25).run(rng).summary["domains"]["all"]
    return summary["belief_p"] <= 0.025 and summary["mimicking_truth_error"] is None


def _contrast(
    name: str, measure: str, effect: float, within: bool, treated: int = 20, demand: float = 0.9
) -> Scenario:
    """The treatment multiplies errors by 1 − `effect`, and shifts each item by its own amount."""

    def is_right(rng: Generator) -> bool:
        truth, errors = rng.normal(_CENTRE, 1, 30), rng.normal(0, 0.4, 30)
        skill, levels = rng.lognormal(0, 0.25, (40, 1)), []
        for level, people in enumerate([np.arange(treated, 40), np.arange(treated)]):
            own = errors + rng.normal(0, 0.2, 30) + skill * rng.normal(0, 0.5, (40, 30))
            study = Study(np.empty(0), truth, truth + own * (1 - effect * level))
            rows = study.rows().assign(condition=level)
            levels.append(rows if within else rows[rows["participant"].isin(people)])
        result = doxa.run("loocv", estimates=pd.concat(levels), by="condition", seed=1)
        p = result.tables["contrasts"].set_index("measure").loc[measure, "p"]
        return (p < 0.05) == bool(effect)

    runs = 200 if measure == "exponent" else 100  # Its false alarms are nearest to the demand.
    return Scenario(name, "A difference" if effect else "No difference", is_right, demand, runs)


def _interval_covers(rng: Generator) -> bool:
    """The truth explains half of the variance. A line fitted to 59 items explains 0.48."""
    truth = rng.normal(100, 10, 60)
    study = Study(np.empty(0), np.log(truth), np.log(truth + rng.normal(0, 10, (1, 60))))
    row = doxa.run("loocv", estimates=study.rows(), models="linear").tables["accuracy"].iloc[0]
    return row["r2_low"] < 0.48 < row["r2_high"]


def _at(simulate: Callable[..., Any], *arguments: Any, **keywords: Any) -> Callable[..., Any]:
    return lambda rng: simulate(rng, *arguments, **keywords)


SCENARIOS = [
    _verdict("Beliefs linear in the vectors, 30 items", "No scaling", _at(beliefs, 30)),
    _verdict("Real ratings as beliefs, 30 items", "belief", _at(real_beliefs, 30), None),
    _verdict("Real ratings as beliefs, 60 items", "belief", _at(real_beliefs, 60), 0.7),
    _verdict("Real ratings as beliefs, all items", "belief", _at(real_beliefs, 200)),
    _verdict("Calibrated beliefs, 193 items", "No scaling", _at(beliefs, 193, slope=1)),
    _verdict("Beliefs and one truth of 999, 40 items", "No scaling", one_vast_truth),
    _verdict("Exponent 0.5 with beliefs", "both", _at(power_law, 60, 0.5, beliefs=0.25), 0.7),
    _verdict(
        "Exponent 0.5 with beliefs, 193 items", "both", _at(power_law, 193, 0.5, beliefs=0.25)
    ),
    _verdict("Exponent 0.6", "scaling", power_law),
    _verdict("Exponent 0.6, t₂ noise", "scaling", heavy_tails),
    _verdict("Exponent 0.6, item noise", "No belief", _at(power_law, item_noise=0.3)),
    _verdict("Exponent 0.5, wide range, zeros", "scaling", zeros),
    _verdict("Category lists, disconnected", "No belief", _at(lists, 0)),
    _verdict("Category lists, anchored", "No belief", _at(lists, 6)),
    _verdict("Truth plus item noise", "undecided", _at(power_law, 60, 1, item_noise=0.4)),
    _verdict("Noise", "undecided", _at(power_law, 60, 0)),
    _verdict("Exponent 0.6, 20 items, 8 people", "No belief", _at(power_law, 20, people=8)),
    _verdict("Exponent 1.4", "scaling", _at(power_law, 60, 1.4)),
    _verdict("A fifth answer at random", "undecided", careless),
    _verdict("Answers rounded to one digit", "undecided", rounded),
    _verdict("A tenth answer in thousands, with gaps", "undecided", other_units),
    _verdict("Percentages with additive noise", "undecided", percentages),
    _verdict("Large answers are skipped", "undecided", skipped_when_large),
    _verdict("Each item is listed twice", "No belief", listed_twice),
    _verdict("One category is noisier", "No belief", unequal_noise),
    _verdict("A slider's ceiling, 100 people", "No belief", ceiling),
    _verdict("Category lists, people's exponents vary", "No belief", _at(lists, 0, 0.25)),
    _verdict("Overlapping lists, people's exponents vary", "No belief", overlapping_lists),
    _verdict("The same, with beliefs", "Belief", _at(overlapping_lists, 0.12)),
    _verdict("Errors in the true values, by the verdict alone", "undecided", noisy_truths, None),
    Scenario("Errors in the true values", _NAMED, _at(_truth_errors_are_named, 60), 0.9, 60, 2),
    Scenario("The same, 200 items", _NAMED, _at(_truth_errors_are_named, 200), 0.9, 30, 2),
    Scenario("Beliefs unrelated to the truth", "Belief, unqualified", _belief_stands, 0.7, 60, 2),
    _verdict("Drift in one order, trials numbered", "No belief", _at(in_one_order, 0.3)),
    _verdict("Beliefs in one order, trials numbered", "both", _at(in_one_order, 0, 0.25), 0.7),
    _verdict("Drift in one order, which is not recorded", "No belief", blocked_drift, None),
    _verdict("Everyone guesses 40% of the items", "undecided", guessing),
    _verdict("People's exponents vary about 0.6", "scaling", own_exponents),
    _contrast("Two groups, equal error", "ome", 0, within=False),
    _contrast("Two groups, equal exponent", "exponent", 0, within=False, demand=0.88),
    _contrast("4 people against 36, equal error", "ome", 0, within=False, treated=4),
    _contrast("Before and after, equal signed error", "signed_error", 0, within=True),
    _contrast("Before and after, equal rank correlation", "rank_correlation", 0, within=True),
    _contrast("Two groups, 30% less error", "ome", 0.3, within=False),
    Scenario("A linear law with noise", "The interval of R² covers", _interval_covers, 0.9, 100),
]
