"""Simulated surveys of known truth, for `prevalence` and `raking`.

Unless a scenario says otherwise, 1,000 people rate 15 false and 15 true statements. A rating is
50 + 22z, held within 0 and 100, where z = ∓0.8 + the statement's own shift (SD 0.3) + noise (SD 1).
Sizes of habits and effects are on the scale of z.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

import doxa
from doxa.result import Result
from validity.harness import Scenario

Rng = np.random.Generator


@dataclass(frozen=True)
class Survey:
    """SDs of people's habits and traits, and the shares of people who guess or do likewise.

    `agreeing_false` multiplies the habit on false statements. `topic` is shared by the first eight.
    """

    people: int = 1000
    false: int = 15
    true: int = 15
    noise: float = 1
    agreeing: float = 0
    agreeing_false: float = 1
    susceptibility: float = 0
    topic: float = 0
    guessers: float = 0
    flaw: Callable[[Rng, np.ndarray], np.ndarray] | None = None

    @property
    def factual(self) -> np.ndarray:
        return np.arange(self.false + self.true) >= self.false

    @property
    def truth(self) -> np.ndarray:
        return np.where(self.factual, 1, -1)

    def z(self, rng: Rng) -> np.ndarray:
        """(people, statements)."""
        count = len(self.truth)
        agreeing, susceptibility, topic = rng.normal(size=(3, self.people, 1))
        z = 0.8 * self.truth + rng.normal(0, 0.3, count)
        z = z + rng.normal(0, self.noise, (self.people, count))
        z += self.agreeing * agreeing * np.where(self.factual, 1, self.agreeing_false)
        z -= self.susceptibility * susceptibility * self.truth
        return z - self.topic * topic * self.truth * (np.arange(count) < 8)

    def ratings(self, rng: Rng) -> np.ndarray:
        ratings = rated(self.z(rng))
        guesses = rng.random(self.people) < self.guessers
        ratings[guesses] = rng.uniform(0, 100, ratings[guesses].shape).round()
        return self.flaw(rng, ratings) if self.flaw else ratings

    def run(self, *waves: np.ndarray, groups: np.ndarray | None = None, **given: object) -> Result:
        statements = pd.DataFrame({"statement": range(len(self.truth)), "factual": self.factual})
        if groups is not None:
            statements["group"] = groups
        ratings = long(waves[0])
        if len(waves) > 1:
            ratings = pd.concat([ratings.assign(wave="pre"), long(waves[1]).assign(wave="post")])
        return doxa.run("prevalence", ratings=ratings, statements=statements, seed=1, **given)

    def respondents(self, **columns: object) -> pd.DataFrame:
        return pd.DataFrame({"participant": range(self.people), **columns})


def rated(z: np.ndarray) -> np.ndarray:
    return (50 + 22 * z).clip(0, 100).round()


def long(ratings: np.ndarray) -> pd.DataFrame:
    person, statement = np.nonzero(~np.isnan(ratings))
    columns = {"participant": person, "statement": statement, "rating": ratings[person, statement]}
    return pd.DataFrame(columns)


def _midpoints(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    return np.where(rng.random(ratings.shape) < rng.beta(0.5, 1.5, (len(ratings), 1)), 50, ratings)


def _five_points(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    stretched = 50 + (ratings - 50) * rng.lognormal(0, 0.5, (len(ratings), 1))
    return 25 * (stretched.clip(0, 100) / 25).round()


def _true_or_false(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    return 100.0 * (ratings + rng.uniform(-0.5, 0.5, ratings.shape) > 50)


def _straight_lines(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    same = rng.choice([0, 25, 50, 75, 100], (len(ratings), 1))
    return np.where(rng.random((len(ratings), 1)) < 0.15, same, ratings)


def _reversed(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    return np.where(rng.random((len(ratings), 1)) < 0.04, 100 - ratings, ratings)


def _forms(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    """Each person gets the easier or the harder half of the statements."""
    hard = np.abs(ratings.mean(axis=0) - 50).argsort().argsort() < ratings.shape[1] / 2
    return np.where(hard == (rng.random((len(ratings), 1)) < 0.5), ratings, np.nan)


def _skipping(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    """People differ in how unsure they must be to skip a statement."""
    return np.where(np.abs(ratings - 50) < rng.exponential(7, (len(ratings), 1)), np.nan, ratings)


def _tiring(rng: Rng, ratings: np.ndarray) -> np.ndarray:
    """A fifth of people guess on every other statement."""
    lapses = (rng.random((len(ratings), 1)) < 0.2) & (np.arange(ratings.shape[1]) % 2 == 0)
    return np.where(lapses, rng.uniform(0, 100, ratings.shape).round(), ratings)


def _no_slope(survey: Survey, rng: Rng) -> bool:
    return survey.run(survey.ratings(rng)).summary["slippery_slopes"] == 0


def _slopes(survey: Survey, least: int, rng: Rng) -> bool:
    return survey.run(survey.ratings(rng)).summary["slippery_slopes"] >= least


def _cannot_tell(rng: Rng) -> bool:
    survey = Survey(false=30, true=0, agreeing=0.55)
    result = survey.run(survey.ratings(rng))
    return result.summary["slippery_slopes"] == 0 and "cannot tell that from" in result.finding


def _topic(survey: Survey, rng: Rng) -> bool:
    groups = np.where(np.arange(len(survey.truth)) < 8, "topic", "rest")
    result = survey.run(survey.ratings(rng), groups=groups)
    slopes = result.tables["groups"].set_index("group")["slippery_slopes"]
    return slopes["topic"] >= 6 and slopes["rest"] == 0


def _agreeing_schools(rng: Rng) -> bool:
    survey, school = Survey(guessers=0.05), np.arange(1000) % 25
    ratings = survey.ratings(rng) + 12 * rng.normal(size=(25, 1))[school]
    respondents = survey.respondents(cluster=school, base_weight=rng.lognormal(0, 0.8, 1000))
    return survey.run(ratings.clip(0, 100), respondents=respondents).summary["slippery_slopes"] == 0


def _treated(survey: Survey, z: np.ndarray, effect: np.ndarray | float) -> Result:
    """Every other person has the `effect` added."""
    treated = np.arange(survey.people) % 2
    respondents = survey.respondents(arm=np.where(treated, "treated", "control"))
    return survey.run(rated(z + treated[:, None] * effect), respondents=respondents, by="arm")


def _row(result: Result, measure: str) -> pd.Series:
    contrasts = result.tables["contrasts"]
    return contrasts[contrasts["measure"] == measure].iloc[0]


def _general(survey: Survey, mean: float, sd: float, rng: Rng) -> bool:
    result = _treated(survey, survey.z(rng), rng.normal(mean, sd, len(survey.truth)) * survey.truth)
    return (_row(result, "discernment")["p_general"] < 0.05) == (mean != 0)


def _wariness(rng: Rng) -> bool:
    survey = Survey()
    result = _treated(survey, survey.z(rng) - 0.5, -0.4)
    return _row(result, "d_prime")["p"] >= 0.05 and not _row(result, "discernment")["clear"]


def _claims_nothing(result: Result) -> bool:
    return not any(word in result.finding for word in ("d′ agrees", "Bias"))


def _equal_arms(rng: Rng) -> bool:
    survey = Survey(600, 8, 8, agreeing=0.5, susceptibility=0.4, guessers=0.1)
    respondents = survey.respondents(arm=np.repeat(list("abc"), [40, 160, 400]))
    return _claims_nothing(survey.run(survey.ratings(rng), respondents=respondents, by="arm"))


def _treated_schools(rng: Rng) -> bool:
    """Half of 16 schools get a treatment that does nothing, and schools differ."""
    survey, school = Survey(640, 8, 8), np.arange(640) % 16
    z = survey.z(rng) + rng.normal(0, 0.3, (16, 1))[school] * survey.truth
    respondents = survey.respondents(cluster=school, arm=school % 2)
    return _claims_nothing(survey.run(rated(z), respondents=respondents, by="arm"))


def _retested(change: float, dropout: bool, rng: Rng) -> bool:
    """With `dropout`, the third of people who did worst do not come back."""
    survey = Survey(people=300, susceptibility=0.5 * dropout)
    z, noise = survey.z(rng), rng.normal(0, 0.5, (2, 300, 30))
    after = rated(z + noise[1] + change * survey.truth)
    if dropout:
        after[np.argsort(z @ survey.truth)[:100]] = np.nan
    row = _row(survey.run(rated(z + noise[0]), after), "discernment")
    return (row["p"] < 0.05) == (change != 0)


def _random_topics(rng: Rng) -> bool:
    survey = Survey()
    result = survey.run(survey.ratings(rng), groups=np.resize(["general", "health"], 30))
    return "in general" not in result.finding


def _clustered(rng: Rng) -> bool:
    survey, cluster = Survey(false=1, true=0), np.arange(1000) % 15
    z = -0.8 + rng.normal(0, 0.5, 15)[cluster] + rng.normal(size=1000)
    result = survey.run(
        (50 + 22 * z[:, None]).clip(0, 100), respondents=survey.respondents(cluster=cluster)
    )
    row = result.tables["statements"].iloc[0]
    return row["low"] <= ndtr(-0.8 / np.sqrt(1.25)) <= row["high"]


def _raked_outcomes(rng: Rng) -> bool:
    """Twenty outcomes, skewed or rare, that do not differ between groups as small as 25."""
    survey = Survey()
    numbers = {f"amount {i}": rng.lognormal(0, 0.5, 1000) for i in range(5)}
    answers = {f"said {i}": np.where(rng.random(1000) < 0.08, "yes", "no") for i in range(15)}
    region = np.repeat(list("abcd"), [25, 75, 300, 600])
    sex = rng.choice(["F", "M"], 1000, p=[0.7, 0.3])
    result = doxa.run(
        "raking",
        respondents=survey.respondents(sex=sex, region=region, **numbers, **answers),
        targets=pd.DataFrame({"variable": "sex", "category": ["F", "M"], "proportion": 0.5}),
        outcomes=[*numbers, *answers],
        by="region",
    )
    return "No difference" in result.finding


def _skewed_outcomes(weights_sd: float, rng: Rng) -> bool:
    """Incomes, and answers piled at a scale's floor, that do not differ between groups."""
    survey, floor = Survey(300), [0.75, 0.12, 0.06, 0.04, 0.03]
    outcomes = {f"answer {i}": 1 + rng.choice(5, 300, p=floor) for i in range(6)}
    outcomes["income"] = rng.lognormal(0, 1.5, 300)
    respondents = survey.respondents(
        region=np.repeat(list("abcd"), [15, 30, 75, 180]),
        base_weight=rng.lognormal(0, weights_sd, 300),
        **outcomes,
    )
    result = doxa.run("raking", respondents=respondents, outcomes=[*outcomes], by="region")
    return "No difference" in result.finding


