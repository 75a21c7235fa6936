"""The finding."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from doxa.analyses.metacognition.model.bias import allowance, beyond_padding
from doxa.analyses.metacognition.outcome import Outcome, Row
from doxa.analyses.metacognition.study import Studies
from doxa.numerics.contrasts import holm, two_sided_p
from doxa.prose import counted, fixed, in_prose, interval_text, p_text

NAMES = {
    "m_ratio": "M-ratio",
    "auroc2": "AUROC2",
    "overconfidence": "Overconfidence",
    "d_prime": "d′",
    "accuracy": "Accuracy",
    "mean_confidence": "Mean confidence",
}
_ACCURACY_TOO = {
    "m_ratio": "which leaves M-ratio unchanged only if its model holds",
    "auroc2": "which alone can change AUROC2",
    "overconfidence": "which alone can change overconfidence",
}
_MOST_NAMED, _MOST_LEVELS = 3, 4


def finding(job: Studies, outcomes: list[Outcome], pooled: dict[str, Row]) -> str:
    tests = _tests(job, outcomes)
    if len(outcomes) == 1:
        sentences = [*_of_a_study(outcomes[0], len(job.studies[0].people), job.by)]
    else:
        sentences = [*_of_studies([outcome.overall for outcome in outcomes], pooled)]
    for variable in job.by:
        if not (own := [test for test in tests if test["variable"] == variable]):
            sentences.append(f"There are too few levels or people to compare by {variable}.")
        for measure in dict.fromkeys(test["measure"] for test in own):
            chosen = sorted((t for t in own if t["measure"] == measure), key=lambda t: t["p"])
            if outcomes[1:]:
                sentences.append(_over_studies(chosen))
            else:
                levels = _at_levels(outcomes[0], job.by, measure)
                sentences.append(_within_a_study(chosen, levels))
    if left_out := len(job.left_out):
        total = left_out + len(outcomes)
        sentences.append(f"{left_out:,} of the {total:,} studies could not be analysed.")
    return " ".join(sentences)


def _of_a_study(outcome: Outcome, people: int, by: list[str]) -> Iterator[str]:
    overall, who = outcome.overall, counted(people, "person")
    if outcome.ratings == 1:
        yield f"In {who}, confidence never varied, so it says nothing of accuracy."
    elif by:
        over = "over all levels" if overall["auroc2"]["n"] else "at any one level"
        yield _sensitivity(overall["auroc2"], f"{who}, {over} of {in_prose(by)}")
    else:
        yield _sensitivity(overall["auroc2"], who)
    if (row := overall.get("m_ratio")) and row["n"]:
        yield f"Metacognitive efficiency (M-ratio) was {_interval(row)}{_against_ideal(row)}."
    if row := overall.get("overconfidence"):
        accuracy = overall["accuracy"]["estimate"]
        yield (
            f"Mean confidence was {accuracy + row['estimate']:.0%} and accuracy {accuracy:.0%}"
            f"{_calibration(row)}."
        )


def _of_studies(studies: list[dict[str, Row]], pooled: dict[str, Row]) -> Iterator[str]:
    if not any(own["auroc2"]["n"] for own in studies):
        yield _sensitivity(studies[0]["auroc2"], f"{len(studies):,} studies")
    for measure in ("auroc2", "m_ratio", "overconfidence"):
        rows = [own[measure] for own in studies if measure in own and own[measure]["n"]]
        if (mean := pooled.get(measure)) and mean["studies"] > _MOST_NAMED:
            yield _of_many(mean)
        elif rows:
            yield _of_few(rows, mean)


def _of_many(mean: Row) -> str:
    studies = f"{mean['studies']:,} studies"
    if mean["measure"] == "auroc2":
        return _sensitivity(mean, f"{counted(mean['n'], 'person')} from {studies}")
    if mean["measure"] == "overconfidence":
        return f"In {studies} confidence was a probability{_calibration(mean)}."
    low, high = fixed(mean["prediction_low"]), fixed(mean["prediction_high"])
    return (
        f"Over {studies}, the random-effects mean of metacognitive efficiency (M-ratio) was "
        f"{_interval(mean)}{_against_ideal(mean)}. A new study's is expected "
        f"between {low} and {high}."
    )


def _of_few(rows: list[Row], mean: Row | None) -> str:
    """So few studies say little of how studies vary, and their mean's interval would hide them."""
    measure = rows[0]["measure"]
    if measure == "overconfidence" and len(rows) == 1:
        return f"In {rows[0]['study']} alone, confidence was a probability{_calibration(rows[0])}."
    shown = _points if measure == "overconfidence" else _interval
    if rows[_MOST_NAMED:]:
        ends = sorted(rows, key=lambda row: row["estimate"])
        values = f"between {shown(ends[0])} and {shown(ends[-1])} in {len(rows):,} studies"
    else:
        values = in_prose([f"{shown(row)} in {level_name('study', row['study'])}" for row in rows])
    together = f", with a random-effects mean of {shown(mean)}" if mean else ""
    chance = ", where 0.5 is chance," if measure == "auroc2" else ""
    return f"{NAMES[measure]}{chance} was {values}{together}."


