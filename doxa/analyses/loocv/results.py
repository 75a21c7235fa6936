"""From the fits of a `loocv` job to its result."""

from collections.abc import Mapping, Sequence
from typing import Any

from doxa.analyses.estimation import belief_model, scaling_model
from doxa.analyses.estimation.fitted import settings_of
from doxa.analyses.estimation.parameters import SCALING_MODELS
from doxa.analyses.estimation.text import by_domain
from doxa.analyses.estimation.vectors import space_name, space_provenance
from doxa.analyses.loocv.finding import finding
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.methods import methods
from doxa.analyses.loocv.study import Study
from doxa.analyses.loocv.summaries import summary_of
from doxa.analyses.loocv.tables import tables_of
from doxa.analyses.loocv.warnings import notes_of, warnings_of
from doxa.result import Model, Result


def result_of(study: Study, fits: Sequence[DomainFit]) -> Result:
    estimates, params = study.estimates, study.params
    summaries = {fit.domain.name: summary_of(fit) for fit in fits}
    tables = tables_of(estimates, fits, summaries)
    warnings, notes = list(estimates.warnings), list(estimates.notes)
    for fit in fits:
        name, tuned = fit.domain.name, isinstance(params["penalty"], str)
        warnings += [(name, text) for text in warnings_of(fit, summaries[name], tuned)]
        notes += [(name, text) for text in notes_of(fit, summaries[name])]
    scales = [fit.domain.scale for fit in fits if fit.aggregate.weights.size]
    if len(set(scales)) > 1:
        note = "The domains differ in scale, so none are pooled, and 'transfer' across has only r."
        notes.append((None, note))
    elif len(scales) > 1 and all(fit.pooled is None for fit in fits):
        notes.append((None, "The domains together are too large or ill-scaled for a pooled fit."))
    if tables["comparisons"]["t"].isna().any():
        notes.append((None, "Where two models' differences do not vary, there is no t test."))
    return Result(
        finding=finding(fits, summaries, tables.get("contrasts")),
        methods=methods(study, fits),
        summary={
            **{key: _common(summaries, key) for key in ("verdict", "winner")},
            "models": study.models,
            "space": space_name(estimates.spaces),
            **settings_of([fit.domain for fit in fits], params),
            "domains": summaries,
        },
        warnings=by_domain(warnings, len(fits)),
        notes=by_domain(notes, len(fits)),
        tables=tables,
        models=_fitted_models(study, fits),
        provenance=space_provenance(estimates.spaces),
    )


def _common(summaries: Mapping[str, Mapping[str, Any]], key: str) -> str | None:
    values = {summary[key] for summary in summaries.values()}
    return values.pop() if len(values) == 1 else None


def _fitted_models(study: Study, fits: Sequence[DomainFit]) -> dict[str, Model]:
    """A fitted model for each of the four basic ones, over the domains in which it ran."""
    models = {}
    for function in SCALING_MODELS:
        if fitted := [fit for fit in fits if function in fit.aggregate.curves]:
            curves = [(fit.domain, fit.aggregate.curves[function]) for fit in fitted]
            models[function] = scaling_model.model_of(curves, function, study.params)
    beliefs = [
        belief_model.Belief(
            fit.domain,
            fit.aggregate.weights,
            fit.aggregate.predictions[:, fit.models.index("belief")],
            **fit.aggregate.parameters["belief"],
        )
        for fit in fits
        if "belief" in fit.aggregate.parameters
    ]
    if beliefs:
        models["belief"] = belief_model.model_of(beliefs, study.estimates.own, study.params)
    return models