def _raked_difference(rng: Rng) -> bool:
    survey, region = Survey(600), np.arange(600) % 3
    respondents = survey.respondents(
        region=region,
        base_weight=rng.lognormal(0, 0.5, 600),
        score=rng.normal(size=600) + 0.5 * (region == 2),
    )
    result = doxa.run("raking", respondents=respondents, outcomes="score", by="region")
    return "higher where 'region' is '2'" in result.finding


def _scenario(
    name: str, answer: str, is_right: Callable[[Rng], bool], demand: float | None
) -> Scenario:
    return Scenario(name, answer, is_right, demand, runs=60 if demand else 30)


_SUSCEPTIBLE = Survey(susceptibility=0.5, agreeing=0.3, guessers=0.1)
_TOPIC = Survey(topic=0.8, agreeing=0.3, guessers=0.1)
_NO_SLOPE = {
    "Independent beliefs": Survey(),
    "Agreeing 0.55, 24 false of 30": Survey(false=24, true=6, agreeing=0.55),
    "Midpoint rate Beta(0.5, 1.5)": Survey(flaw=_midpoints),
    "Five points, z × lognormal(0.5)": Survey(flaw=_five_points),
    "10% guess": Survey(guessers=0.1),
    "20% guess": Survey(guessers=0.2),
    "35% guess, agreeing 0.4, 2,500 people, 16 statements": Survey(
        2500, 8, 8, guessers=0.35, agreeing=0.4
    ),
    "20% guess, 400 people, 12 statements, noise 0.7": Survey(400, 6, 6, noise=0.7, guessers=0.2),
    "25% guess, answers of true or false": Survey(guessers=0.25, flaw=_true_or_false),
    "Agreeing 0.7, 300 people, noise 1.4": Survey(300, noise=1.4, agreeing=0.7),
    "15% give one answer throughout": Survey(flaw=_straight_lines),
    "4% reverse the scale": Survey(flaw=_reversed),
    "An easy and a hard form, agreeing 0.4": Survey(agreeing=0.4, flaw=_forms),
    "20% guess on half the statements": Survey(flaw=_tiring),
    "People skip when unsure": Survey(flaw=_skipping),
    "Agreeing 0.4, twice that on false statements": Survey(agreeing=0.4, agreeing_false=2),
    "Agreeing 0.75, a third of that on false statements, five points": Survey(
        agreeing=0.75, agreeing_false=1 / 3, flaw=_five_points
    ),
}
_SLOPES = {
    "Susceptibility 0.5, agreeing 0.3, 10% guess": (_SUSCEPTIBLE, 15),
    "Susceptibility 0.5, agreeing 0.55, 20% guess": (
        replace(_SUSCEPTIBLE, agreeing=0.55, guessers=0.2),
        15,
    ),
    "Susceptibility 0.5, 600 people, 20 statements, noise 1.2": (
        replace(_SUSCEPTIBLE, people=600, false=10, true=10, noise=1.2),
        2,
    ),
}
_TOPICS = {
    "Topic 0.8 on eight, agreeing 0.3, 10% guess": _TOPIC,
    "The same topic, 700 people, 24 statements, 15% guess": replace(
        _TOPIC, people=700, false=12, true=12, guessers=0.15
    ),
}
_EFFECTS = {
    "Effect 0, varying 0.25": (Survey(), 0, 0.25),
    "Effect 0, varying 0.4, 5 statements": (Survey(2000, 3, 2), 0, 0.4),
    "Effect 0.15, varying 0.1": (Survey(), 0.15, 0.1),
}

