"""What an `associations` job says in words."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.analyses.associations.beliefs import SHUFFLES, Beliefs
from doxa.analyses.associations.words import FREQUENT_WORDS
from doxa.analyses.estimation.belief_test import FLIPS
from doxa.analyses.estimation.text import describe_series, describe_vectors
from doxa.prose import fixed, in_prose, p_text

_MOST_DOMAINS = 3
# Below this, another sample of items would give mostly other words.
_STABLE = 0.5
_MEASURES = {
    "ratings": "mean relatedness ratings",
    "lists": "relative frequency in the lists",
    "protocols": "relative frequency in the protocols",
}
_CANDIDATES = {
    "given": "the supplied words",
    "own": "the supplied vectors, less the judged items",
    "frequent": f"the {FREQUENT_WORDS:,} most frequent English words (from the wordfreq package) "
    "that had a vector, less obscenities and the judged items",
    "all": "the space's whole vocabulary, less the judged items and tokens without letters",
}


def finding(domains: Mapping[str, Mapping[str, Any]], tests: pd.DataFrame, target: str) -> str:
    sentences = []
    for name in list(domains)[:_MOST_DOMAINS]:
        first, *rest = _words_of(domains[name], target)
        where = f"In {name!r}, {first[0].lower()}" if len(domains) > 1 else first[0]
        sentences += [where + first[1:], *rest]
    if len(domains) > _MOST_DOMAINS:
        sentences.append(f"These are the first {_MOST_DOMAINS} of {len(domains)} domains.")
    return " ".join([*sentences, *_correlations(tests)])


def _correlations(tests: pd.DataFrame) -> Iterator[str]:
    verdicts, weak, strong = defaultdict(list), list[str](), list[str]()
    for row in tests[(tests["test"] == "pearson") & tests["p"].notna()].itertuples():
        if row.source not in _MEASURES:
            continue
        sign = "positively" if row.estimate > 0 else "negatively"
        verb = f"correlate {sign}" if row.p < 0.05 else "do not reliably correlate"
        r = fixed(row.estimate)
        numbers = f"r = {r} over {row.n:,} words, {p_text(row.p)}"
        verdicts[verb].append(f"{_MEASURES[row.source]} ({numbers})")
        if row.p < 0.05:
            (strong if row.p_shuffled < 0.05 else weak).append(
                f"the {row.source} ({p_text(row.p_shuffled)})"
            )
    yield from (f"Associations {verb} with {in_prose(what)}." for verb, what in verdicts.items())
    if weak:
        yield (
            f"Models of shuffled estimates can do as well on {in_prose(weak)}, so those words may "
            "only cluster by meaning, and are weak evidence for the model."
        )
    if strong:
        yield f"Models of shuffled estimates seldom do as well on {in_prose(strong)}."


def _words_of(domain: Mapping[str, Any], target: str) -> Iterator[str]:
    high, low = (
        ("overestimates", "underestimates")
        if target == "errors"
        else ("high estimates", "low ones")
    )
    words = (
        f"words most associated with {high} are {_three(domain['highest'])}, and with {low} "
        f"{_three(domain['lowest'])}"
    )
    p = domain.get("belief_p", math.nan)
    tested = "" if math.isnan(p) else f" ({p_text(p)})"
    what = "the errors that true values leave unexplained" if target == "errors" else "estimates"
    if not domain["reliable"]:
        yield f"What items mean does not reliably predict {what}{tested}, so words may be noise."
    elif target == "errors":
        yield f"What items mean predicts {what}{tested}."
    if domain["reliable"] or target != "errors":
        yield f"The {words}."
    if domain["reliable"] and target != "errors":
        yield f"The model behind them predicts left-out items with R² = {domain['belief_r2']:.2f}."
    if not math.isnan(r := domain["stability"]):
        advice = ", so single words would change with other items" if r < _STABLE else ""
        yield (
            f"The stability of the associations is {fixed(r)} (their correlation "
            f"between halves of the items){advice}."
        )


def _three(words: list[str]) -> str:
    return in_prose([repr(word) for word in words[:3]])


def methods(
    beliefs: Beliefs, candidates: str, tests: pd.DataFrame, params: Mapping[str, Any]
) -> str:
    penalties = sorted({fitted["penalty"] for fitted in beliefs.fitted.values()})
    whose = "one participant's" if beliefs.participant else "the aggregate"
    sentences = [
        f"Following Zou and Bhatia (2021), we fitted a belief model to {whose} estimates, by ridge "
        f"regression with λ = {', '.join(f'{penalty:.3g}' for penalty in penalties)}.",
        describe_series(beliefs.fitted),
        describe_vectors(beliefs.spaces, len(beliefs.weights)),
        "A word's association was the dot product of its vector and the model's weights. We "
        f"ranked {_CANDIDATES[candidates]}.",
        "Stability is the mean correlation between associations from random halves of the items.",
    ]
    if params["target"] == "errors":
        sentences.append(
            "By doxa's own method, the model was fitted to the residuals of the aggregate, less "
            "people's levels, from a robust natural spline in the true value, and tested by a "
            f"variance-component likelihood ratio against {FLIPS} sign flips."
        )
    sources = set(tests["source"])
    if "ratings" in sources:
        sentences.append(
            "Associations were correlated with words' mean relatedness ratings, and words with "
            "positive and negative associations were compared by Welch's t test."
        )
    if sources - {"ratings"}:
        sentences.append(
            "A word's relative frequency was its count in the high condition over that "
            "condition's number of different words, less the same in the low condition. It was "
            f"correlated with association for words given at least {params['min_count']} times."
        )
    if sources:
        sentences.append(
            "Since words are not independent, each Pearson correlation was also compared with "
            f"those of {SHUFFLES} models fitted to shuffled estimates, which is doxa's own test."
        )
    if "lists" in sources:
        sentences.append(
            "In each condition, the mean association of listed words was regressed on serial "
            "position, and participants' own slopes were tested against zero."
        )
    if "protocols" in sources:
        sentences.append(
            "Protocols were stripped of stop words (from scikit-learn's list), lemmatised with "
            "simplemma, and analysed with and without the names of the judged items."
        )
    return " ".join(sentences)
