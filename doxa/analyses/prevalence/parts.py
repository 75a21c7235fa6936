"""The tasks of a `prevalence` job. Each makes its part of one wave's tables and summary."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence import comparisons, halves, scores, strength
from doxa.analyses.prevalence.beliefs import Beliefs, comparable
from doxa.analyses.prevalence.discernment import term_of
from doxa.analyses.prevalence.slope import count_slopes, unadjusted_slopes
from doxa.analyses.prevalence.study import Study
from doxa.analyses.prevalence.style import Style, adjusted_slopes, answering_style
from doxa.analyses.survey.design import Design
from doxa.analyses.survey.subgroups import EVERYONE
from doxa.analyses.survey.weighting import Weighting, weigh
from doxa.framework.tasks import Context


@dataclass(frozen=True)
class Part:
    """Rows that follow those of earlier parts. `wave` is an index, or None if they span waves."""

    wave: int | None
    tables: list[tuple[str, pd.DataFrame]]
    summary: dict[str, Any] = field(default_factory=dict)


def weighting(study: Study, context: Context) -> Weighting:
    return _weighted(study, context)[0]


def split_halves(study: Study, context: Context, index: int) -> Part:
    beliefs, weights = _rated(study, index), _design(study, context).weights
    if beliefs.shape[1] < 2:
        return Part(index, [])
    sample = comparable(beliefs)
    chosen = halves.random_halves(context.rng(), study.params["splits"], beliefs.shape[1])
    table, summary = halves.split_halves(sample, weights, chosen, context.progress), {}
    if len(r := table["r"].dropna()):
        summary = {"split_half_r": r.mean(), "split_half_r2": np.mean(r**2)}
        summary["split_half_r_low"], summary["split_half_r_high"] = np.quantile(r, [0.025, 0.975])
    pairs = halves.split_scores(sample, weights, chosen[0])
    return Part(index, [("split_half", table), ("split_scores", pairs)], summary)


def statements(study: Study, context: Context, index: int) -> Part:
    """With a row for the statements that nobody rated too."""
    wave, beliefs, design = study.waves[index], _rated(study, index), _design(study, context)
    shares = comparisons.prevalence_rows(study, design, wave, EVERYONE, context.progress)[0]
    summary: dict[str, Any] = {"statements": len(shares)}
    summary |= {"mean_prevalence": shares["prevalence"].mean(), "threshold": study.threshold}
    tables, predicted = [], np.full(len(shares), np.nan)
    if wave.prediction is not None:
        kind = summary["prediction_kind"] = study.params["prediction_kind"]
        found = strength.calibration(
            beliefs, design.weights, wave.prediction, kind == "mean_rating"
        )
        tables.append(("calibration", pd.DataFrame({"statement": shares["statement"]} | found)))
        predicted = found["predicted"]
        summary |= strength.prediction_errors(predicted, found["actual"])
    columns, overall = strength.strength(design, beliefs)
    table = shares[comparisons.SHARES].assign(predicted=predicted, **columns)
    table = table.set_axis(np.flatnonzero(wave.has_ratings)).reindex(study.statements.index)
    table["n"] = table["n"].fillna(0).astype(int)
    if reliability := wave.reliability:
        table["reliability"] = reliability.by_statement
        summary |= {"reliability": reliability.overall, "repeats": reliability.repeats}
    listed = study.statements
    tables.append(
        ("statements", pd.concat([listed.iloc[:, :1], table, listed.iloc[:, 1:]], axis=1))
    )
    tables.append(("rating_distribution", strength.rating_distribution(beliefs, design.weights)))
    return Part(index, tables, summary | overall)


def people(study: Study, context: Context, index: int) -> Part:
    beliefs, weights = _rated(study, index), _design(study, context).weights
    raters, sample = np.flatnonzero(beliefs.rated), comparable(beliefs)
    columns = {"participant": study.people.participants.take(raters), "weight": weights[raters]}
    table = pd.DataFrame(columns | scores.score_columns(beliefs))
    if reliability := study.waves[index].reliability:
        table["reliability"] = reliability.by_person[raters]
    distribution, dispersion = scores.distribution(sample, weights, context.progress)
    summary = {"raters": len(raters), **scores.describe(sample, weights)}
    summary["variance_over_independence"] = dispersion
    return Part(index, [("scores", table), ("distribution", distribution)], summary)


def slopes(study: Study, context: Context, index: int) -> Part:
    beliefs, design = _rated(study, index), _design(study, context)
    style = answering_style(beliefs, design.weights, study.params["careless"])
    table, summary = _slopes(study, design, style, index, study.waves[index].has_ratings, beliefs)
    summary["set_aside"] = style.set_aside if style else 0.0
    summary["at_chance"] = style.at_chance if style else None
    summary["error_correlation"] = style.correlation if style else None
    return Part(index, [("slippery_slope", table)], summary)


def groups(study: Study, context: Context, index: int) -> Part:
    """Each group of statements as a study of its own, but for people's answering style."""
    wave, design = study.waves[index], _design(study, context)
    style = answering_style(_rated(study, index), design.weights, study.params["careless"])
    tables, rows, members = [], [], study.groups(wave)
    for number, (name, chosen) in enumerate(members.items()):
        context.progress(number / len(members))
        beliefs = wave.beliefs.about(chosen)
        ids = study.people.participants.take(np.flatnonzero(beliefs.rated))
        columns = {"participant": ids, "group": name} | scores.score_columns(beliefs)
        tables.append(("group_scores", pd.DataFrame(columns)))
        table, counts = _slopes(study, design, style, index, chosen, beliefs)
        if len(table) > 1:
            table.insert(0, "group", name)
            tables.append(("group_slippery_slope", table))
        description = scores.describe(comparable(beliefs), design.weights)
        rows.append({"group": name, "statements": len(table), **description, **counts})
    return Part(index, [("groups", pd.DataFrame(rows)), *tables])