SCENARIOS = [
    *(_scenario(name, "No slope", partial(_no_slope, s), 0.9) for name, s in _NO_SLOPE.items()),
    _scenario("Agreeing by school, unequal weights", "No slope", _agreeing_schools, 0.9),
    _scenario("Agreeing, all false", "Cannot tell", _cannot_tell, 1),
    *(
        _scenario(name, f"{least}+ slopes", partial(_slopes, survey, least), 0.9)
        for name, (survey, least) in _SLOPES.items()
    ),
    *(
        _scenario(name, "6+, none elsewhere", partial(_topic, survey), 0.85)
        for name, survey in _TOPICS.items()
    ),
    *(
        _scenario(
            name,
            "General effect" if mean else "No general effect",
            partial(_general, survey, mean, sd),
            0.9,
        )
        for name, (survey, mean, sd) in _EFFECTS.items()
    ),
    _scenario("Three unequal arms, no effect", "No difference", _equal_arms, 0.9),
    _scenario("16 schools in two arms, no effect", "No difference", _treated_schools, 0.9),
    _scenario("Means −1.3 and 0.3, both lowered 0.4", "Same d′", _wariness, 0.88),
    _scenario("300 retested, change 0.04", "Found", partial(_retested, 0.04, False), 0.85),
    _scenario("300 retested, the worst drop out", "No change", partial(_retested, 0, True), 0.9),
    _scenario("Statements grouped at random", "No general difference", _random_topics, 0.9),
    _scenario("15 clusters, 0.5", "Interval covers", _clustered, 0.88),
    _scenario("Raking, 20 outcomes, small groups", "No difference", _raked_outcomes, 0.9),
    *(
        _scenario(
            f"Raking, skewed outcomes, weights lognormal({sd})",
            "No difference",
            partial(_skewed_outcomes, sd),
            0.9,
        )
        for sd in (0.3, 1.2)
    ),
    _scenario("Raking, one of three groups 0.5 SD higher", "Found", _raked_difference, 0.9),
    *(
        _scenario(
            f"Susceptibility 0.5, {2 * each} statements",
            "Some slope",
            partial(_slopes, replace(_SUSCEPTIBLE, false=each, true=each), 1),
            None,
        )
        for each in (4, 6)
    ),
]
