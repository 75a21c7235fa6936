"""The predictors' names, for code that must not wait for NumPy."""

import re

WINDOWS = range(1, 6)
_COUNTS = (
    "trial",
    "total_correct",
    *(f"local_accuracy_{window}{end}" for window in WINDOWS for end in ("", "_current")),
)
TIME = ("trial", "log_trial")
WITHOUT_LEARNER = (*_COUNTS, *(f"log_{name}" for name in _COUNTS), "current_accuracy")
LEARNER = (
    "entropy",
    "domain_entropy",
    "change_entropy",
    "change_domain_entropy",
    "cross_entropy",
    "domain_cross_entropy",
    "kl_divergence",
    "domain_kl_divergence",
    "map",
    "max_likelihood",
    "response_probability",
    "log_map",
    "log_max_likelihood",
    "log_response_probability",
)
BASELINE = "intercept_only"
MODELS = (*WITHOUT_LEARNER, *LEARNER, BASELINE)
# The rest need an order of trials.
SIMULTANEOUS = (
    "total_correct",
    "log_total_correct",
    *(name for name in LEARNER if not re.search("change|cross|divergence", name)),
)
FACTORS = ("participant", "condition", "sequence")


def label(name: str) -> str:
    """A predictor's name as a reader would write it, in lower case."""
    name = re.sub(
        r"_(\d)(_current)?$", lambda m: f" ({m[1]} back{' + current' * bool(m[2])})", name
    )
    words = name.replace("change_", "change in ").replace("max_", "maximum ").replace("_", " ")
    return words.replace("map", "MAP probability").replace("kl ", "KL ")


def family(name: str, feedback: str) -> str:
    if name in (BASELINE, "intercept"):
        return "baseline"
    if name in TIME:
        return "time"
    # Someone who has not yet been told that they are right can only sense it.
    if name == "current_accuracy" and feedback != "first":
        return "sensitivity"
    return "learner" if name in LEARNER else "behavioural"


def could_stand_for_sensitivity(name: str, feedback: str) -> bool:
    """Whether it might win only by telling if the current trial is right, which people sense."""
    return name != "current_accuracy" and feedback != "first"


def stem(name: str) -> str:
    """What a predictor's variants share. A log, another window or the current trial make one.

    A cross entropy is mostly the entropy, and the two divergences are equal.
    """
    return re.sub(r"^log_|_\d(_current)?$|cross_|domain_(?=kl)", "", name)


def predictor_names(feedback: str, learner: bool) -> list[str]:
    """Those that a design has."""
    names = [*WITHOUT_LEARNER, *(LEARNER if learner else ())]
    if feedback == "simultaneous":
        return [name for name in names if name in SIMULTANEOUS]
    return [name for name in names if feedback != "none" or not name.endswith("_current")]


def needs_responses(name: str) -> bool:
    return any(word in name for word in ("correct", "accuracy", "response"))
