"""The finding of a prevalence result."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.analyses.prevalence.comparisons import is_change, variable_name
from doxa.analyses.prevalence.discernment import overall_gap
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.means import ALPHA, mark_clear
from doxa.analyses.survey.text import (
    about_trends,
    clearest,
    higher_or_lower,
    setting,
    share_with_interval,
    signed_difference,
)
from doxa.numerics.contrasts import holm
from doxa.prose import between_levels, counted, in_prose, interval_text, p_text, with_interval
from doxa.report.plots import shortened

_WEAK, _UNEVEN = 0.5, 0.1
_GAP = "the gap between ratings of true and false statements"


def finding(study: Study, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    """What the user asked to compare comes first."""
    statements, sentences = tables["statements"].head(len(study.statements)), list[str]()
    if (contrasts := tables.get("contrasts")) is not None:
        sentences += _about_comparisons(study, contrasts)
    sentences += about_trends(study.people.subgroups, contrasts)
    sentences += _about_prevalence(study, summary, statements)
    if abs(summary.get("discernment", 0)) > 1e-9:
        sentences.append(_about_gap(study, overall_gap(tables["discernment"])))
    sentences += [*_about_strength(summary), *_about_slopes(summary)]
    if "group_slippery_slope" in tables:
        sentences += _about_topics(summary, tables["group_slippery_slope"])
    if contrasts is not None:
        sentences += _about_groups(study, contrasts)
    sentences += _about_predictions(study, summary)
    text = " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)
    # Discernment is explained once.
    before, explanation, after = text.partition(f", {_GAP},")
    return before + explanation + after.replace(explanation, "")


def _about_prevalence(
    study: Study, summary: Mapping[str, Any], statements: pd.DataFrame
) -> Iterator[str]:
    opening = setting(summary) + (
        f", in wave {study.waves[0].name!r}" if "waves" in summary else ""
    )
    count, median = summary["statements"], summary["median_score"]
    top = statements.loc[statements["prevalence"].idxmax()]
    name = f"{top['statement']!r:.100}"
    if isinstance(text := top.get("text"), str) and text != top["statement"]:
        name += f" (“{shortened(text, 200)}”)"
    share = share_with_interval(top["prevalence"], top["low"], top["high"])
    if count == 1:
        yield f"{opening}, {share} of people are misinformed about {name}."
        return
    scope = f"{median:g} of the {count:,} statements"
    if summary["score_basis"] == "share":
        scope = f"{median:.0%} of the statements that they rated"
    yield f"{opening}, the median person is misinformed about {scope}."
    if top["prevalence"] > 0:
        belief = f"{name} is {'false' if top['factual'] else 'true'}"
        yield f"The commonest misinformed belief, that {belief}, is held by {share}."
    means = statements["prevalence"].groupby(statements["factual"].astype(bool)).mean()
    if len(means) == 2 and abs(means[False] - means[True]) > _UNEVEN:
        yield (
            f"On average, a false statement here is believed by {means[False]:.0%}, and a true "
            f"one disbelieved by {means[True]:.0%}."
        )


def _about_gap(study: Study, gap: pd.Series) -> str:
    factor = _unit(study, "discernment")[1]
    if not gap.low <= 0 <= gap.high:
        size = higher_or_lower(gap, " points", factor)
        return f"True statements are rated {size} than false ones."
    size = with_interval(factor * gap.difference, factor * gap.low, factor * gap.high, " points")
    return f"True statements are not rated clearly higher than false ones: the gap is {size}."


def _about_strength(summary: Mapping[str, Any]) -> Iterator[str]:
    """Ratings that all lie at the scale's ends, such as true or false, show no strength."""
    wrong, right = summary["strength"], summary["strength_right"]
    if pd.isna(wrong) or not (wrong < 1 - 1e-9 or right < 1 - 1e-9):
        return
    verdict = "are weakly held: they " if summary["strength_high"] < _WEAK else ""
    against = f", against {right:.0%} for right answers" if right >= 0 else ""
    low, high = summary["strength_low"], summary["strength_high"]
    strength = f"{wrong:.0%}"
    if high > low:
        strength = interval_text(strength, f"{low:.0%}", f"{high:.0%}")
    yield (
        f"Misinformed beliefs {verdict}lie on average {strength} of the way from the "
        f"scale's midpoint to its end{against}. Of the misinformed ratings, "
        f"{summary['misinformed_beliefs_held_with_certainty']:.0%} are at the very end."
    )


