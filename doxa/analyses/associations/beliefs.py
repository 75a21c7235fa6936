"""The belief models whose weights score the words, and how stable their associations are."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.associations.study import Study
from doxa.analyses.estimation import belief_model
from doxa.analyses.estimation.belief_test import SEED, belief_test
from doxa.analyses.estimation.combining import aggregate_warnings, combined
from doxa.analyses.estimation.models.ridge import Ridge
from doxa.analyses.estimation.text import by_domain, within
from doxa.analyses.estimation.verdict import errors_beyond_truth
from doxa.errors import InputError
from doxa.framework.tasks import Progress
from doxa.numerics.statistics import correlation
from doxa.result import Model

SHUFFLES = 999
_SPLITS, _SPLITS_OF_MANY, _MANY_ITEMS = 10, 2, 1_000
_MOST_WORDS_COMPARED = 2_000


@dataclass(frozen=True)
class Beliefs:
    """`states` has each domain's part of a belief model's state, and `fitted` its summary.

    For a model of errors, `tests` has each domain's `belief_p` and `belief_power`.
    """

    states: dict[str, Mapping[str, Any]]
    fitted: dict[str, dict[str, Any]]
    participant: str | None
    warnings: list[str]
    notes: list[str]
    tests: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def domains(self) -> list[str]:
        return list(self.states)

    @property
    def weights(self) -> NDArray:
        """(dimensions, domains)."""
        return np.column_stack([state["weights"] for state in self.states.values()])

    @property
    def spaces(self) -> list[dict[str, Any]]:
        return next(iter(self.states.values()))["spaces"]

    def judged(self, domain: str) -> list[str]:
        state = self.states[domain]
        return list(dict.fromkeys([*state["items"], *state["texts"]]))


def beliefs_of(study: Study, progress: Progress) -> Beliefs:
    source = study.source
    if isinstance(source, Model):
        return _of_model(source, study.domains, source.summary.get("warnings", []), [])
    warnings, fits, tests = list(source.warnings), [], {}
    of_errors = study.params["target"] == "errors"
    for domain in map(combined, source.domains):
        # Errors are taken between logarithms where possible, which no single estimate sways.
        if not (of_errors and domain.allows_logs):
            warnings += [(domain.name, text) for text in aggregate_warnings(domain)]
        if of_errors:
            errors = errors_beyond_truth(domain)
            if not errors.values.any():
                raise InputError(
                    f"There are no errors to explain{within(domain.name)}: the estimates are an "
                    "exact function of the true values. Leave out 'target'.",
                    parameter="target",
                )
            p, power, _ = belief_test(errors, domain.vectors)
            tests[domain.name] = {"belief_p": p, "belief_power": power}
            domain = replace(domain, observed=errors.values, scale=domain.verdict_scale)
        fits.append(belief_model.fit_domain(domain, study.params["penalty"]))
        progress(len(fits) / len(source.domains))
    model = belief_model.model_of(fits, None, study.params)
    messages = (by_domain(texts, len(fits)) for texts in (warnings, source.notes))
    return replace(_of_model(model, study.domains, *messages), tests=tests)


def stability(state: Mapping[str, Any], words: NDArray | None) -> float:
    """The mean correlation between the associations that two halves of the items give.

    `words` is (words, dimensions). Without them, the weights themselves are correlated.
    """
    vectors, penalty, n = state["vectors"], state["penalty"], len(state["errors"])
    y = _estimates(state, Ridge(vectors, penalty))
    rng = np.random.default_rng(SEED)
    halves = [
        Ridge(vectors[half], penalty).fit(y[half, None]).weights
        for _ in range(_SPLITS if n < _MANY_ITEMS else _SPLITS_OF_MANY)
        for half in np.array_split(rng.permutation(n), 2)
    ]
    scores = np.hstack(halves)
    if words is not None:
        scores = words[:: max(len(words) // _MOST_WORDS_COMPARED, 1)] @ scores
    r = correlation(scores[:, ::2], scores[:, 1::2]) if len(scores) > 2 else np.empty(0)
    return float(r[np.isfinite(r)].mean()) if np.isfinite(r).any() else np.nan


def shuffled_weights(state: Mapping[str, Any]) -> NDArray:
    """(dimensions, SHUFFLES): the same model's, with the estimates dealt to the items at random."""
    ridge, rng = Ridge(state["vectors"], state["penalty"]), np.random.default_rng(SEED)
    y = _estimates(state, ridge)[:, None].repeat(SHUFFLES // 9, axis=1)  # In parts, for memory.
    return np.hstack([ridge.fit(rng.permuted(y, axis=0)).weights for _ in range(9)])


def _estimates(state: Mapping[str, Any], ridge: Ridge) -> NDArray:
    """The fit plus its residuals, which is the estimates less a constant."""
    return state["vectors"] @ state["weights"] + state["errors"] * ridge.diagonal


def _of_model(model: Model, domains: list[str], warnings: list[str], notes: list[str]) -> Beliefs:
    summary = model.summary
    common = {key: summary[key] for key in ("scale", "aggregate")}
    return Beliefs(
        {name: model.state["domains"][name] for name in domains},
        {name: common | summary["domains"][name] for name in domains},
        summary["participant"],
        warnings,
        notes,
    )