def _sensitivity(row: Row, who: str) -> str:
    if not row["n"]:
        return f"In {who}, nobody gave both right and wrong answers for confidence to tell apart."
    if row["n"] == 1:
        return (
            f"In {who}, AUROC2 was {_interval(row)}, where 0.5 is chance. It rests on one person, "
            "and a test over people needs more."
        )
    if row["low"] > 0.5:
        claim = "confidence was higher for right answers than for wrong ones"
    elif row["high"] < 0.5:
        claim = "confidence was lower for right answers than for wrong ones"
    else:
        claim = "these data cannot tell whether confidence follows accuracy"
    return f"In {who}, {claim}: AUROC2 was {_interval(row)}, where 0.5 is chance."


def _against_ideal(row: Row) -> str:
    ideal = "the 1 of an ideal observer"
    if row["most"] < 1:
        return f", below {ideal}"
    if row["least"] > 1:
        return f", above {ideal}, which a mix of easy and hard trials can also cause"
    if row["low"] <= 1 <= row["high"]:
        return f", which these data cannot tell from {ideal}"
    bias = row["most"] - row["high"] if row["high"] < 1 else row["low"] - row["least"]
    return (
        f". That interval leaves out a bias of up to {bias:.2f}, chiefly from {_cause(row)}, so "
        f"M-ratio cannot be told from {ideal}"
    )


def _cause(row: Row) -> str:
    """The larger of an M-ratio's two biases."""
    if abs(row["variance_bias"]) > abs(allowance(row["padding_bias"])):
        return "unequal variances of the two stimuli's evidence"
    return "the small number of errors"


def _calibration(row: Row) -> str:
    if row["low"] > 0:
        return f": people were overconfident by {_points(row)}"
    if row["high"] < 0:
        return f": people were underconfident by {_points(_negated(row))}"
    untold = ", which these data cannot tell from none" if row["n"] > 1 else ""
    return f": the gap was {_points(row)}{untold}"


def _tests(job: Studies, outcomes: list[Outcome]) -> list[Row]:
    """The contrasts that the finding may report, with Holm's adjustment over all of them.

    They are of M-ratio or, without it, AUROC2, and of overconfidence.
    """
    comparisons: dict[tuple[str, ...], dict[str, Row]] = defaultdict(dict)
    for study, outcome in zip(job.studies, outcomes, strict=True):
        for row in outcome.contrasts:
            if row["se"] > 0:
                key = (row["study"], row["variable"], row["category"], row["against"])
                comparisons[key][row["measure"]] = row | {
                    "p": two_sided_p(beyond_padding(row) / row["se"], row["df"]),
                    "is_subset": row["paired"] and row["n"] < len(study.people),
                }
    tests = []
    for rows in comparisons.values():
        accuracy_differs = "accuracy" in rows and rows["accuracy"]["p"] < 0.05
        for measure in ("m_ratio" if "m_ratio" in rows else "auroc2", "overconfidence"):
            if measure in rows:
                row = rows[measure]
                holds = measure != "m_ratio" or not row["least"] <= 0 <= row["most"]
                tests.append(row | {"holds": holds, "accuracy_differs": accuracy_differs})
    return [
        test | {"p_holm": p, "family": len(tests), "found": test["holds"] and p < 0.05}
        for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True)
    ]