def _about_slopes(summary: Mapping[str, Any]) -> Iterator[str]:
    tested, unadjusted = summary.get("adjusted_slopes_tested"), summary.get("unadjusted_slopes")
    if not tested:
        if unadjusted:
            reverse = summary["reverse_slopes"]
            yield (
                f"Of {counted(summary['slopes_tested'], 'belief')}, {unadjusted:,} "
                f"{'goes' if unadjusted == 1 else 'go'} with holding more of the others"
                f"{f' and {reverse:,} with holding fewer' if reverse else ''}, but this survey "
                "cannot tell that from a habit of agreeing. That takes ratings of at least three "
                "true and three false statements."
            )
        elif summary.get("slopes_tested"):
            yield "This survey cannot tell whether one belief goes with others."
        return
    slopes = summary["slippery_slopes"]
    beliefs = counted(tested, "belief" if tested == summary["statements"] else "testable belief")
    if slopes:
        yield (
            f"Allowing for agreeing and guessing, {slopes:,} of {beliefs} "
            f"{'goes' if slopes == 1 else 'go'} with holding more of the others, though a survey "
            "cannot tell whether one leads to another."
        )
    elif summary["guessing_p"] >= ALPHA:
        yield (
            "This survey cannot tell whether one belief goes with others, or only seems to because "
            "some people guessed or tended to agree: no slope shows among those who do best."
        )
    else:
        yield (
            f"Allowing for agreeing and guessing, none of {beliefs} is shown to go with holding "
            "more of the others, which does not show that none does."
        )
    if unadjusted and 2 * slopes < unadjusted:
        yield (
            f"An unadjusted test finds {counted(unadjusted, 'such belief')}, and answering style "
            f"could explain {'most of them' if slopes else 'that'}."
        )


def _about_topics(summary: Mapping[str, Any], slopes: pd.DataFrame) -> Iterator[str]:
    """The group with the most slopes, if the test over all statements missed some."""
    if "waves" in summary:
        slopes = slopes[slopes["wave"] == summary["waves"][0]]
    clear = slopes["adjusted_p_holm"] < ALPHA / max(slopes["group"].nunique(), 1)
    counts = clear.groupby(slopes["group"]).sum()
    if counts.max() > max(summary["slippery_slopes"], 1):
        yield (
            f"Within the group {counts.idxmax()!r:.100}, {counts.max():,} beliefs go with others, "
            "which a tendency to agree on that topic could also explain."
        )


def _about_predictions(study: Study, summary: Mapping[str, Any]) -> Iterator[str]:
    if "prediction_kind" not in summary:
        return
    what, (unit, factor) = "how common each belief is", _unit(study, "prevalence")
    if summary["prediction_kind"] == "mean_rating":
        what, (unit, factor) = "each statement's mean rating", _unit(study, "rating")
        factor *= 100
    miss = float(f"{factor * summary['prediction_mean_absolute_error']:.2g}")
    yield f"People's mean prediction of {what} misses by {miss:g}{unit} on average."


def _about_comparisons(study: Study, contrasts: pd.DataFrame) -> Iterator[str]:
    """With waves, the question about categories of people is whether they changed alike."""
    names = [by.variable for by in study.people.subgroups if by.pairs]
    rows, compared = contrasts[contrasts["variable"].isin(names)], in_prose([*map(repr, names)])
    if (changes := is_change(study, rows)).any():
        yield from _about_people(study, rows[changes], f"by {compared} in the change")
    else:
        yield from _about_people(study, rows, f"by {compared}")
    waves = contrasts[contrasts["variable"] == variable_name(study, "wave")]
    yield from _about_people(study, waves, "between waves")


def _about_people(study: Study, rows: pd.DataFrame, compared: str) -> Iterator[str]:
    """The clearest difference in discernment and in bias, or else in what there is."""
    if rows.empty:
        return
    rows = rows.dropna(subset="p")
    gaps, biases = (rows[rows["measure"] == name] for name in ("discernment", "bias"))
    if gaps.empty:
        yield from _about_shares(study, rows, compared)
        return
    if (row := clearest(gaps)) is not None:
        yield f"Discernment, {_GAP}, {_differs(study, row)}, and d′ agrees."
        yield from _about_choice(gaps, compared)
        yield _scope(row, gaps)
        yield from _by_others(study, "Discernment", gaps, row)
    elif (row := clearest(mark_clear(gaps))) is not None:
        yield (
            f"{_GAP} {_differs(study, row)}, but d′ does not agree, so these data cannot tell "
            "better or worse discernment from a different use of the scale."
        )
    else:
        yield f"Discernment, {_GAP}, shows no clear difference {compared}{_size(study, gaps)}."
    # Where discernment differs, that is the answer.
    if not gaps["clear"].any() and (row := clearest(biases)) is not None:
        yield f"Bias, or belief in true and false statements alike, {_differs(study, row)}."
        yield from _about_choice(biases, compared)
        yield from _by_others(study, "Bias", biases, row)


