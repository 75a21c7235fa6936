"""The table `trials`, and the columns of the results."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from doxa.errors import InputError
from doxa.tables.columns import Column, Reading, Table, header_key

_CONFIDENCE = Column(
    "confidence",
    "number",
    "How sure the person was of the answer, on any scale where higher is surer.",
    blank=True,
    role="answer",
    aliases=("conf", "certainty"),
)
_STIMULUS = Column(
    "stimulus", "choice", "The right answer.", required=False, blank=True, aliases=("stim",)
)
_RESPONSE = Column(
    "response",
    "choice",
    "The answer given, coded as `stimulus` is.",
    required=False,
    blank=True,
    aliases=("resp",),
)
_CORRECT = Column(
    "correct",
    "choice",
    "Whether the answer was right: 1 or 0. It is needed without `stimulus` and `response`.",
    required=False,
    blank=True,
    aliases=("Accuracy", "acc"),
)
_OF_A_TASK = (_CONFIDENCE, _STIMULUS, _RESPONSE, _CORRECT)
# Usual columns that are read only to warn if unlike trials are pooled.
WATCHED = ("task", "condition", "difficulty", "contrast", "coherence", "training")

OF_A_PERSON = (
    *("n", "accuracy", "d_prime", "criterion", "mean_confidence", "auroc2", "gamma"),
    *("meta_d", "m_ratio", "log_likelihood"),
    *("overconfidence", "brier", "reliability", "resolution", "uncertainty", "remainder"),
    *("reliability_corrected", "resolution_corrected", "uncertainty_corrected"),
)
OF_A_GROUP = ("measure", "n", "estimate", "se", "low", "high")
OF_POOLED = (
    *("measure", "studies", "n", "estimate", "se", "low", "high", "tau", "i2"),
    *("prediction_low", "prediction_high", "padding_bias", "variance_bias"),
)
OF_CALIBRATION = ("confidence", "n", "accuracy", "se", "people")
OF_ROC = ("confidence", "hit_rate", "false_alarm_rate")
# The tables hold the `by` columns beside these.
_TAKEN = {
    header_key(name)
    for name in (
        *("study", "participant", "stimulus", "response", "correct", "flag", "reason"),
        *(*OF_A_PERSON, *OF_A_GROUP, *OF_CALIBRATION, *OF_ROC),
    )
}


def task_suffixes(header: Iterable[str]) -> list[str]:
    """The tasks that stand side by side, as in Confidence_1 and Confidence_2 with their answers."""
    names = list(header)
    keys = set(map(header_key, names))

    def has(*stems: str, suffix: str) -> bool:
        return all(header_key(f"{stem}_{suffix}") in keys for stem in stems)

    matches = (re.fullmatch(r"confidence[ _.]?([^\W_]\w*)", name, re.IGNORECASE) for name in names)
    return [
        suffix
        for suffix in (match[1] for match in matches if match)
        if has("stimulus", "response", suffix=suffix)
        or has("correct", suffix=suffix)
        or has("accuracy", suffix=suffix)
    ]


def _more(reading: Reading) -> Iterator[Column]:
    params, keys = reading.params, set(map(header_key, reading.header))
    columns = [
        replace(_CONFIDENCE, role=None) if params["confidence_range"] else _CONFIDENCE,
        _STIMULUS,
        _RESPONSE,
        replace(_CORRECT, kind="boolean") if params["true_values"] else _CORRECT,
    ]
    # A stored table of several studies can hold both forms.
    wanted = "confidence" not in keys or "study" in keys
    suffixes = task_suffixes(reading.header) if wanted else []
    yield from (replace(c, required=c.required and not suffixes) for c in columns)
    for suffix in suffixes:
        for column in columns:
            aliases = tuple(f"{alias}_{suffix}" for alias in column.aliases)
            yield replace(column, name=f"{column.name}_{suffix}", required=False, aliases=aliases)
    by = by_columns(params["by"])
    watched = [name for name in WATCHED if name in keys and name not in map(header_key, by)]
    for name in (*by, *watched):
        yield Column(name, "choice", "A condition or group.", required=False, blank=True)


def by_columns(by: Iterable[str] | None) -> list[str]:
    names = list({header_key(name): name for name in by or ()}.values())
    for name in names:
        if header_key(name) in _TAKEN:
            raise InputError(
                f"`by` cannot name {name!r}, which is a column of this analysis's own. Studies and "
                "people are always kept apart. If it is a condition, give its column another name, "
                f'as in columns={{"condition": "{name}"}}, and name that in `by`.',
                parameter="by",
            )
    return names


TRIALS = Table(
    "trials",
    "A row for each answer, with its confidence. Several files are several studies, unless each "
    "holds one person. Files of the Confidence Database are read as they are.",
    [
        Column(
            "participant", "text", "Who answered.", blank=True, role="person", aliases=("Subj_idx",)
        ),
        *_OF_A_TASK,
        Column(
            "study",
            "text",
            "Each study has its own people, coding and scale.",
            required=False,
            role="study",
        ),
    ],
    more=_more,
)
