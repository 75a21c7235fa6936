"""Studies in which we know what certainty follows, if anything."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import doxa
from doxa.analyses.certainty.example import simulate
from doxa.analyses.certainty.names import MODELS, TIME
from doxa.result import Result
from validity.harness import DATA, Scenario

Rng = np.random.Generator
Simulate = Callable[[Rng], pd.DataFrame]
_LEARNER = {"alpha": 0.64, "beta": 0}


def _run(trials: pd.DataFrame, **params: Any) -> Result:
    return doxa.run("certainty", trials=trials, **params)


def _z(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return (values - values.mean()) / values.std(ddof=1)


def _drift(rng: Rng, trials: pd.DataFrame, rho: float) -> np.ndarray:
    """Stationary AR(1) noise of unit variance in each sequence. Sequences have one length."""
    shocks = rng.normal(size=len(trials)).reshape(-1, trials["trial"].max())
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], shocks).ravel()


def _each(rng: Rng, groups: pd.Series, sd: float = 1) -> np.ndarray:
    """One normal draw for each group, at each of its rows."""
    codes, names = pd.factorize(groups)
    return rng.normal(0, sd, len(names))[codes]


def _learning(
    rng: Rng, people: int, length: int, runs: int = 1, conditions: int = 1
) -> pd.DataFrame:
    """People of differing `ability` who improve over trials. `recent` is local_accuracy_3."""
    sequence, position = np.divmod(np.arange(people * runs * length), length)
    person = sequence // runs
    ability = rng.normal(0, 0.6, people)[person]
    correct = rng.random(len(person)) < expit(ability + 1.5 * position / length)
    trials = pd.DataFrame(
        {
            "participant": person,
            "condition": person % conditions,
            "run": sequence % runs,
            "trial": position + 1,
            "correct": correct,
            "sequence": sequence,
            "ability": ability,
        }
    )
    return trials.assign(recent=_recent(trials))


def _recent(trials: pd.DataFrame) -> np.ndarray:
    correct = trials["correct"].to_numpy(float).reshape(-1, trials["trial"].max())
    return lfilter([0, 1, 1, 1], [1], correct).ravel()


def _concepts(rng: Rng, people: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The paper's design with no certainty yet, and its predictors."""
    trials = simulate(rng, people).drop(columns="certainty")
    return trials, _run(trials, **_LEARNER).tables["predictors"]


def _rated(rng: Rng, trials: pd.DataFrame, signal: Any, rho: float = 0.5) -> pd.DataFrame:
    noise = _each(rng, trials["participant"]) + _drift(rng, trials, rho)
    return trials.assign(certainty=signal + noise)


@functools.cache
def _real_trials() -> pd.DataFrame:
    return pd.read_csv(DATA / "learning/confidence.csv")


def _shifted(rng: Rng) -> pd.DataFrame:
    trials = _real_trials()
    sequences = trials.groupby(["participant", "condition", "run"])["certainty"]
    return trials.assign(certainty=sequences.transform(lambda y: np.roll(y, rng.integers(len(y)))))


def _drifting(rng: Rng) -> pd.DataFrame:
    return _rated(rng, _learning(rng, 12, 60), 0, rho=0.8)


def _run_offsets(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 20, 15, runs=8)
    return _rated(rng, trials, _each(rng, trials["sequence"]), rho=0)


def _own_slopes(rng: Rng, mean: float = 0) -> pd.DataFrame:
    trials = _learning(rng, 12, 60)
    slopes = mean + _each(rng, trials["participant"], 0.4)
    return _rated(rng, trials, slopes * _z(trials["recent"]), rho=0)


def _mean_curve(rng: Rng) -> pd.DataFrame:
    trials, predictors = _concepts(rng, 60)
    return _rated(rng, trials, -_z(predictors.groupby("trial")["entropy"].transform("mean")), 0)


def _able_and_sure(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 80, 10)
    return _rated(rng, trials, 3 * trials["ability"])


def _random_walks(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 25, 200)
    return trials.assign(certainty=rng.standard_t(2, (25, 200)).cumsum(axis=1).ravel())