def _about_shares(study: Study, rows: pd.DataFrame, compared: str) -> Iterator[str]:
    # With one statement the two measures are the same, and the prevalence has the safer test.
    single = rows["statement"].nunique() == 1
    shares = rows[rows["measure"] == ("prevalence" if single else "share")]
    if shares.empty:
        yield f"These data cannot tell whether beliefs differ {compared}."
    elif (row := clearest(shares)) is None:
        size = _size(study, shares)
        yield f"The share of misinformed beliefs shows no clear difference {compared}{size}."
    else:
        yield f"The share of misinformed beliefs {_differs(study, row)}, for these statements."
        yield from _about_choice(shares, compared)
        yield from _by_others(study, "The share", shares, row)


def _by_others(study: Study, what: str, family: pd.DataFrame, told: pd.Series) -> Iterator[str]:
    """Each other column of `by` has its answer too."""
    for variable, rows in family.groupby("variable", sort=False):
        if (row := clearest(rows)) is None:
            yield f"{what} shows no clear difference by {variable!r}."
        elif variable != told.variable:
            yield f"{what} {_differs(study, row)}."


def _about_groups(study: Study, contrasts: pd.DataFrame) -> Iterator[str]:
    rows = contrasts[contrasts["variable"] == variable_name(study, "group")]
    shares = rows[rows["measure"] == "share"]
    if (row := clearest(shares)) is not None:
        wave = "" if pd.isna(row.wave) else f" in wave {row.wave!r}"
        yield (
            f"The share of misinformed beliefs{wave} is "
            f"{higher_or_lower(row, ' percentage points', 100)} for {row.category!r} statements "
            f"than for {row.against!r}."
        )
        yield from _about_choice(shares, "between groups of statements")
        yield _scope(row, shares)


def _about_choice(family: pd.DataFrame, compared: str) -> Iterator[str]:
    """A difference that was picked for its p is said to be one of several."""
    if (tested := family["p"].count()) > 1:
        clear = family["clear"].sum()
        special = {1: "and the only clear one", tested: "all of them clear"}
        others = special.get(clear, f"of which {clear:,} are clear")
        yield f"That is the clearest of {tested:,} differences {compared}, {others}."


def _size(study: Study, rows: pd.DataFrame) -> str:
    """How large a lone difference that is not clear may be."""
    if len(rows) > 1 or rows["p"].min() < ALPHA:
        return ""
    row = rows.iloc[0]
    return ": " + signed_difference(row, *_unit(study, row.measure))


def _differs(study: Study, row: pd.Series) -> str:
    size = higher_or_lower(row, *_unit(study, row.measure))
    if row.variable == variable_name(study, "wave"):
        return f"is {size} in wave {row.category!r} than in {row.against!r}"
    where = between_levels(row.variable, row.category, row.against)
    if pd.isna(row.wave):
        return f"is {size} {where}"
    if row.wave in [wave.name for wave in study.waves]:
        return f"is {size} in wave {row.wave!r} {where}"
    return f"shows a change ({row.wave}) that is {size} {where}"


def _scope(row: pd.Series, family: pd.DataFrame) -> str:
    """Whether the difference is also shown for statements like these."""
    p = holm(family["p_general"])[family.index.get_loc(row.name)]
    if p < ALPHA:
        corrected = "corrected " if family["p_general"].count() > 1 else ""
        return f"The difference holds for such statements in general ({corrected}{p_text(p)})."
    return "The difference holds for these statements, and is not shown for others like them."


def _unit(study: Study, measure: str) -> tuple[str, float]:
    """The name of a measure's unit for the user, and the factor that gives it."""
    if measure in ("share", "prevalence"):
        return " percentage points", 100
    low, high = study.params["rating_range"] or (0, 100)
    return " rating points", (high - low) / 100
