"""Warnings, which bear on trusting the finding, and notes on how the data were taken."""

import math
from collections.abc import Mapping, Sequence

from doxa.analyses.clustering.declaration import ESS, MOST_ITERATIONS, RHAT
from doxa.analyses.clustering.finding import FEW_QUESTIONS, Row, Tables
from doxa.analyses.clustering.groups import LEAST_PEOPLE
from doxa.analyses.clustering.latent.lapse import MOST_CLASSES
from doxa.analyses.clustering.responses import Concept, about
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.study import Run, Study
from doxa.errors import listing

_DEGREES = {"very", "extremely", "somewhat", "slightly", "always", "often", "definitely", "quite"}


def warnings(study: Study, concepts: Sequence[Row], estimates: Mapping[Run, Estimate]) -> list[str]:
    said = [*_not_converged(study, estimates), *study.warnings]
    if few := [c.name for c in study.concepts if c.answers_per_person < FEW_QUESTIONS]:
        said.append(
            f"With under {FEW_QUESTIONS} questions answered by most people{_among(study, few)}, a "
            "minority's version cannot be told from carelessness, so versions may be missed and "
            "people wrongly called careless."
        )
    if habits := [row["concept"] for row in concepts if row["one_answer_version"]]:
        said.append(
            f"A version{_among(study, habits)} gives the same answer to nearly every question. It "
            "has too many people to be set aside, but it may be a habit of answering and no belief."
        )
    if tired := [row["concept"] for row in concepts if row["straight_liners"]]:
        said.append(
            f"People who gave one answer to all the last questions{_among(study, tired)} were "
            "taken to have stopped reading. If the file's order is not the order of asking, or "
            "those questions are on one topic, they may hold a version of their own."
        )
    if many := [row["concept"] for row in concepts if row["fitted_classes"] > MOST_CLASSES - 2]:
        said.append(
            f"The search for versions{_among(study, many)} came to its limit of {MOST_CLASSES} "
            "classes, so small versions may be missed."
        )
    if unordered := [c for c in study.concepts if study.order is None and _looks_ordered(c)]:
        widest = max(unordered[0].options, key=len)
        said.append(
            f"The answers {listing(widest, 7)} were taken as "
            "unordered. If they are a scale, give their `order`, or people who favour its ends "
            "may pass for a version."
        )
    sampled, chains = [row for row in concepts if row["converged"]], study.stopping.chains
    if unstable := [row["concept"] for row in sampled if row["map_found_by"] <= chains / 2]:
        said.append(
            f"The chains found different best partitions{_among(study, unstable)}, since many are "
            "about equally probable. Another seed may change `clusters_map`, `cluster`, `profiles` "
            "and the Chao estimates, so report `clusters_mean` and its interval. The versions do "
            "not depend on the chains."
        )
    return said


def how_answers_were_taken(study: Study) -> list[str]:
    said = list(study.notes)
    if folded := [concept for concept in study.concepts if concept.is_folded]:
        folding = folded[0].folding
        scales = [
            o for o, m in zip(folding.options, folding.midpoints, strict=True) if m is not None
        ]
        distinct = dict.fromkeys(" / ".join(own) for own in sorted(scales, key=len, reverse=True))
        said.append(
            f"To find versions, ratings{_among(study, [c.name for c in folded])} were folded to "
            f"below, at and above their midpoint: {listing(distinct, 3)}. If the answers are not "
            "ratings, set `order` to none."
        )
    if wider := [concept for concept in study.concepts if not concept.is_two_choice]:
        concept, q = wider[0], int(wider[0].widths.argmax())
        said.append(
            f"Martí's model takes only two-choice questions, so its columns are empty"
            f"{_among(study, [c.name for c in wider])}. The question {concept.questions[q]!r:.200}"
            f"{about(concept.name)} has the answers {listing(concept.options[q], 7)}."
        )
    return said


def notes(study: Study, concepts: Sequence[Row], tables: Tables, summary: Row) -> list[str]:
    said = how_answers_were_taken(study)
    if resting := [r["concept"] for r in concepts if r["converged"] and math.isnan(r["rhat"])]:
        said.append(
            f"Chains from dispersed starts all reached one partition and stayed there"
            f"{_among(study, resting)}. That is convergence, but leaves `rhat` and `ess` undefined."
        )
    if bounded := [row["concept"] for row in concepts if row["p_single_is_bound"]]:
        said.append(
            f"`log10_p_single` is only an upper bound{_among(study, bounded)}: the probability of "
            "a single cluster may be far smaller."
        )
    if "contrasts" in tables and tables["contrasts"]["p"].isna().any():
        said.append(f"A group of under {LEAST_PEOPLE} people is not tested against others.")
    if "classes" in tables and tables["classes"]["se"].isna().any():
        said.append(
            "The plain latent class model is too large for its standard errors to be given."
        )
    if agreement := summary.get("agreement"):
        if agreement["left_out"]:
            said.append(
                "Answers with no predicted agreement, or that nobody else was asked for, are not "
                f"in `agreement`: {agreement['left_out']:,} of them."
            )
        if flat := [row["concept"] for row in concepts if math.isnan(row["spearman_rho"])]:
            said.append(
                f"Spearman's ρ is undefined{_among(study, flat)}: predicted or actual agreement "
                "never varies, or there are under three answers."
            )
    return said


def _among(study: Study, names: Sequence[str]) -> str:
    return f" for {listing(names, 5)}" if len(study.concepts) > 1 else ""


def _looks_ordered(concept: Concept) -> bool:
    """Whether a question has four or more answers, with words of degree among them."""
    widest = max(concept.options, key=len)
    words = set(" ".join(widest).casefold().split())
    return len(widest) > 3 and not concept.is_folded and bool(words & _DEGREES)


def _not_converged(study: Study, estimates: Mapping[Run, Estimate]) -> list[str]:
    stopped = {run: e for run, e in estimates.items() if not e.converged}
    longest = max((e.burn_in + e.iterations for e in stopped.values()), default=0)
    remedy = "Raise `iterations`"
    if not study.stopping.iterations:
        # A round number, at least 20 times the length so far.
        longer = min(10 ** len(str(20 * longest)), MOST_ITERATIONS)
        remedy = f"To run longer, raise `max_iterations`, say to {longer}"
    failed = [
        (study.concepts[run.concept].name, stopped[run]) for run in study.main if run in stopped
    ]
    said = [
        f"NOT CONVERGED: after {e.burn_in + e.iterations:,} iterations of Martí's model"
        f"{_among(study, [name])}, {_fault(e)}. Its clusters are provisional; the versions do not "
        f"depend on them. {remedy}."
        for name, e in failed[:5]
    ]
    if rest := [name for name, _ in failed[5:]]:
        said.append(f"NOT CONVERGED either: {listing(rest)}.")
    if others := len(stopped) - len(failed):
        said.append(
            f"NOT CONVERGED: {others:,} of the clusterings for other sample sizes or values of α. "
            f"Their rows have `converged` false. {remedy}."
        )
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
