"""The predictors' names, for code that must not wait for NumPy."""

import re

WINDOWS = range(1, 6)
_COUNTS = (
    "trial",
    "total_correct",
    *(f"local_accuracy_{window}{end}" for window in WINDOWS for end in ("", "_current")),
)
BEHAVIOURAL = (*_COUNTS, *(f"log_{name}" for name in _COUNTS), "current_accuracy")
LEARNER = (
    "entropy",
    "domain_entropy",
    "change_entropy",
    "change_domain_entropy",
    "cross_entropy",
    "domain_cross_entropy",
    "map",
    "max_likelihood",
    "response_probability",
    "log_map",
    "log_max_likelihood",
    "log_response_probability",
)
BASELINE = "intercept_only"
MODELS = (*BEHAVIOURAL, *LEARNER, BASELINE)
# The rest need an order of trials.
SIMULTANEOUS = (
    "total_correct",
    "log_total_correct",
    *(name for name in LEARNER if "change" not in name and "cross" not in name),
)


def label(name: str) -> str:
    """A predictor's name as a reader would write it, in lower case."""
    name = re.sub(
        r"_(\d)(_current)?$", lambda m: f" ({m[1]} back{' + current' * bool(m[2])})", name
    )
    words = name.replace("change_", "change in ").replace("max_", "maximum ").replace("_", " ")
    return words.replace("map", "MAP probability")


def family(name: str) -> str:
    if name in (BASELINE, "intercept"):
        return "baseline"
    return "learner" if name in LEARNER else "behavioural"


def stem(name: str) -> str:
    """What a predictor's variants share: a log, another window or the current trial make one."""
    return re.sub(r"^log_|_\d(_current)?$", "", name)


def needs_responses(name: str) -> bool:
    return any(word in name for word in ("correct", "accuracy", "response"))
