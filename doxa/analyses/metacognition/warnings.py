"""What bears on trusting the result."""

from collections import Counter, defaultdict

import numpy as np

from doxa.analyses.metacognition.model.bias import CEILING, LARGE_BIAS, LEAST_MEAN_ERRORS, allowance
from doxa.analyses.metacognition.model.groups import FEWEST_PEOPLE, LEAST_MEAN_D_PRIME
from doxa.analyses.metacognition.outcome import Outcome
from doxa.analyses.metacognition.people import PRECISE_D_PRIME, PRECISE_ERRORS
from doxa.analyses.metacognition.study import Studies, Study
from doxa.errors import listing
from doxa.prose import counted, in_prose

_MOST_NAMED = 3
# The topics that only say what was left out, or how the data were taken.
_NOTES = ("omitted", "by", "training", "folded", "scale", "withheld", "no detection")


def warnings_and_notes(job: Studies, outcomes: list[Outcome]) -> tuple[list[str], list[str]]:
    topics: dict[str, dict[str, str]] = defaultdict(dict)
    for study, outcome in zip(job.studies, outcomes, strict=True):
        for topic, remark in remarks(study, outcome).items():
            topics[topic][study.name] = remark
    warnings, notes = [], [f"Left out the study {n!r}. {why}" for n, why in job.skipped.items()]
    if job.left_out:
        names = listing(job.left_out, 5)
        warnings.append(f"{names} could not be analysed. The table `studies` says why.")
    alone = len(job.studies) + len(job.left_out) == 1
    for topic, said in topics.items():
        (notes if topic in _NOTES else warnings).extend(said.values() if alone else _named(said))
    return warnings, notes


def _named(said: dict[str, str]) -> list[str]:
    """A remark that many studies share is given once."""
    named = [f"Study {name!r}: {remark}" for name, remark in said.items()]
    if len(named) <= _MOST_NAMED:
        return named
    others = listing(list(said)[1:], _MOST_NAMED)
    return [f"{named[0]} The table `studies` has a similar note for {others}."]


def remarks(study: Study, outcome: Outcome) -> dict[str, str]:
    """A study's warnings and notes, by topic."""
    found = dict(study.notes)
    if is_reversed(outcome):
        found["reversed"] = (
            "Confidence was clearly higher for wrong answers, as if the scale or the answers were "
            "coded the other way round, so no mean over studies includes it. If so, `recode` them."
        )
    elif inverted := outcome.inverted:
        found["inverted"] = (
            f"In {counted(len(inverted), 'person')} ({listing(inverted, _MOST_NAMED)}), confidence "
            "was clearly higher for wrong answers, as if they had reversed the scale or the keys. "
            "That lowers the group's measures. To leave them out, use `where`."
        )
    if study.second is None:
        found["no detection"] = (
            "There is no d′ or meta-d′, which need stimulus and response to share two values. "
            "AUROC2 and gamma rise with accuracy, so do not compare them across difficulties."
        )
    else:
        found |= _on_detection(study, outcome)
    return found


def is_reversed(outcome: Outcome) -> bool:
    auroc2 = outcome.overall["auroc2"]
    # A wide margin, since leaving out studies that are low by chance would raise the mean.
    margin = 1.5 * (auroc2["high"] - auroc2["estimate"])
    return auroc2["estimate"] + margin < 0.5 and auroc2["estimate"] < 0.45


def _on_detection(study: Study, outcome: Outcome) -> dict[str, str]:
    found, people, ratio = {}, outcome.participants, outcome.overall["m_ratio"]
    cells = len(study.person)
    of_all = f"of {cells:,} {'people' if cells == len(study.people) else 'rows of `participants`'}"
    if outcome.overall["d_prime"]["high"] < 0:
        found["below chance"] = (
            "Accuracy was below chance, as if stimulus and response were coded oppositely. If so, "
            "`recode` one of them."
        )
    if outcome.too_few_errors:
        found["no group"] = (
            f"A group's M-ratio is withheld where people made too few errors to fit it: under "
            f"{LEAST_MEAN_ERRORS} each, or under {1 - CEILING:.0%} of their trials."
        ) + (" The overall M-ratio leaves out those levels." if ratio["n"] else "")
    elif any(row["measure"] == "m_ratio" and not row["n"] for row in outcome.groups):
        found["no group"] = (
            f"A group's M-ratio is withheld, since it needs {FEWEST_PEOPLE} people whose ratings "
            f"vary and a mean d′ of {LEAST_MEAN_D_PRIME}."
        )
    biases = [row["estimate"] for row in outcome.groups if row["measure"] == "padding_bias"]
    if (bias := np.fmax.reduce(biases)) > LARGE_BIAS and ratio["n"]:
        found["few errors"] = (
            "So few errors got a high rating that a group's M-ratio may be up to "
            f"{allowance(bias):.2f} too low. More trials, or harder ones, would mend that."
        )
    if abs(bias := ratio["variance_bias"]) > LARGE_BIAS and ratio["n"]:
        found["unequal variances"] = (
            "The ratings suggest that the evidence varies more for one stimulus, which meta-d′ "
            f"does not model. An ideal observer would then get an M-ratio of {1 - bias:.2f}, not 1."
        )
    if reasons := Counter(filter(None, people["reason"])):
        why = in_prose([f"{reason} ({count:,})" for reason, count in reasons.most_common()])
        found["withheld"] = f"Meta-d′ is withheld for {reasons.total():,} {of_all}: {why}."
    imprecise = np.count_nonzero(people["flag"])
    if imprecise > cells / 4 and reasons.total() < cells:
        found["imprecise"] = (
            f"Meta-d′ is imprecise for {imprecise:,} {of_all}, with d′ under {PRECISE_D_PRIME} or "
            f"fewer than {PRECISE_ERRORS} errors."
        )
        if ratio["n"]:
            found["imprecise"] += " Rely on the group's M-ratio, not on people's own."
    return found
