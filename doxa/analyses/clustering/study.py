"""A checked request: the concepts, the classes to fit, and every posterior to be sampled."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from doxa.analyses.clustering.declaration import PRIORS
from doxa.analyses.clustering.latent.plain import STARTS
from doxa.analyses.clustering.responses import (
    MOST_OPTIONS,
    Concept,
    Responses,
    about,
    read_responses,
)
from doxa.analyses.clustering.sampler.inference import Stopping
from doxa.analyses.clustering.sampler.posterior import Priors
from doxa.errors import InputError, LimitError, listing
from doxa.framework.declarations import Request

PAPER_ALPHA, LEAST_REPEATS = 0.16, 100
_LEAST_ALPHA, _MOST_ALPHA = 0.01, 5.0
_MOST_RUNS, _MOST_VISITS = 10_000, 2e13
# A study this small, in answers, gets all the starts for every number of classes.
_CELLS_FOR_ALL_STARTS, _FEWEST_STARTS = 5000, 10


@dataclass(frozen=True)
class Run:
    """One posterior: of a concept, by its index, for the first `people` of a numbered shuffle."""

    concept: int
    people: int
    subsample: int
    priors: Priors


@dataclass(frozen=True)
class Study(Responses):
    """`main` has a run for each two-choice concept. `alpha_source` is given, repeats or paper."""

    classes: int | None
    max_classes: int | None
    priors: Priors
    alpha_source: str
    stopping: Stopping
    main: list[Run]
    sensitivity: list[Run]
    curve: list[Run]
    runs: list[Run]  # all of those, once each
    seed: int

    @property
    def by(self) -> list[str]:
        return list(self.concepts[0].groups)

    @property
    def starts(self) -> int:
        """The plain model's random starts for each number of classes."""
        cells = sum(concept.answers.size for concept in self.concepts)
        starts = np.clip(STARTS * _CELLS_FOR_ALL_STARTS // cells, _FEWEST_STARTS, STARTS)
        return STARTS if self.classes else int(starts)

    def answers(self, run: Run) -> np.ndarray:
        """Within a subsample each size holds the smaller ones, as when a study recruits more."""
        answers = self.concepts[run.concept].answers
        if run.people == len(answers):
            return answers
        rng = np.random.default_rng(self.seed_for(run.concept, 0, run.subsample))
        return answers[rng.permutation(len(answers))[: run.people]]

    def questions(self, run: Run) -> int:
        return len(self.concepts[run.concept].questions)

    def cells(self, run: Run) -> int:
        return run.people * self.questions(run)

    def first_stage(self, run: Run) -> tuple[int, int]:
        """Its burn-in and iterations. Further runs must not change a concept's main one."""
        main = run.priors == self.priors and run.people == len(self.concepts[run.concept].answers)
        return self.stopping.first_stage(self.cells(run) * len(self.main if main else self.runs))

    def seed_for(self, *key: int) -> int:
        """A stream tied to what is computed, so that asking for more tables changes no other."""
        return int(np.random.SeedSequence(self.seed, spawn_key=key).generate_state(1, "u8")[0])


def read_study(request: Request) -> Study:
    params = request.params
    responses = read_responses(request.tables, params)
    concepts, warnings, notes = responses.concepts, responses.warnings, responses.notes
    _check_classes(concepts, params["classes"], notes)
    two_choice = {index: c for index, c in enumerate(concepts) if c.is_two_choice}
    for name in ("sample_sizes", "alphas"):
        if params.get(name) and not two_choice:
            raise InputError(
                f"The parameter {name!r} is for Martí's model, which takes only two-choice "
                "questions. Leave it out, or make the answers two with `recode`.",
                parameter=name,
            )
    said = (warnings, notes) if two_choice else ([], [])
    alpha, source = _alpha(params["alpha"], *reliability_of(two_choice.values()), *said)
    priors = Priors(params["prior"], params["concentration"], alpha)
    main = [Run(index, len(c.participants), 0, priors) for index, c in two_choice.items()]
    alphas = sorted({alpha, *(params.get("alphas") or ())})
    sensitivity = [
        replace(run, priors=replace(priors, alpha=value))
        for run in main
        for value in (alphas if params.get("alphas") else ())
    ]
    curve = _curve(two_choice, params, alphas, notes)
    study = Study(
        **vars(responses),
        classes=params["classes"],
        max_classes=params.get("max_classes"),
        priors=priors,
        alpha_source=source,
        stopping=Stopping(**{field.name: params[field.name] for field in fields(Stopping)}),
        main=main,
        sensitivity=sensitivity,
        curve=curve,
        runs=list(dict.fromkeys([*main, *sensitivity, *curve])),
        seed=params["seed"],
    )
    _check_work(study)
    return study


def _check_classes(concepts: Sequence[Concept], classes: int | None, notes: list[str]) -> None:
    for concept in concepts:
        if classes and not concept.fits_unfolded:
            raise InputError(
                f"The plain latent class model keeps every answer apart, and there are too many"
                f"{about(concept.name)}: a question may have {MOST_OPTIONS}. Combine them with "
                "`recode`, or leave `classes` out.",
                parameter="classes",
            )
        if classes and classes > len(concept.participants):
            raise InputError(
                f"The parameter 'classes' is {classes}, but only {len(concept.participants)} "
                f"people answered{about(concept.name)}. Ask for fewer.",
                parameter="classes",
            )
    if skipped := [concept.name for concept in concepts if not concept.fits_unfolded]:
        which = f" for {listing(skipped)}" if len(concepts) > 1 else ""
        notes.append(f"There are too many different answers to fit plain latent classes{which}.")


def reliability_of(concepts: Collection[Concept]) -> tuple[int, float]:
    """How many answers were repeats, and the share of them that matched the first."""
    repeats = sum(int(concept.repeats.sum()) for concept in concepts)
    consistent = sum(int(concept.consistent.sum()) for concept in concepts)
    return repeats, consistent / repeats if repeats else np.nan


def _alpha(
    given: float | None, repeats: int, reliability: float, warnings: list[str], notes: list[str]
) -> tuple[float, str]:
    """Two answers drawn with one chance from Beta(α, α) agree at the rate (α + 1)/(2α + 1)."""
    if given is not None:
        return given, "given"
    if repeats < LEAST_REPEATS:
        seen = f" (they agree {reliability:.0%} of the time)" if repeats else ""
        notes.append(
            f"The clusters' α is Martí's {PAPER_ALPHA}, which assumes that people repeat an answer "
            f"88% of the time. Estimating it takes {LEAST_REPEATS} repeated answers, and these "
            f"data have {repeats or 'none'}{seen}. Use `alphas` to see how much it matters."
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
    concepts: Mapping[int, Concept],
    params: Mapping[str, Any],
    alphas: Sequence[float],
    notes: list[str],
) -> list[Run]:
    sizes = sorted(set(params.get("sample_sizes") or ()))
    if not sizes:
        return []
    most = max(len(concept.participants) for concept in concepts.values())
    if sizes[0] > most:
        raise InputError(
            f"Every value of 'sample_sizes' is above {most:,}, the most people that a concept has. "
            "Give smaller sizes.",
            parameter="sample_sizes",
        )
    if short := [c.name for c in concepts.values() if len(c.participants) < sizes[-1]]:
        notes.append(f"Sample sizes above a concept's people were skipped for {listing(short)}.")
    planned = (
        Run(index, size, subsample, Priors(prior, params["concentration"], alpha))
        for index, concept in concepts.items()
        for alpha, prior, size in itertools.product(alphas, PRIORS, sizes)
        if size <= len(concept.participants)
        for subsample in range(params["subsamples"] if size < len(concept.participants) else 1)
    )
    return list(itertools.islice(planned, _MOST_RUNS + 1))


def _check_work(study: Study) -> None:
    if len(study.runs) > _MOST_RUNS:
        raise LimitError(
            f"This asks for more than {_MOST_RUNS:,} clusterings. Use fewer concepts, "
            "`sample_sizes`, `subsamples` or `alphas`.",
            parameter="sample_sizes",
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