def _sticky_answers(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 30, 40, runs=2)
    answers = _drift(rng, trials, 0.9) + _each(rng, trials["participant"]) > 0
    clicker = trials["participant"] < 6
    return trials.assign(certainty=np.where(clicker, rng.random(len(trials)) < 0.5, answers))


def _one_prolific_person(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 30, 30)
    many = trials["participant"] < 15
    trials = _rated(rng, trials, many * _z(trials["recent"]))
    return trials.assign(run=trials["sequence"], participant=trials["participant"].mask(many, 0))


def _stopping_at_criterion(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 60, 40)
    trials = _rated(rng, trials, 2 * expit((trials["trial"] - 12) / 3))
    reached = (
        ((trials["recent"] == 3) & (trials["trial"] > 10)).groupby(trials["sequence"]).cummax()
    )
    return trials[~reached]


def _skipped_ratings(rng: Rng) -> pd.DataFrame:
    trials = _rated(rng, trials := _learning(rng, 40, 30), np.log(trials["trial"]))
    skipped = rng.random(len(trials)) < np.where(trials["correct"], 0.1, 0.5)
    return trials.assign(certainty=trials["certainty"].mask(skipped))


def _ceiling(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 40, 30)
    trials = _rated(rng, trials, 3 + trials["trial"] / 10 + trials["ability"])
    return trials.assign(certainty=trials["certainty"].round().clip(1, 5))


def _able_people_rise_faster(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 60, 30)
    return _rated(rng, trials, (1 + trials["ability"]) * trials["trial"] / 15)


def _condition_curves(rng: Rng) -> pd.DataFrame:
    trials = simulate(rng, 200)
    rates = 0.5 + _each(rng, trials["condition"], 0.5)
    return _rated(rng, trials, rates * _z(np.log(trials["trial"])))


def _difficulty(rng: Rng, slope: float = 0, categories: bool = False) -> pd.DataFrame:
    """Hard stretches lower both accuracy and certainty."""
    trials = _learning(rng, 40, 40)
    hardness = _drift(rng, trials, 0.7)
    if categories:
        # The middle level is the hardest, so no one slope could stand for the three.
        level = np.digitize(hardness, [-0.5, 0.5])
        hardness, trials["difficulty"] = level - 1, np.array(["a", "c", "b"])[level]
    else:
        trials["difficulty"] = hardness
    trials["correct"] = rng.random(len(trials)) < expit(1 + trials["ability"] - 1.5 * hardness)
    slopes = slope * (1 + _each(rng, trials["participant"], 0.5))
    return _rated(rng, trials, slopes * _z(_recent(trials)) - hardness)


def _sensing_and_rising(rng: Rng) -> pd.DataFrame:
    """People sense when they are right, and grow surer, but take no account of their record."""
    trials = _learning(rng, 60, 24)
    return _rated(rng, trials, 0.6 * trials["correct"] + np.minimum(trials["trial"], 5) / 3)


def _few_and_skewed(rng: Rng) -> pd.DataFrame:
    trials = _learning(rng, 6, 100)
    return trials.assign(certainty=np.exp(_drift(rng, trials, 0.9)))


def _names(study: Simulate, *allowed: str | None, **params: Any) -> Callable[[Rng], bool]:
    return lambda rng: _run(study(rng), **params).summary["best_predictor"] in allowed


def _covers(study: Simulate, slope: float, **params: Any) -> Callable[[Rng], bool]:
    def is_right(rng: Rng) -> bool:
        ranking = _run(study(rng), **params).tables["ranking"].set_index("predictor")
        return bool(
            ranking["low"]["local_accuracy_3"] < slope < ranking["high"]["local_accuracy_3"]
        )

    return is_right


def _any_predictor(rng: Rng, people: int) -> tuple[str, dict[str, Any]]:
    """The predictor that certainty follows, and the job's summary."""
    trials, predictors = _concepts(rng, people)
    name = rng.choice([name for name in MODELS if name in predictors])
    return name, _run(_rated(rng, trials, 0.4 * _z(predictors[name]))).summary


def _keeps_the_truth(rng: Rng) -> bool:
    name, summary = _any_predictor(rng, 40)
    return name in summary["best_set"]


