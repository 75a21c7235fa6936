"""The tables and summary about people's scores: distribution, slippery slope and split halves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.frames import frame_of, from_blocks
from doxa.analyses.prevalence.estimates import Estimates, Group
from doxa.analyses.prevalence.slope import Slopes
from doxa.analyses.prevalence.study import Study

_BOX = ("q1", "median", "q3", "unweighted_median")


def tables(study: Study, found: Estimates) -> Iterator[tuple[str, pd.DataFrame]]:
    beliefs, ids = study.ratings.beliefs, study.people.participants
    people = {
        "participant": ids.take(beliefs.person),
        "weight": found.weighting.weights[beliefs.person],
        **_score_columns(beliefs.count, beliefs.rated),
    }
    if study.ratings.reliability:
        people["reliability"] = study.ratings.reliability.by_rater
    yield "scores", frame_of(people)
    shown = ("score", "observed", "expected", "unweighted")
    yield "distribution", frame_of({name: getattr(found.distribution, name) for name in shown})
    if beliefs.statements > 1:
        names = study.statements.of_rated(study.statements.names)
        yield "slippery_slope", frame_of(_slope_columns(names, found.scores.slopes))
    if found.groups:
        yield from _group_tables(found.groups, ids)
    if halves := found.halves:
        splits = np.arange(1, len(halves.r) + 1)
        yield (
            "split_half",
            frame_of({"split": splits, "n": halves.n, "r": halves.r, "r2": halves.r**2}),
        )
        if len(halves.share):
            pairs = {"first_half": halves.scores[0], "second_half": halves.scores[1]}
            yield "split_scores", frame_of(pairs | {"share": halves.share})


def summary(study: Study, found: Estimates) -> dict[str, Any]:
    facts = {
        "raters": len(study.ratings.beliefs.person),
        **vars(found.scores.description),
        "variance_over_independence": found.distribution.dispersion,
    }
    if study.ratings.beliefs.statements > 1:
        facts |= _count_slopes(found.scores.slopes)
    if found.halves and len(r := found.halves.r[~np.isnan(found.halves.r)]):
        facts |= {"split_half_r": r.mean(), "split_half_r2": np.mean(r**2)}
        facts["split_half_r_low"], facts["split_half_r_high"] = np.quantile(r, [0.025, 0.975])
    return facts


def _group_tables(groups: list[Group], ids: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    rows = (
        {"group": [group.name], "statements": len(group.statements)}
        | vars(group.scores.description)
        | _count_slopes(group.scores.slopes)
        for group in groups
    )
    yield "groups", from_blocks(rows)
    person, count, rated = map(
        np.concatenate, zip(*((g.person, g.count, g.rated) for g in groups), strict=True)
    )
    names = pd.array([g.name for g in groups], dtype="str").repeat([len(g.person) for g in groups])
    columns = {"participant": ids.take(person), "group": names, **_score_columns(count, rated)}
    yield "group_scores", frame_of(columns)
    blocks = [
        {"group": group.name, **_slope_columns(group.statements, group.scores.slopes)}
        for group in groups
        if len(group.statements) > 1
    ]
    if blocks:
        yield "group_slippery_slope", from_blocks(blocks)


def _score_columns(count: np.ndarray, rated: np.ndarray) -> dict[str, np.ndarray]:
    return {"score": count.astype(int), "rated": rated, "share": count / rated}


def _slope_columns(statements: list[str], slopes: Slopes) -> dict[str, Any]:
    fair = slopes.fair
    difference, half = fair.difference, fair.half_interval
    columns: dict[str, Any] = {"statement": statements, "difference": difference, "se": fair.se}
    columns |= {"low": difference - half, "high": difference + half}
    columns |= {"df": fair.df, "p": fair.p, "p_holm": fair.p_holm}
    for name in ("difference", "se", "p", "p_holm"):
        columns[f"inclusive_{name}"] = getattr(slopes.inclusive, name)
    for held, side in ((1, "believers"), (0, "others")):
        columns |= {f"{side}_n": fair.n[:, held], f"{side}_mean": fair.mean[:, held]}
        columns |= {f"{side}_{name}": slopes.boxes[:, held, i] for i, name in enumerate(_BOX)}
    return columns


def _count_slopes(slopes: Slopes) -> dict[str, int]:
    clear, upward = slopes.fair.p_holm < 0.05, slopes.fair.difference > 0
    inclusive = (slopes.inclusive.p_holm < 0.05) & (slopes.inclusive.difference > 0)
    return {
        "slopes_tested": int(np.isfinite(slopes.fair.p).sum()),
        "slippery_slopes": int((clear & upward).sum()),
        "reverse_slopes": int((clear & ~upward).sum()),
        "slippery_slopes_if_inclusive": int(inclusive.sum()),
    }
