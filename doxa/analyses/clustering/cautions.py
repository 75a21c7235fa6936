"""Warnings about the answer: chains that did not converge, bounds, and what is undefined."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from doxa.analyses.clustering.declaration import ESS, RHAT
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.study import Study
from doxa.analyses.clustering.wording import Rows
from doxa.errors import listing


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


def cautions(
    study: Study, estimates: Sequence[Estimate], concepts: Rows, summary: Mapping[str, Any]
) -> list[str]:
    said = [*not_converged(study, estimates), *study.warnings]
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
