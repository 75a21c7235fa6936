"""The methods paragraph, which says what was run and whose method each part is."""

from collections.abc import Sequence

from doxa.analyses.clustering.declaration import ESS, RHAT
from doxa.analyses.clustering.finding import Row, span
from doxa.analyses.clustering.study import Study
from doxa.analyses.clustering.tsne import MOST_MAPPED

_PRIORS = {"crp": "a Chinese restaurant process prior", "uniform": "a uniform prior"}


def methods(study: Study, concepts: Sequence[Row], summary: Row) -> str:
    sentences = _versions(study, concepts)
    if any(concept.fits_unfolded for concept in study.concepts):
        counts = f"{study.classes} classes" if study.classes else "each number of classes"
        sentences.append(
            f"The plain latent class model (Linzer & Lewis, 2011) with {counts} was fitted to the "
            f"answers as given, by {'weighted ' * study.is_weighted}maximum likelihood from "
            f"{study.starts} random starts"
            + ("." if study.classes else ", and from the fits with one class more and fewer.")
        )
    if study.main:
        sentences += _clusters(study, [row for row in concepts if row["converged"] is not None])
    sentences.append(
        "Participants were mapped by t-SNE (van der Maaten & Hinton, 2008) on the share of "
        "questions that they answered differently."
    )
    if any(row["n"] > MOST_MAPPED for row in concepts):
        sentences.append(
            f"Beyond a random {MOST_MAPPED}, they were placed among their nearest neighbours."
        )
    if "agreement" in summary:
        sentences.append(
            "Predicted agreement was compared with the share of other participants who gave the "
            "same answer, by Spearman's correlation, with errors clustered by participant and by "
            "question."
        )
    return " ".join(sentences)


def _versions(study: Study, concepts: Sequence[Row]) -> list[str]:
    folded = any(concept.is_folded for concept in study.concepts)
    sentences = [
        f"Each concept's participants (n = {span([row['n'] for row in concepts])}) were described "
        f"by their first answers to {span([row['questions'] for row in concepts])} questions"
        f"{', with ratings folded to below, at and above their midpoint' * folded}.",
        "Latent classes were fitted by EM with a lapse rate for each person, and their number was "
        "chosen by the approximate marginal likelihood of Cheeseman and Stutz (1996). Those who "
        "probably lapsed on three quarters of their answers or more were counted as careless.",
        "Classes counted as separate versions if they gave opposite firm answers to a tenth of the "
        "questions, and at least two, and had a gap between them; opposed classes without a gap "
        "were read as a continuum, as were two versions in a small study that fitted little better "
        "than one normal trait. Small classes that gave one answer throughout, and any that did "
        "from some question to the end, were taken for habits. These rules are doxa's own, with "
        "thresholds tuned by simulation, and its documentation gives their error rates.",
    ]
    compares_classes = study.classes and study.by
    if compares_classes or any(row["versions"] > 1 for row in concepts):
        sentences.append(
            "Shares of people were estimated with the fitted answers held fixed (Bakk & Kuha, "
            "2018), and have sandwich standard errors."
        )
    if any(row["structure"] == "continuum" for row in concepts):
        sentences.append(
            "Positions on a continuum were taken along the first principal axis of the classes, "
            "and its ends are the outer fifths of participants, or thirds where there are under 50."
        )
    if study.is_weighted:
        sentences.append("Survey weights entered all shares, but not the search for versions.")
    if study.by:
        sentences.append(
            "Groups were compared in their shares, or in mean position on a continuum, by t tests "
            "over people, with Holm's correction within each concept and variable, and in the "
            "finding Bonferroni's across them."
        )
    return sentences


def _clusters(study: Study, concepts: Sequence[Row]) -> list[str]:
    priors, stopping = study.priors, study.stopping
    prior = _PRIORS[priors.partition] + " over partitions"
    if priors.partition == "crp":
        prior += f" (Pitman, 1995; concentration {priors.concentration:g})"
    source = {
        "given": "set in advance",
        "paper": "the value of Martí (2021)",
        "repeats": "set from the agreement of repeated answers",
    }[study.alpha_source]
    criteria = (
        f"rank-normalised split R-hat under {RHAT} and an effective sample size over {ESS:,} for "
        "the log posterior and the number of clusters (Vehtari et al., 2021)"
    )
    verdict = "This was met."
    if failed := sum(not row["converged"] for row in concepts):
        which = f" for {failed:,} of the {len(concepts):,} concepts" if len(concepts) > 1 else ""
        verdict = f"This was not met{which} when sampling stopped."
    sentences = [
        "Following Martí (2021), participants who answered two-choice questions were also "
        f"clustered{', without weights,' * study.is_weighted} by a Beta-Bernoulli mixture with "
        f"{prior}.",
        f"Answer probabilities had Beta(α, α) priors with α = {priors.alpha:.3g}, {source}.",
        f"We ran {stopping.chains} chains from dispersed starts, combining collapsed Gibbs sweeps "
        "with sequentially allocated split-merge moves (Dahl & Newcomb, 2022), and kept "
        f"{span([row['iterations'] for row in concepts])} iterations of each after discarding "
        f"{span([row['burn_in'] for row in concepts])}"
        f"{', lengths fixed in advance' if stopping.iterations else ''}.",
        f"Convergence required {criteria}, or that all chains rested on the same best partition. "
        f"{verdict}",
        "Each chain also searched for modes by annealing, and made Gibbs jumps among those that it "
        "had found.",
        "The most probable partition found was kept, and the number of clusters in the "
        "population was estimated from it with Chao1 and iChao1 (Chao & Chiu, 2016).",
    ]
    if study.curve:
        sizes = span([run.people for run in study.curve])
        sentences.append(
            f"Random subsamples of {sizes} people were clustered under both the Chinese restaurant "
            "process and a uniform prior."
        )
    if study.sensitivity:
        alphas = sorted({run.priors.alpha for run in study.sensitivity})
        sentences.append(f"Results were compared at α = {', '.join(f'{a:.3g}' for a in alphas)}.")
    return sentences
