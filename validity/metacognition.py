"""Studies whose metacognition and calibration are known."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtr

import doxa
from doxa.analyses.metacognition.example import observe
from validity.harness import DATA, Scenario


@dataclass(frozen=True)
class Design:
    """People differ in d′, M-ratio, criterion and how high they rate.

    With 0 `ratings` confidence is a slider. `careless` people answer and rate at random.
    """

    m_ratio: float = 0.8
    d_prime: float = 1.5
    people: int = 30
    trials: int = 100
    ratings: int = 4
    criterion: float = 0.0
    boldness: float = 1.0
    careless: float = 0.0

    def simulate(self, rng: Generator) -> pd.DataFrame:
        person = np.repeat(np.arange(self.people), self.trials)

        def varied(mean: float, sd: float) -> np.ndarray:
            return rng.normal(mean, sd, self.people)[person]

        guesses = (rng.random(self.people) < self.careless)[person]
        d_prime = np.where(guesses, 0, varied(self.d_prime, 0.2 * self.d_prime))
        stimulus, response, evidence = observe(
            rng, d_prime, varied(self.criterion, 0.2), varied(self.m_ratio, 0.15)
        )
        slider = 2 * ndtr(0.8 * self.boldness * np.exp(varied(0, 0.3)) * evidence) - 1
        steps = self.ratings or 100
        confidence = np.minimum(slider * steps // 1 + 1, steps)
        columns = {"stimulus": stimulus, "response": response, "confidence": confidence}
        return pd.DataFrame({"participant": person, **columns})


Simulate = Callable[[Generator], pd.DataFrame]


def ideal(
    rng: Generator,
    people: int = 30,
    trials: int = 100,
    mix: float = 0,
    sd: float = 1,
    reserve: float = 1,
    criterion: float = 0,
) -> pd.DataFrame:
    """Choice and rating come from one draw of evidence, so M is 1 by no formula of doxa's.

    A trial's d′ is the person's times 1 ± `mix`. The second stimulus's evidence has the SD `sd`.
    Each rating needs `reserve` times the usual evidence.
    """
    person = np.repeat(np.arange(people), trials)
    stimulus = rng.integers(2, size=len(person))
    d_prime = rng.uniform(0.8, 2, people)[person] * (1 + mix * rng.choice([-1, 1], len(person)))
    evidence = rng.normal((stimulus - 0.5) * d_prime, np.where(stimulus, sd, 1))
    evidence -= rng.normal(criterion, 0.3, people)[person]
    confidence = np.minimum(np.abs(evidence / reserve) // rng.uniform(0.3, 0.8, people)[person], 3)
    columns = {"stimulus": stimulus, "response": (evidence > 0) * 1, "confidence": confidence}
    return pd.DataFrame({"participant": person, **columns})


def drifting(rng: Generator) -> pd.DataFrame:
    """Ratings wander slowly and say nothing of the answers."""
    trials = Design(people=20, trials=200).simulate(rng)
    walk = rng.normal(0, 0.3, (20, 200)).cumsum(axis=1) + rng.normal(0, 2, (20, 1))
    return trials.assign(confidence=np.rint(3.5 + walk.ravel()).clip(1, 6))


def shifted(rng: Generator) -> pd.DataFrame:
    """A real study, with each person's ratings moved to other trials."""
    trials = pd.read_csv(DATA / "confidence" / "data_Sadeghi_2017_memory.csv")
    ratings = trials.groupby("Subj_idx")["Confidence"]
    moved = ratings.transform(lambda own: np.roll(own, rng.integers(20, len(own) - 20)))
    return trials.assign(Confidence=moved)


def forecasts(rng: Generator, people: int = 30, trials: int = 60, over: float = 0) -> pd.DataFrame:
    """Stated chances of 55% to 95%, and answers that are right `over` less often."""
    person = np.repeat(np.arange(people), trials)
    stated = 0.55 + 0.1 * rng.binomial(4, rng.uniform(0.25, 0.75, people)[person])
    correct = rng.random(len(person)) < stated - over
    return pd.DataFrame({"participant": person, "confidence": stated.round(2), "correct": correct})


def leaving(rng: Generator) -> pd.DataFrame:
    """A third of the people leave after 20 trials."""
    trials = Design(people=36, trials=150).simulate(rng)
    return trials[(trials["participant"] % 3 > 0) | (trials.index % 150 < 20)]


def rare_target(rng: Generator) -> pd.DataFrame:
    """One stimulus comes on a fifth of the trials."""
    trials = Design(trials=240, criterion=0.3).simulate(rng)
    return trials[(trials["stimulus"] == 0) | (rng.random(len(trials)) < 0.25)]


