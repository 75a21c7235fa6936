"""The methods paragraph of a `loocv` job."""

from collections.abc import Iterator, Sequence

from doxa.analyses.estimation.belief_test import ALPHA, FLIPS
from doxa.analyses.estimation.order import order_terms
from doxa.analyses.estimation.text import describe_series, describe_vectors
from doxa.analyses.estimation.verdict import PROPORTIONAL
from doxa.analyses.loocv.contest import INTERVAL_SES
from doxa.analyses.loocv.fits import DomainFit
from doxa.analyses.loocv.study import Study
from doxa.prose import counted

_DEFINITIONS = {
    "linear": "a linear function of the true value",
    "cubic": "a cubic polynomial in the true value",
    "power": "a power function of the true value with a constant, at its global least-squares "
    "optimum for exponents from −5 to 5",
    "belief": "a belief model, which is a ridge regression on the items' vectors",
    "joint_cubic": "the belief model followed by a cubic polynomial",
    "joint_power": "the belief model followed by a power function",
    "joint": "a belief model with a power-law (Box–Cox) response, fitted simultaneously",
    "exemplar": "an exemplar model, which is a similarity-weighted mean of the other items' "
    "estimates with its width tuned within each fold",
    "mapping": "a mapping model (von Helversen and Rieskamp's, as cited there), which is the "
    "median estimate of items with a like number of favourable cues",
    "best": "an average of kernel ridge regressions on the vectors and on any true values, "
    "weighted within each fold",
}


def methods(study: Study, fits: Sequence[DomainFit]) -> str:
    return " ".join([*_models(study, fits), *_verdict(fits)])


def _models(study: Study, fits: Sequence[DomainFit]) -> list[str]:
    estimates, params, domains = study.estimates, study.params, [fit.domain for fit in fits]
    models = [m for m in study.models if any(m in fit.aggregate.parameters for fit in fits)]
    people = len({person for domain in domains for person in domain.participants})
    items = len({item for domain in domains for item in domain.items})
    left_out = sum(len(domain.kept) - domain.size for domain in domains)
    apart = f" in {len(domains)} separately analysed domains" if len(domains) > 1 else ""
    sentences = [
        f"Following Zou and Bhatia (2021), we modelled the estimates that "
        f"{counted(people, 'participant')} gave for {items:,} items{apart}.",
        describe_series({d.name: {"scale": d.scale.name, "aggregate": d.rule} for d in domains}),
    ]
    if any(domain.loses_levels for domain in domains):
        sentences.append(
            "Where over 40% of answers were missing, people's least-squares levels were removed."
        )
    if left_out:
        sentences.append(
            f"We excluded from all models a further {counted(left_out, 'item')} without a vector, "
            "a true value or an estimate."
        )
    if dimensions := max(domain.vectors.shape[1] for domain in domains):
        sentences.append(describe_vectors(estimates.spaces, dimensions))
    if models:
        sentences.append(f"We fitted {'; '.join(_DEFINITIONS[model] for model in models)}.")
    if "power" in models and any((domain.truth == 0).any() for domain in domains):
        sentences.append("Where a true value was 0, the exponent was at least 0.01.")
    if any(model.startswith(("belief", "joint")) for model in models):
        sentences += _penalties(study)
    each = " and for each participant with at least 10 items" if params["individuals"] else ""
    sentences.append(
        f"Accuracy was assessed by leave-one-out cross-validation over items, for the aggregate"
        f"{each}, as Pearson's r, R² (1 − SSE/SST) and the root mean squared error. Intervals "
        f"for R² are ± {INTERVAL_SES} item-bootstrap standard errors, a width set by simulation."
    )
    if len(models) > 1:
        each = ", and on participants' R²" if params["individuals"] and people > 1 else ""
        sentences.append(
            f"Models were compared by two-sided paired t tests on items' squared errors{each}, "
            "without correction for multiple tests."
        )
    if any(fit.pooled is not None for fit in fits):
        sentences.append(
            "We also predicted each domain from every other domain's weights, and from one belief "
            "model pooled over domains, from all of which the predicted item was left out."
        )
    if people > 1:
        sentences.append(
            "The noise ceiling is the Spearman–Brown split-half reliability over 50 random splits."
        )
    return sentences


def _penalties(study: Study) -> Iterator[str]:
    domains, asked = study.estimates.domains, study.params["penalty"]
    penalties = {domain.penalty(asked) for domain in domains}
    if None in penalties:
        yield "The ridge penalty was chosen by an inner leave-one-out loop within each fold."
    for penalty in penalties - {None}:
        where = " in domains of over 3,000 items" if None in penalties else ""
        yield f"The ridge penalty was {penalty:g}{where}, and spared the intercept."
    if any(batch.shares_penalty for batch in study.batches):
        yield "People who skipped items shared one penalty, cross-validated on a sample of them."


def _verdict(fits: Sequence[DomainFit]) -> Iterator[str]:
    if any(fit.verdict for fit in fits):
        yield (
            "The verdict follows doxa's own rules, whose thresholds were set by simulation, and is "
            "not part of Zou and Bhatia's method. It used the aggregate less people's levels, in "
            "logarithms where the values allowed (or log-odds, if the models did), with zeros at "
            "half the smallest positive value, and with terms for any lists of items. Scaling was "
            "claimed if the 95% Theil–Sen limits (Sen, 1968) of estimate on truth and of truth on "
            f"estimate put the exponent below {PROPORTIONAL[0]} or above {PROPORTIONAL[1]}, "
            "unless that vanished without careless people or without guesses (found by a mixture "
            "of two regressions), or the medians' slope lay between. Hedging, and beliefs that are "
            "aligned with the truth, can pass for scaling."
        )
    if any(fit.verdict and fit.domain.vectors.size for fit in fits):
        yield (
            "Belief was claimed if the vectors explained the normal scores of the residuals from a "
            "robust (Huber) natural spline in the truth, by a variance-component likelihood ratio "
            f"against {FLIPS} sign flips, at p ≤ {ALPHA}. Where answers were missing, differences "
            "between people's slopes were removed first. Random errors in the true values can "
            "pass for belief, so a test that passed was repeated at the steeper slopes that they "
            "imply, to find how large they would have to be. A test that fails does not show "
            "absence."
        )
        if any(fit.domain.rows.trials.size and order_terms(fit.domain).size for fit in fits):
            yield "Where people shared an order of items, a quadratic drift over it was removed."
    if any(fit.accuracy.overall for fit in fits):
        yield (
            "Order-of-magnitude error is the mean of |log₁₀(estimate/truth)|, and the typical "
            "factor is 10 to that power; where logarithms were not allowed, errors are "
            "differences. The interval of the mean signed error treats people and items as sampled."
        )
    if any(fit.accuracy.contrasts for fit in fits):
        yield (
            "Levels were compared on the means of people's scores, among the people and items in "
            "both if most were, with standard errors clustered by person and by item (Cameron, "
            "Gelbach and Miller, 2011) and Holm's adjustment within each variable and measure."
        )
