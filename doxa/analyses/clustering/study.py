"""A checked request: the concepts, the α to use, and every posterior that is to be sampled."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from doxa.analyses.clustering.declaration import PRIORS
from doxa.analyses.clustering.responses import Concept, read_responses
from doxa.analyses.clustering.sampler.inference import Stopping
from doxa.analyses.clustering.sampler.posterior import Priors
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request

PAPER_ALPHA, LEAST_REPEATS = 0.16, 100
_LEAST_ALPHA, _MOST_ALPHA = 0.01, 5.0
_MOST_RUNS, _MOST_VISITS = 10_000, 2e13


@dataclass(frozen=True)
class Run:
    """One posterior: of a concept, by its index, for the first `people` of a numbered shuffle."""

    concept: int
    people: int
    subsample: int
    priors: Priors


@dataclass(frozen=True)
class Study:
    """`runs` starts with each concept's main run. `sensitivity` and `curve` are indices into it.

    `alpha_source` is "given", "repeats" or "paper".
    """

    concepts: list[Concept]
    priors: Priors
    alpha_source: str
    repeats: int
    reliability: float
    stopping: Stopping
    runs: list[Run]
    sensitivity: list[int]
    curve: list[int]
    seed: int
    blank: int
    warnings: list[str]

    def answers(self, run: Run) -> np.ndarray:
        """Within a subsample each size holds the smaller ones, as when a study recruits more."""
        answers = self.concepts[run.concept].answers
        if run.people == len(answers):
            return answers
        rng = np.random.default_rng(self.seed_for(run.concept, 0, run.subsample))
        return answers[rng.permutation(len(answers))[: run.people]]

    def cells(self, run: Run) -> int:
        return run.people * len(self.concepts[run.concept].questions)

    def first_stage(self, run: Run) -> tuple[int, int]:
        """Its burn-in and iterations. Further runs must not change a concept's main one."""
        main = run.priors == self.priors and run.people == len(self.concepts[run.concept].answers)
        return self.stopping.first_stage(
            self.cells(run) * len(self.concepts if main else self.runs)
        )

    def seed_for(self, *place: int) -> int:
        """A stream tied to what is computed, so that asking for more tables changes no other."""
        return int(np.random.SeedSequence(self.seed, spawn_key=place).generate_state(1, "u8")[0])


def read_study(request: Request) -> Study:
    params = request.params
    responses = read_responses(request.tables["responses"], params.get("rating_range"))
    concepts, warnings = responses.concepts, list(responses.warnings)
    repeats = sum(int(concept.repeats.sum()) for concept in concepts)
    consistent = sum(int(concept.consistent.sum()) for concept in concepts)
    reliability = consistent / repeats if repeats else np.nan
    alpha, source = _alpha(params["alpha"], repeats, reliability, warnings)
    priors = Priors(params["prior"], params["concentration"], alpha)
    main = [Run(index, len(c.participants), 0, priors) for index, c in enumerate(concepts)]
    alphas = sorted({alpha, *(params.get("alphas") or ())})
    varied = [
        Run(run.concept, run.people, 0, Priors(priors.partition, priors.concentration, value))
        for run in main
        for value in (alphas if params.get("alphas") else ())
    ]
    curve = _curve(concepts, params, alphas, warnings)
    index = {run: at for at, run in enumerate(dict.fromkeys([*main, *varied, *curve]))}
    stopping = Stopping(
        params["chains"], params["burn_in"], params["iterations"], params["max_iterations"]
    )
    study = Study(
        concepts=concepts,
        priors=priors,
        alpha_source=source,
        repeats=repeats,
        reliability=reliability,
        stopping=stopping,
        runs=list(index),
        sensitivity=[index[run] for run in varied],
        curve=[index[run] for run in curve],
        seed=params["seed"],
        blank=responses.blank,
        warnings=warnings,
    )
    _check_work(study)
    return study


def _alpha(
    given: float | None, repeats: int, reliability: float, warnings: list[str]
) -> tuple[float, str]:
    """Two answers drawn with one chance from Beta(α, α) agree at the rate (α + 1)/(2α + 1)."""
    if given is not None:
        return given, "given"
    if repeats < LEAST_REPEATS:
        seen = f" (they agree {reliability:.0%} of the time)" if repeats else ""
        warnings.append(
            f"α is Martí's {PAPER_ALPHA}, which assumes that people repeat an answer 88% of the "
            f"time. Estimating it takes {LEAST_REPEATS} repeated answers, and these data have "
            f"{repeats}{seen}. Use `alphas` to see how much it matters."
        )
        return PAPER_ALPHA, "paper"
    if reliability <= 6 / 11:
        warnings.append(
            f"Repeated answers agree only {reliability:.0%} of the time, little better than "
            f"guessing, so α was set to {_MOST_ALPHA:g} and the clusters may mean little."
        )
        return _MOST_ALPHA, "repeats"
    alpha = (1 - reliability) / (2 * reliability - 1)
    if alpha < _LEAST_ALPHA:
        warnings.append(
            f"Repeated answers agree {reliability:.1%} of the time, so α is at its floor of "
            f"{_LEAST_ALPHA}. If the repeats are copies of rows, remove them or give `alpha`."
        )
    return max(alpha, _LEAST_ALPHA), "repeats"


def _curve(
    concepts: Sequence[Concept],
    params: Mapping[str, Any],
    alphas: Sequence[float],
    warnings: list[str],
) -> list[Run]:
    sizes = sorted(set(params.get("sample_sizes") or ()))
    if not sizes:
        return []
    most = max(len(concept.participants) for concept in concepts)
    if sizes[0] > most:
        raise InputError(
            f"Every value of 'sample_sizes' is above {most:,}, the most people that a concept has. "
            "Give smaller sizes.",
            parameter="sample_sizes",
        )
    if short := [concept.name for concept in concepts if len(concept.participants) < sizes[-1]]:
        warnings.append(f"Sample sizes above a concept's people were skipped for {listing(short)}.")
    planned = (
        Run(index, size, subsample, Priors(prior, params["concentration"], alpha))
        for index, concept in enumerate(concepts)
        for alpha, prior, size in itertools.product(alphas, PRIORS, sizes)
        if size <= len(concept.participants)
        for subsample in range(params["subsamples"] if size < len(concept.participants) else 1)
    )
    return list(itertools.islice(planned, _MOST_RUNS + 1))


def _check_work(study: Study) -> None:
    if len(study.runs) > _MOST_RUNS:
        raise LimitError(
            f"This asks for more than {_MOST_RUNS:,} clusterings. Use fewer concepts, "
            "`sample_sizes`, `subsamples` or `alphas`."
        )
    stopping = study.stopping
    visits = sum(
        study.cells(run) * (stopping.max_iterations or sum(study.first_stage(run)))
        for run in study.runs
    )
    if visits * stopping.chains > _MOST_VISITS:
        raise LimitError(
            f"People × questions × iterations × chains comes to {visits * stopping.chains:.1e}, "
            f"and the limit is {_MOST_VISITS:.0e}. Ask for fewer iterations, or leave the length "
            "to the diagnostics."
        )