def _at_levels(outcome: Outcome, by: list[str], measure: str) -> str:
    """Each level's own estimate, where there are few."""
    rows = [row for row in outcome.groups if row["measure"] == measure and row["n"]]
    if len(by) > 1 or len(rows) > _MOST_LEVELS or measure == "overconfidence":
        return ""
    each = [f"{_interval(row)} for {level_name(by[0], row[by[0]])}" for row in rows]
    return f"{NAMES[measure]} was {in_prose(each)}. "


def _within_a_study(tests: list[Row], levels: str = "") -> str:
    """`tests` are of one measure and variable, the clearest first. `levels` leads the text."""
    measure, variable = tests[0]["measure"], tests[0]["variable"]
    if not (found := [test for test in tests if test["found"]]):
        cause = f", which {_cause(tests[0])} could cause" if tests[0]["p_holm"] < 0.05 else ""
        sample = "in this sample's clearest pair" if tests[1:] else "in this sample"
        return (
            f"{levels}These data cannot tell whether {in_a_sentence(measure)} differs by "
            f"{variable}: {sample} it was {_higher(tests[0])}{cause}."
        )
    among = f" in {len(found):,} of {len(tests):,} pairs. Most clearly," if found[1:] else ":"
    claim = f"{levels}{NAMES[measure]} differed by {variable}{among} it was {_higher(found[0])}."
    if found[0]["accuracy_differs"]:
        return f"{claim} Accuracy differed between those too, {_ACCURACY_TOO[measure]}."
    return claim


def _over_studies(tests: list[Row]) -> str:
    """Levels mean different things in different studies, so their differences are not pooled."""
    measure, variable = tests[0]["measure"], tests[0]["variable"]
    if (count := len({test["study"] for test in tests})) == 1:
        return f"Only {tests[0]['study']} could be compared by {variable}. {_within_a_study(tests)}"
    if not (found := list(dict.fromkeys(test["study"] for test in tests if test["found"]))):
        name = in_a_sentence(measure)
        return f"In none of {count:,} studies do the data show that {name} differs by {variable}."
    named = f": {in_prose(found)}" if len(found) <= _MOST_NAMED else ""
    return f"{NAMES[measure]} differed by {variable} in {len(found):,} of {count:,} studies{named}."


def in_a_sentence(measure: str) -> str:
    return measure if measure == "overconfidence" else NAMES[measure]


def level_name(variable: str, level: str) -> str:
    """A number, or a yes or no, means nothing without its variable."""
    is_bare = re.match(r"(under )?-?\d|(true|false|yes|no)$", level, re.IGNORECASE)
    return f"{variable} {level}" if is_bare else level


def _higher(test: Row) -> str:
    higher, lower, row = test["category"], test["against"], test
    if row["estimate"] < 0:
        higher, lower, row = lower, higher, _negated(row)
    adjusted = f", adjusted for {row['family']:,} tests" if row["family"] > 1 else ""
    shown = _points if row["measure"] == "overconfidence" else _interval
    amount = shown(row, f"; {p_text(row['p_holm'])}{adjusted}")
    higher, lower = (level_name(row["variable"], level) for level in (higher, lower))
    # Otherwise the difference would seem not to match the levels' own estimates.
    among = f", in the {row['n']:,} people who have both" if row["is_subset"] else ""
    return f"higher for {higher} than for {lower} by {amount}{among}"


def _negated(row: Row) -> Row:
    return row | {"estimate": -row["estimate"], "low": -row["high"], "high": -row["low"]}


def _interval(row: Row, more: str = "", unit: str = "", digits: int = 2) -> str:
    estimate, low, high = (fixed(row[key], digits) for key in ("estimate", "low", "high"))
    if math.isnan(row["low"]):
        return f"{estimate}{unit}"
    return interval_text(f"{estimate}{unit}", low, high, more)


def _points(row: Row, more: str = "") -> str:
    scaled = {key: 100 * row[key] for key in ("estimate", "low", "high")}
    return _interval(scaled, more, " points", digits=1)