def discernment(study: Study, context: Context, index: int) -> Part:
    wave, design = study.waves[index], _design(study, context)
    terms = [term_of(wave.beliefs)]
    found = [
        comparisons.measure_rows(design, terms, b) for b in [EVERYONE, *study.people.subgroups]
    ]
    found.append(comparisons.group_rows(study, design, wave, context.progress))
    overall = found[0][0].set_index("measure")["estimate"].drop("share").dropna()
    tables = [pair for two in found for pair in zip(["discernment", "contrasts"], two, strict=True)]
    return Part(index, tables, overall.to_dict())


def subgroups(study: Study, context: Context, index: int, column: int) -> Part:
    wave, by = study.waves[index], study.people.subgroups[column]
    found = comparisons.prevalence_rows(study, _design(study, context), wave, by, context.progress)
    return Part(index, [("prevalence_by", found[0]), ("contrasts", found[1])])


def change(study: Study, context: Context, later: int, earlier: int) -> Part:
    waves = study.waves[later], study.waves[earlier]
    rows = comparisons.change_rows(study, _design(study, context), *waves, context.progress)
    return Part(None, [("contrasts", table) for table in rows])


def _slopes(
    study: Study,
    design: Design,
    style: Style | None,
    index: int,
    chosen: np.ndarray,
    beliefs: Beliefs,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """`beliefs` are about the `chosen` of the listed statements."""
    adjusted, guessing = adjusted_slopes(
        design, style, beliefs, chosen[study.waves[index].has_ratings]
    )
    columns = unadjusted_slopes(design, comparable(beliefs)) | adjusted
    table = pd.DataFrame({"statement": study.statements["statement"].array[chosen]} | columns)
    return table, count_slopes(columns) | {"guessing_p": guessing}


def _rated(study: Study, index: int) -> Beliefs:
    wave = study.waves[index]
    return wave.beliefs.about(wave.has_ratings)


def _design(study: Study, context: Context) -> Design:
    return _weighted(study, context)[1]


def _weighted(study: Study, context: Context) -> tuple[Weighting, Design]:
    """Each shard rakes for itself, which costs less than a round to hand the weights on."""

    def make() -> tuple[Weighting, Design]:
        found = weigh(study.people.sample, lambda _: context.progress(0))
        return found, Design(found.weights, study.people.sampling, study.people.sample.problem)

    return context.reuse("weights", make)
