"""What an `associations` job says in words."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from doxa.analyses.associations.scoring import FREQUENT_WORDS, Beliefs
from doxa.analyses.estimation.wording import describe_series, describe_vectors
from doxa.prose import in_prose, p_text

_MEASURES = {
    "ratings": "mean relatedness ratings",
    "lists": "relative frequency in the lists",
    "protocols": "relative frequency in the protocols",
}
_CANDIDATES = {
    "given": "the supplied words",
    "own": "the supplied vectors, less the judged items",
    "frequent": f"the {FREQUENT_WORDS:,} most frequent English words (from the wordfreq package) "
    "that had a vector, less the judged items",
    "all": "the space's whole vocabulary, less the judged items and tokens without letters",
}


def finding(domains: Mapping[str, Mapping[str, Any]], tests: pd.DataFrame) -> str:
    name, first = next(iter(domains.items()))
    where = f"In {name!r}, the first of {len(domains)} domains, the" if len(domains) > 1 else "The"
    sentences = [
        f"{where} words most associated with high estimates are {_three(first['highest'])}, "
        f"and with low ones {_three(first['lowest'])}."
    ]
    if not (first["belief_r2"] or 0) > 0:
        sentences.append("The belief model does not predict these estimates, so they may be noise.")
    verdicts = defaultdict(list)
    for row in tests[(tests["test"] == "pearson") & tests["p"].notna()].itertuples():
        if row.source in _MEASURES:
            sign = "positively" if row.estimate > 0 else "negatively"
            verb = f"correlate {sign}" if row.p < 0.05 else "do not reliably correlate"
            numbers = f"r = {row.estimate:.2f} over {row.n:,} words, {p_text(row.p)}"
            verdicts[verb].append(f"{_MEASURES[row.source]} ({numbers})")
    sentences += [f"Associations {verb} with {in_prose(what)}." for verb, what in verdicts.items()]
    return " ".join(sentences)


def _three(words: list[str]) -> str:
    return in_prose([repr(word) for word in words[:3]])


def methods(
    beliefs: Beliefs,
    fitted: Mapping[str, Any],
    candidates: str,
    tests: pd.DataFrame,
    params: Mapping[str, Any],
) -> str:
    penalties = sorted({fitted["domains"][name]["penalty"] for name in beliefs.domains})
    whose = "one participant's" if fitted["participant"] else "the aggregate"
    sentences = [
        f"Following Zou and Bhatia (2021), we fitted a belief model to {whose} estimates, by ridge "
        f"regression with λ = {', '.join(f'{penalty:.3g}' for penalty in penalties)}.",
        describe_series(fitted["aggregate"], fitted["scale"]),
        describe_vectors(beliefs.spaces, len(beliefs.weights)),
        "A word's association was the dot product of its vector and the model's weights. We "
        f"ranked {_CANDIDATES[candidates]}.",
    ]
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
