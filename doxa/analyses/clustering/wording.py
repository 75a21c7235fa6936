"""The result in words: its finding and its methods paragraph."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from doxa.analyses.clustering.declaration import ESS, RHAT
from doxa.analyses.clustering.responses import ONE_CONCEPT
from doxa.analyses.clustering.study import Study
from doxa.analyses.clustering.tsne import LANDMARKS
from doxa.errors import listing
from doxa.prose import counted, in_prose

Rows = Sequence[Mapping[str, Any]]
_PRIORS = {"crp": "a Chinese restaurant process prior", "uniform": "a uniform prior"}


def finding(concepts: Rows, summary: Mapping[str, Any]) -> str:
    counts = [row["clusters_map"] for row in concepts]
    versions = f"{_span(counts)} versions" if max(counts) > 1 else "1 version"
    same = _span([round(100 * row["p_same"]) for row in concepts])
    several = sum(row["log10_p_single"] < math.log10(0.05) for row in concepts)
    if len(concepts) == 1:
        (row,) = concepts
        name = "the concept" if row["concept"] == ONE_CONCEPT else repr(row["concept"])
        held = f"The {row['n']:,} people are best described as holding {versions} of {name}"
        single = f"The probability that all hold one version is {_probability(row)}."
    else:
        held = f"{versions} of each of {len(concepts):,} concepts"
        if len(concepts) <= 3:
            amounts = [counted(counts[0], "version"), *counts[1:]]
            pairs = zip(amounts, concepts, strict=True)
            held = in_prose([f"{amount} of {row['concept']!r}" for amount, row in pairs])
        held = f"People are best described as holding {held}"
        which = {0: "none", len(concepts): "each"}.get(several, str(several))
        single = f"A single shared version has a probability under 5% for {which} of them."
    text = f"{held}, and two people share a version {same}% of the time. {single}"
    if (agreement := summary.get("agreement")) and agreement["n"]:
        text += (
            f" People expected {agreement['mean_predicted']:.0f}% of others to agree with their "
            f"answers, and {agreement['mean_actual']:.0f}% did."
        )
    if failed := [row["concept"] for row in concepts if not row["converged"]]:
        return (
            f"The chains did not converge for {listing(failed, 3)}, so this is provisional. {text}"
        )
    return text


def methods(study: Study, concepts: Rows, summary: Mapping[str, Any]) -> str:
    priors, stopping = study.priors, study.stopping
    prior = _PRIORS[priors.partition] + " over partitions"
    if priors.partition == "crp":
        prior += f" (Pitman, 1995; concentration {priors.concentration:g})"
    source = {
        "given": "set in advance",
        "paper": "the value of Martí (2021)",
        "repeats": f"set from the {study.reliability:.1%} agreement of {study.repeats:,} repeats",
    }[study.alpha_source]
    criteria = (
        f"rank-normalised split R-hat under {RHAT} and an effective sample size over {ESS:,} for "
        "the log posterior and the number of clusters (Vehtari et al., 2021)"
    )
    converged = sum(row["converged"] for row in concepts)
    people = _span([row["n"] for row in concepts])
    sentences = [
        f"Following Martí (2021), each concept's participants (n = {people}) were clustered by "
        f"their first answers to {_span([row['questions'] for row in concepts])} two-choice "
        f"questions, using a Beta-Bernoulli mixture with {prior}.",
        f"Answer probabilities had Beta(α, α) priors with α = {priors.alpha:.3g}, {source}.",
        f"We ran {stopping.chains} chains from dispersed starts, combining collapsed Gibbs sweeps "
        "with sequentially allocated split-merge moves (Dahl & Newcomb, 2022), and kept "
        f"{_span([row['iterations'] for row in concepts])} iterations of each after discarding "
        f"{_span([row['burn_in'] for row in concepts])}"
        f"{', lengths fixed in advance' if stopping.iterations else ''}.",
        f"Convergence required {criteria}, or that all chains rested on the same best partition; "
        f"{converged} of {counted(len(concepts), 'concept')} met this.",
        "Each chain also searched for modes by annealing, and made Gibbs jumps among those that it "
        "had found.",
        "The most probable partition found was kept, and the number of versions in the "
        "population was estimated from it with Chao1 and iChao1 (Chao & Chiu, 2016).",
        "Participants were mapped by t-SNE (van der Maaten & Hinton, 2008) on the share of "
        "questions that they answered differently.",
    ]
    if any(row["n"] > LANDMARKS for row in concepts):
        sentences.append(
            f"Beyond a random {LANDMARKS}, they were placed among their nearest mapped neighbours."
        )
    if "agreement" in summary:
        sentences.append(
            "Predicted agreement was compared with the share of other participants who gave the "
            "same answer, by Spearman's correlation."
        )
    if study.curve:
        sizes = _span([study.runs[at].people for at in study.curve])
        sentences.append(
            f"Random subsamples of {sizes} people were clustered under both the Chinese restaurant "
            "process and a uniform prior."
        )
    if study.sensitivity:
        alphas = sorted({study.runs[at].priors.alpha for at in study.sensitivity})
        sentences.append(f"Results were compared at α = {', '.join(f'{a:.3g}' for a in alphas)}.")
    return " ".join(sentences)


def _probability(row: Mapping[str, Any]) -> str:
    if row["log10_p_single"] < -3:
        return "under 0.001"
    if row["log10_p_single"] > math.log10(0.99):
        return "not known" if row["p_single_is_bound"] else "over 0.99"
    return f"{'at most ' if row['p_single_is_bound'] else ''}{10 ** row['log10_p_single']:.2g}"


def _span(values: Sequence[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
