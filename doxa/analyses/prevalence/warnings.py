"""What is rough in a prevalence result, and what it leaves out."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.analyses.prevalence.comparisons import (
    MOST_CONTRASTS,
    MOST_PAIRED,
    compares_statements,
    wave_pairs,
)
from doxa.analyses.prevalence.discernment import overall_gap
from doxa.analyses.prevalence.ratings import NO_GROUP
from doxa.analyses.prevalence.slope import FEWEST
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.warnings import FEW, about_small_groups
from doxa.errors import listing
from doxa.prose import counted

Tables = Mapping[str, pd.DataFrame]


def warnings(study: Study, summary: Mapping[str, Any], tables: Tables) -> Iterator[str]:
    statements = tables["statements"]
    if len(rare := statements["statement"][statements["n"].between(1, FEW - 1)].unique()):
        yield (
            f"Fewer than {FEW} people rated {listing(rare)}, so the intervals are rough. With one "
            "rater there is none."
        )
    if "discernment" in summary and overall_gap(tables["discernment"]).high < 0:
        yield (
            "False statements are rated clearly higher than true ones. A high rating must mean "
            "true: if your scale runs the other way, reverse it with 'recode'. Check 'factual' too."
        )
    yield from about_small_groups("prevalence_by", tables.get("prevalence_by"), summary)
    for later, earlier in wave_pairs(study):
        a, b = study.waves[later], study.waves[earlier]
        stayed, began = a.beliefs.rated[b.beliefs.rated > 0] > 0, b.beliefs.rated > 0
        if not stayed.any():
            yield (
                f"Nobody is in both the waves {b.name!r} and {a.name!r}, so they are not compared. "
                "To compare separate samples, rename the column 'wave' and name it in 'by'."
            )
        elif earlier == 0 and stayed.mean() < 0.9:
            yield (
                f"Of the {counted(began.sum(), 'person')} in wave {b.name!r}, {stayed.sum():,} are "
                f"in {a.name!r}. The change describes those alone."
            )


def notes(study: Study, summary: Mapping[str, Any], tables: Tables) -> Iterator[str]:
    first = f" in wave {study.waves[0].name!r}" if len(study.waves) > 1 else ""
    if silent := summary["n"] - summary["raters"]:
        yield (
            f"There is no rating{first} from {counted(silent, 'person')} with a weight. They count "
            "in the weighting and in no prevalence."
        )
    if summary["score_basis"] == "share":
        yield (
            f"Fewer than half of the people rated every statement{first}, so scores are compared "
            "as shares of the statements that each person rated."
        )
    elif partial := summary["raters"] - summary["people_scored"]:
        yield (
            "The median, the scores' distribution, the unadjusted slope and the split halves leave "
            f"out {counted(partial, 'person')} who did not rate every statement{first}."
        )
    for name, where in (("slippery_slope", ""), ("group_slippery_slope", " within groups")):
        if name in tables and (count := int(tables[name]["p"].isna().sum())):
            yield (
                f"There is no slippery-slope test{where} for {counted(count, 'statement')}. It "
                f"takes {FEWEST} people who hold the belief and {FEWEST} who do not, with other "
                "scores that vary."
            )
    if "split_half" in tables and (count := int(tables["split_half"]["r"].isna().sum())):
        yield (
            f"There is no split-half correlation for {counted(count, 'split')}, where one half's "
            "scores do not vary or nobody rated both halves."
        )
    if summary.get("prediction_kind") == "percentage":
        yield (
            "Predictions were read as the percentage of people who think each statement true. If "
            "they are of others' mean rating, set 'prediction_kind' to mean_rating."
        )
    if "prediction_r" in summary and summary["prediction_r"] is None:
        yield (
            "Predictions have no correlation with the facts to report: that takes three "
            "statements, over which both vary."
        )
    if "discernment" in summary and "d_prime" not in summary:
        yield "There is no d′, since all or none of the true or the false statements were believed."
    yield from _not_compared(study)


def _not_compared(study: Study) -> Iterator[str]:
    if len(study.groups(study.waves[0]).keys() - {NO_GROUP}) > MOST_PAIRED:
        yield f"Groups of statements are compared only when there are at most {MOST_PAIRED}."
    if len(study.waves) > MOST_PAIRED:
        yield f"With over {MOST_PAIRED} waves, each is compared with the first alone."
    if not compares_statements(study):
        yield (
            f"'contrasts' leaves out single statements by categories of people, which would take "
            f"over {MOST_CONTRASTS:,} rows. Name fewer columns in 'by'."
        )