def _power(people: int) -> Scenario:
    def is_right(rng: Rng) -> bool:
        return _any_predictor(rng, people)[1]["best_predictor"] is not None

    return Scenario(f"Any predictor, slope 0.4, {people} × 24", "Some winner", is_right, None, 40)


def _verdict(behaviour: float, learner: float, people: int, wanted: str) -> Callable[[Rng], bool]:
    def is_right(rng: Rng) -> bool:
        trials, predictors = _concepts(rng, people)
        # Scaled within people, since intercepts absorb the rest: equal slopes then fit equally.
        pair = predictors[["local_accuracy_3", "entropy"]]
        pair = pair - pair.groupby(predictors["participant"]).transform("mean")
        signal = behaviour * _z(pair["local_accuracy_3"]) - learner * _z(pair["entropy"])
        return bool(_run(_rated(rng, trials, signal)).summary["verdict"] == wanted)

    return is_right


def _credits_behaviour_beyond_difficulty(rng: Rng) -> bool:
    result = _run(_difficulty(rng, 0.4), covariates=["difficulty"])
    return bool(result.summary["best_family"] == "behavioural")


def _record_is_not_credited(rng: Rng) -> bool:
    return bool(_run(_sensing_and_rising(rng)).summary["best_family"] != "behavioural")


def _said_to_follow_the_learner(trials: pd.DataFrame) -> bool:
    return "People did better" in _run(trials.drop(columns="certainty")).finding


def _practice_is_not_credited(rng: Rng) -> bool:
    trials = simulate(rng, 40)
    right = rng.random(len(trials)) < expit(
        _each(rng, trials["participant"]) + trials["trial"] / 10
    )
    response = trials["label"].where(right, 1 - trials["label"])
    return not _said_to_follow_the_learner(trials.assign(response=response))


def _true_winner_stands(rng: Rng) -> bool:
    trials, predictors = _concepts(rng, 100)
    name = rng.choice(["total_correct", "local_accuracy_5", "domain_entropy", "kl_divergence"])
    family = _run(_rated(rng, trials, 0.6 * _z(predictors[name]))).summary["best_family"]
    return family not in (None, "time")


def _learner_is_named_with_one_order(rng: Rng) -> bool:
    """Everyone in a condition sees its objects in the same order."""
    trials, predictors = _concepts(rng, 10)
    trials = pd.concat([trials.assign(participant=trials["participant"] + c) for c in "abcdefghij"])
    trials["response"] = trials["label"].where(rng.random(len(trials)) < 0.7, 1 - trials["label"])
    signal = np.tile(-0.6 * _z(predictors["domain_entropy"]), 10)
    return bool(_run(_rated(rng, trials, signal), **_LEARNER).summary["best_family"] == "learner")


def _one_rating_of_nothing(rng: Rng) -> pd.DataFrame:
    trials = simulate(rng, 200, feedback="simultaneous").query("trial <= 8")
    rating = _each(rng, trials["participant"]) + _each(rng, trials["condition"], 0.5)
    return trials.assign(certainty=rating)


def _no_winner(name: str, study: Simulate, runs: int = 60, **params: Any) -> Scenario:
    return Scenario(name, "No winner", _names(study, None, **params), 0.95, runs)


def _time_or_none(name: str, study: Simulate, runs: int = 60, demand: float = 0.95) -> Scenario:
    return Scenario(name, "Time or no winner", _names(study, None, *TIME), demand, runs)