def habit(rng: Generator) -> pd.DataFrame:
    """Everyone rates one of the two answers higher, whatever the evidence."""
    trials = Design().simulate(rng)
    return trials.assign(confidence=trials["confidence"] + 2 * trials["response"])


def shared_questions(rng: Generator) -> pd.DataFrame:
    """Everyone is calibrated, on the same 20 questions, which differ in difficulty."""
    person, question = np.indices((40, 20)).reshape(2, -1)
    ease = rng.normal(0.7, 0.8, 20)[question] + rng.normal(0, 0.5, 40)[person]
    stated = ndtr(np.abs(ease + rng.normal(0, 0.5, len(ease)))).round(1)
    correct = rng.random(len(ease)) < stated
    return pd.DataFrame({"participant": person, "confidence": stated, "correct": correct})


def studies(simulate: Simulate, count: int) -> Simulate:
    return levels(*[simulate] * count, column="study")


def levels(*simulations: Simulate, shared: bool = False, column: str = "level") -> Simulate:
    def simulate(rng: Generator) -> pd.DataFrame:
        parts = [simulation(rng).assign(**{column: n}) for n, simulation in enumerate(simulations)]
        trials = pd.concat(parts, ignore_index=True)
        return trials if shared else trials.eval(f"participant = participant + 100000 * {column}")

    return simulate


def within(rng: Generator, sessions: int = 4) -> pd.DataFrame:
    """The same people in every session, a fifth of whose sessions are lost."""
    trials = Design(people=24, trials=60 * sessions).simulate(rng)
    trials["level"] = trials.index % sessions
    return trials[(rng.random((24, sessions)) > 0.2)[trials["participant"], trials["level"]]]


def field(rng: Generator, studies: int, tau: float) -> pd.DataFrame:
    """Studies of many sizes and scales, whose M-ratios have the mean 0.8 and the SD `tau`."""
    designs = [
        Design(
            m_ratio=rng.normal(0.8, tau),
            d_prime=rng.uniform(1, 2),
            people=int(rng.choice([8, 15, 30, 60])),
            trials=int(rng.choice([50, 100, 200])),
            ratings=int(rng.choice([2, 4, 6, 0])),
        )
        for _ in range(studies)
    ]
    return levels(*(design.simulate for design in designs), column="study")(rng)


def _run(trials: pd.DataFrame) -> doxa.Result:
    return doxa.run("metacognition", trials=trials, by="level" if "level" in trials else None)


def _row(simulate: Simulate, rng: Generator, table: str, measure: str) -> pd.Series:
    return _run(simulate(rng)).tables[table].set_index("measure").loc[measure]


def covers(name: str, simulate: Simulate, measure: str, truth: float, **more) -> Scenario:
    table = more.pop("table", "groups")

    def is_right(rng: Generator) -> bool:
        row = _row(simulate, rng, table, measure)
        return row["low"] <= truth <= row["high"]

    return Scenario(name, f"`{measure}` covered", is_right, **{"demand": 0.9, "runs": 150} | more)


def unbiased(name: str, design: Design, demand: float | None = 0.9) -> Scenario:
    def is_right(rng: Generator) -> bool:
        many = replace(design, people=10_000).simulate
        return abs(_row(many, rng, "groups", "m_ratio")["estimate"] - design.m_ratio) < 0.03

    return Scenario(name, "Bias under 0.03", is_right, demand, runs=5, quick_runs=1)


def says(name: str, simulate: Simulate, answer: str, words: str, **more) -> Scenario:
    """The finding matches the pattern `words` or, if the answer starts with No, does not."""

    def is_right(rng: Generator) -> bool:
        return bool(re.search(words, _run(simulate(rng)).finding)) != answer.startswith("No ")

    return Scenario(name, answer, is_right, **{"demand": 0.92, "runs": 100} | more)


def same(name: str, *designs: Design, **more) -> Scenario:
    simulate = levels(*(design.simulate for design in designs))
    return says(name, simulate, "No difference", "differed by", **more)


def same_part(name: str, simulate: Simulate, measure: str) -> Scenario:
    def is_right(rng: Generator) -> bool:
        return _row(simulate, rng, "contrasts", measure)["p"] >= 0.05

    return Scenario(name, f"Same `{measure}`", is_right, 0.92, runs=150)


