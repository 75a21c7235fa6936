"""The result in words: its finding, its methods paragraph and its warnings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from doxa.clustering.declaration import ESS, RHAT
from doxa.clustering.inference import Estimate
from doxa.clustering.responses import ONE_CONCEPT
from doxa.clustering.study import Study
from doxa.clustering.tsne import LANDMARKS
from doxa.common.prose import counted, in_prose
from doxa.errors import listing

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


def not_converged(study: Study, estimates: Sequence[Estimate]) -> list[str]:
    remedy = "Raise `iterations`" if study.stopping.iterations else "Raise `max_iterations`"
    failed = [
        (c.name, e) for c, e in zip(study.concepts, estimates, strict=False) if not e.converged
    ]
    said = [
        f"NOT CONVERGED: after {e.burn_in + e.iterations:,} iterations for {name!r}, {_fault(e)}. "
        f"Do not report its results. {remedy}."
        for name, e in failed[:5]
    ]
    if rest := [name for name, _ in failed[5:]]:
        said.append(f"NOT CONVERGED either: {listing(rest)}.")
    if others := sum(not estimate.converged for estimate in estimates[len(study.concepts) :]):
        said.append(
            f"NOT CONVERGED: {others:,} of the clusterings for other sample sizes or values of α. "
            f"Their rows have `converged` false. {remedy}."
        )
    return said


def warnings(
    study: Study, estimates: Sequence[Estimate], concepts: Rows, summary: Mapping[str, Any]
) -> list[str]:
    said = [*not_converged(study, estimates), *study.notes]
    named = list(zip(study.concepts, estimates, strict=False))
    if resting := [c.name for c, e in named if e.converged and math.isnan(e.rhat)]:
        said.append(
            f"For {listing(resting)}, chains from dispersed starts all reached one partition and "
            "stayed there. That is convergence, but leaves `rhat` and `ess` undefined."
        )
    if any(e.converged and math.isnan(e.rhat) for e in estimates[len(named) :]):
        said.append("At other sizes or α, an empty `rhat` means chains rested on one partition.")
    if bounded := [c.name for c, e in named if e.p_single_is_bound]:
        said.append(
            f"For {listing(bounded)}, `log10_p_single` is only an upper bound: the true "
            "probability of a single version may be far smaller."
        )
    if unrepeated := [c.name for c in study.concepts if not c.repeats.all()]:
        said.append(
            f"`reliability` is empty where no question was repeated, in {listing(unrepeated)}."
        )
    return said + _about_agreement(concepts, summary.get("agreement"))


def _about_agreement(concepts: Rows, agreement: Mapping[str, float] | None) -> list[str]:
    if agreement is None:
        return []
    said = []
    if agreement["left_out"]:
        said.append(
            f"Answers with no predicted agreement, or that nobody else was asked for, are not in "
            f"`agreement`: {agreement['left_out']:,} of them."
        )
    if flat := [row["concept"] for row in concepts if math.isnan(row["spearman_rho"])]:
        said.append(
            f"Spearman's ρ is undefined for {listing(flat)}: predicted or actual agreement never "
            "varies, or there are under three answers."
        )
    if math.isnan(agreement["expected_majority"]):
        said.append("No answer was in a minority, so `expected_majority` is undefined.")
    return said


def _fault(estimate: Estimate) -> str:
    if math.isinf(estimate.rhat):
        return "the chains are stuck in different partitions, which leaves `rhat` undefined"
    if estimate.rhat >= RHAT or estimate.ess <= ESS:
        return (
            f"R-hat is {estimate.rhat:.3f} (it must be under {RHAT}) and the effective sample size "
            f"is {estimate.ess:,.0f} (it must be over {ESS:,})"
        )
    return "the chains disagree on who belongs together, or all miss the best partition"


def _probability(row: Mapping[str, Any]) -> str:
    if row["log10_p_single"] < -3:
        return "under 0.001"
    if row["log10_p_single"] > math.log10(0.99):
        return "not known" if row["p_single_is_bound"] else "over 0.99"
    return f"{'at most ' if row['p_single_is_bound'] else ''}{10 ** row['log10_p_single']:.2g}"


def _span(values: Sequence[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"