_HELD: dict[str, Any] = {"covariates": ["difficulty"]}
SCENARIOS = [
    Scenario(
        "Real ratings, each series shifted circularly",
        "No winner",
        _names(_shifted, None),
        0.95,
        needs_data=True,
    ),
    _no_winner("AR(1) 0.8, 12 people × 60 trials", _drifting, 100),
    _no_winner("Run offsets of SD 1, 20 × 8 runs × 15", _run_offsets, 100),
    _no_winner("Slopes 0 ± 0.4, 12 × 60", _own_slopes, 100),
    _time_or_none("Certainty follows entropy's mean curve, 60 × 24", _mean_curve, 100),
    Scenario(
        "Slopes 0.4 ± 0.4, 12 × 60",
        "Interval covers",
        _covers(functools.partial(_own_slopes, mean=0.4), 0.4),
        0.9,
        200,
    ),
    Scenario("Any predictor, slope 0.4, AR(1) 0.5, 40 × 24", "In the set", _keeps_the_truth, 0.9),
    Scenario(
        "Both families equally, 60 × 24", "Undecided", _verdict(0.3, 0.3, 60, "undecided"), 0.9
    ),
    Scenario("The example", "Named", _names(simulate, "local_accuracy_5"), 0.95, 20, 1),
    Scenario(
        "Behaviour alone, slope 0.5, 100 × 24",
        "Behavioural",
        _verdict(0.5, 0, 100, "behavioural"),
        0.8,
        20,
        2,
    ),
    Scenario(
        "The learner alone, slope 0.5, 300 × 24",
        "Learner",
        _verdict(0, 0.5, 300, "learner"),
        0.8,
        20,
        2,
    ),
    _no_winner("Difficulty drives both, as a covariate, 40 × 40", _difficulty, **_HELD),
    _no_winner(
        "The same, in three categories", functools.partial(_difficulty, categories=True), **_HELD
    ),
    Scenario(
        "Slopes 0.4 ± 0.2 beyond the covariate",
        "Behaviour named",
        _credits_behaviour_beyond_difficulty,
        0.9,
        40,
    ),
    Scenario(
        "Slopes 0.4 ± 0.2 beside the covariate",
        "Interval covers",
        _covers(functools.partial(_difficulty, slope=0.4), 0.4, **_HELD),
        0.9,
    ),
    _no_winner("Able people are surer throughout, 80 × 10", _able_and_sure),
    _no_winner("Random walks with t₂ steps, 25 × 200", _random_walks),
    _no_winner("Skewed, drifting ratings, 6 × 100", _few_and_skewed),
    _no_winner("Sticky yes or no, a fifth click at random, 30 × 2 × 40", _sticky_answers),
    _no_winner(
        "One of 16 people gives half the trials, and alone has a slope", _one_prolific_person
    ),
    _time_or_none(
        "An S-shaped rise, and people stop at a criterion, 60 × 40", _stopping_at_criterion
    ),
    _time_or_none("A rise, and half the ratings of errors skipped, 40 × 30", _skipped_ratings),
    _time_or_none("A rise to the top of five points, able people first, 40 × 30", _ceiling),
    Scenario(
        "One rating each, which varies by condition alone, 200 people",
        "No winner",
        _names(_one_rating_of_nothing, None, feedback="simultaneous"),
        0.9,
        60,
    ),
    _time_or_none(
        "Able people's certainty rises faster, 60 × 30", _able_people_rise_faster, 100, 0.9
    ),
    _time_or_none(
        "Each of ten conditions rises at its own rate, 200 × 24", _condition_curves, 40, 0.9
    ),
    Scenario(
        "Entropy, slope 0.6, one order of objects for each condition, 100 × 24",
        "The learner named",
        _learner_is_named_with_one_order,
        0.8,
        20,
        2,
    ),
    Scenario(
        "People sense when they are right, and grow surer, 60 × 24",
        "Their record is not credited",
        _record_is_not_credited,
        0.9,
        60,
    ),
    Scenario(
        "A true predictor, slope 0.6, 100 × 24",
        "A winner beyond trends",
        _true_winner_stands,
        0.8,
        20,
        2,
    ),
    Scenario(
        "No ratings; accuracy rises with practice alone, 40 × 24",
        "No link to the learner",
        _practice_is_not_credited,
        0.9,
        60,
    ),
    Scenario(
        "No ratings; people answer as the learner does, 40 × 24",
        "A link to the learner",
        lambda rng: _said_to_follow_the_learner(simulate(rng, 40)),
        0.9,
        20,
    ),
    Scenario(
        "Difficulty drives both, and is not given", "No winner", _names(_difficulty, None), None, 20
    ),
    _power(12),
    _power(40),
]