# Of `forecasts`, where a person's chances are 0.55 + 0.1 × Binomial(4, u), and u has variance 1/48.
_RESOLUTION = 0.1**2 * 4 * (0.25 - 1 / 48)
_UNCERTAINTY = 0.75 * 0.25 - 0.4**2 / 48
_SHORT, _HARD, _EASY = (
    Design(trials=50),
    Design(d_prime=1, trials=50),
    Design(d_prime=2, trials=200),
)
_UNEQUAL = levels(lambda rng: forecasts(rng, trials=25), lambda rng: forecasts(rng, trials=200))
_FOLLOWS, _GAP = "for right answers than", "(below|above) the 1"

SCENARIOS = [
    covers("M 0.8, d′ 1.5, 30 × 50", _SHORT.simulate, "m_ratio", 0.8, runs=300),
    unbiased("M 0.8, d′ 1.5, 10,000 × 50", _SHORT),
    same("Equal M: d′ 1, 50 trials against d′ 2, 200", _HARD, _EASY, runs=300),
    says(
        "M 0.9 against 0.6, 30 × 200 each",
        levels(Design(0.9, trials=200).simulate, Design(0.6, trials=200).simulate),
        "Difference",
        "M-ratio differed by level: it was higher for level 0 than for level 1",
        demand=0.9,
        runs=300,
    ),
    covers("Six people × 300", Design(people=6, trials=300).simulate, "m_ratio", 0.8),
    covers("M 0.4, two ratings, 40 × 80", Design(0.4, 1.2, 40, 80, 2).simulate, "m_ratio", 0.4),
    covers("M 1.2, a slider, 20 × 150", Design(1.2, 1.3, 20, 150, 0).simulate, "m_ratio", 1.2),
    covers("Eleven ratings, 30 × 40", Design(trials=40, ratings=11).simulate, "m_ratio", 0.8),
    covers("Criterion 0.6, 30 × 100", Design(criterion=0.6).simulate, "m_ratio", 0.8),
    covers("20% guess, 40 × 100", Design(people=40, careless=0.2).simulate, "m_ratio", 0.8),
    covers("Most ratings at the top", Design(boldness=4).simulate, "m_ratio", 0.8),
    covers("d′ 3, 30 × 50", Design(d_prime=3, trials=50).simulate, "m_ratio", 0.8),
    covers(
        "d′ 3, a slider, 30 × 100",
        Design(d_prime=3, ratings=0).simulate,
        "m_ratio",
        0.8,
    ),
    says("Ideal observers, 30 × 100", ideal, "No gap from 1", _GAP),
    says(
        "Ideal observers, 500 × 40",
        lambda rng: ideal(rng, 500, 40),
        "No gap from 1",
        _GAP,
        runs=50,
    ),
    says("M 0.7, 30 × 200", Design(0.7, trials=200).simulate, "Below 1", "below the 1", runs=50),
    says("Ratings drift and follow nothing", drifting, "No sensitivity", _FOLLOWS),
    says("Real ratings, shifted", shifted, "No sensitivity", _FOLLOWS, needs_data=True),
    same("Equal M: one group rates higher", Design(), Design(boldness=2.5)),
    same("Equal M: 25% of one group guess", Design(), Design(careless=0.25)),
    same("Equal M: 8 people against 60", Design(people=8, d_prime=1), Design(people=60)),
    same("Equal M: d′ 1.5 against 3, 30 × 60", Design(trials=60), Design(d_prime=3, trials=60)),
    same(
        "Equal M: d′ 1, 50 trials against d′ 2, 200; 300 people each",
        replace(_HARD, people=300),
        replace(_EASY, people=300),
        runs=50,
    ),
    same(
        "Equal M: d′ 1.2 against 3, a slider, 40 × 80",
        Design(1, 1.2, 40, 80, 0),
        Design(1, 3, 40, 80, 0),
    ),
    says(
        "M 1, d′ 3, a slider, 30 × 80",
        Design(1, 3, 30, 80, 0).simulate,
        "No gap from 1",
        _GAP,
    ),
    says("M 1, d′ 4.5, 40 × 60", Design(1, 4.5, 40, 60).simulate, "No gap from 1", _GAP, runs=30),
    says(
        "M 1, d′ 4, a slider, 60 × 300",
        Design(1, 4, 60, 300, 0).simulate,
        "No gap from 1",
        _GAP,
        runs=30,
    ),
    says(
        "Ideal observers, 300 × 8", lambda rng: ideal(rng, 300, 8), "No gap from 1", _GAP, runs=30
    ),
    says(
        "Ideal observers who seldom rate high, 100 × 80",
        lambda rng: ideal(rng, 100, 80, reserve=3),
        "No gap from 1",
        _GAP,
        runs=40,
    ),
    says(
        "Ideal observers, 200 trials against 6",
        levels(lambda rng: ideal(rng, 60, 200), lambda rng: ideal(rng, 60, 6), shared=True),
        "No difference in M",
        "M-ratio differed",
        runs=30,
    ),
    says("Equal M: four sessions, some lost", within, "No difference", "differed by"),
    covers("A third leave after 20 trials", leaving, "m_ratio", 0.8),
    covers("One stimulus on a fifth of trials", rare_target, "m_ratio", 0.8),
    covers("One answer is always rated higher", habit, "m_ratio", 0.8),
    same("Equal M: one group is biased", Design(), Design(criterion=0.7)),
    same(
        "Equal M: one slider piles up at the top", Design(ratings=0), Design(ratings=0, boldness=8)
    ),
    same("Equal M: eight groups of 10", *[Design(people=10, trials=80)] * 8),
    says(
        "Ideal observers, easy and hard trials mixed",
        lambda rng: ideal(rng, 30, 200, mix=0.6),
        "No gap from 1",
        _GAP,
        demand=None,
        runs=50,
    ),
    says(
        "Ideal observers, unequal variances",
        lambda rng: ideal(rng, 30, 200, sd=1.25),
        "No gap from 1",
        _GAP,
    ),
    says(
        "The same, and reluctant to give the answer that varies more",
        lambda rng: ideal(rng, 40, 200, sd=1.3, criterion=0.4),
        "No gap from 1",
        _GAP,
        runs=50,
    ),
    says(
        "Ideal observers, unequal variances, two criteria",
        levels(*(partial(ideal, trials=200, sd=1.25, criterion=c) for c in (-0.3, 0.4))),
        "No difference in M",
        "M-ratio differed",
        runs=50,
    ),
    says(
        "M 0.6, criterion 0.6, 30 × 200",
        Design(0.6, trials=200, criterion=0.6).simulate,
        "Below 1",
        "below the 1",
        runs=50,
    ),
    covers(
        "Ideal observers who seldom rate high, 100 × 80: the interval",
        lambda rng: ideal(rng, 100, 80, reserve=3),
        "m_ratio",
        1,
        runs=40,
    ),
    covers(
        "Ideal observers, 500 × 40: the interval",
        lambda rng: ideal(rng, 500, 40),
        "m_ratio",
        1,
        runs=50,
    ),
    says(
        "Calibrated, on the same 20 questions", shared_questions, "No miscalibration", "people were"
    ),
    says("Calibrated, 30 × 60", forecasts, "No miscalibration", "people were"),
    says(
        "Overconfident by 5 points, 30 × 60",
        lambda rng: forecasts(rng, over=0.05),
        "Overconfident",
        "overconfident by",
        runs=50,
    ),
    covers(
        "Calibrated, 30 × 20", lambda rng: forecasts(rng, trials=20), "reliability_corrected", 0
    ),
    covers(
        "Overconfident by 10 points, 30 × 60",
        lambda rng: forecasts(rng, over=0.1),
        "reliability_corrected",
        0.01,
    ),
    covers("Calibrated, 30 × 60: resolution", forecasts, "resolution_corrected", _RESOLUTION),
    covers("Calibrated, 30 × 60: Brier", forecasts, "brier", _UNCERTAINTY - _RESOLUTION),
    same_part("Calibrated, 25 trials against 200: reliability", _UNEQUAL, "reliability_corrected"),
    same_part("Calibrated, 25 trials against 200: resolution", _UNEQUAL, "resolution_corrected"),
    covers("Calibrated, 30 × 60: uncertainty", forecasts, "uncertainty_corrected", _UNCERTAINTY),
    says(
        "30 studies of ideal observers, 12 × 60",
        studies(lambda rng: ideal(rng, 12, 60), 30),
        "No gap from 1",
        _GAP,
        runs=30,
        quick_runs=2,
    ),
    says(
        "12 studies of five people, whose ratings follow nothing",
        studies(Design(0, people=5, trials=40).simulate, 12),
        "No sensitivity",
        _FOLLOWS,
        runs=50,
        quick_runs=2,
    ),
    says(
        "Equal M: two groups in each of ten studies",
        studies(levels(*[Design(people=10).simulate] * 2), 10),
        "No difference",
        "differed by",
        runs=50,
        quick_runs=2,
    ),
    covers(
        "Four studies, SD 0.15", lambda rng: field(rng, 4, 0.15), "m_ratio", 0.8, table="pooled"
    ),
    covers(
        "20 studies, SD 0.15",
        lambda rng: field(rng, 20, 0.15),
        "m_ratio",
        0.8,
        table="pooled",
        runs=60,
    ),
    covers(
        "20 studies, SD 0", lambda rng: field(rng, 20, 0), "m_ratio", 0.8, table="pooled", runs=30
    ),
]
