"""The methods paragraph."""

from doxa.analyses.metacognition.model import ratings
from doxa.analyses.metacognition.study import Studies
from doxa.prose import in_prose


def methods(job: Studies, pooled: bool) -> str:
    levels = f" at each level of {in_prose(job.by)}" if job.by else ""
    sentences = [
        f"Incomplete trials were left out. For each person{levels}, AUROC2 (the chance that a "
        "right answer got a higher rating than a wrong one, with ties counting half) and Goodman "
        "and Kruskal's gamma were computed from the raw ratings (Fleming & Lau, 2014)."
    ]
    if any(study.second is not None for study in job.studies):
        sentences.append(
            "Meta-d′ was fitted by maximum likelihood with equal variances (Maniscalco & Lau, "
            "2012), after adding 1/(2K) to every count for K ratings. A scale of more than "
            f"{ratings.MOST_RATINGS} values was first cut at each person's quartiles. A group's "
            "M-ratio is its mean meta-d′, refitted with half that padding, over its mean d′, with "
            "a delta-method error. That estimator is doxa's own, and was chosen by simulation, "
            "where its 95% intervals covered the truth in over 90% of ordinary studies. Claims "
            "about it also allow for the bias that padding leaves when errors are few."
        )
    if any(study.scale != "rating" for study in job.studies):
        sentences.append(
            "Where confidence was a probability, overconfidence is its mean less accuracy, and the "
            "Brier score was decomposed over ten bins (Murphy, 1973). Its parts are also given "
            "corrected for the number of trials (Ferro & Fricker, 2012)."
        )
    sentences.append("Intervals are t intervals over people, so they hold for these stimuli.")
    if job.by:
        sentences.append(
            "Levels were compared by paired t tests where they shared most people, and otherwise "
            "by Welch's, with p adjusted within each study, variable and measure (Holm, 1979). "
            "The finding adjusts over all the comparisons that it could have reported."
        )
    if pooled:
        sentences.append(
            "Studies were combined by a random-effects mean, with the variance between them of "
            "Paule and Mandel (1982) and the t interval of Hartung and Knapp (2001), never "
            "narrowed below the studies' own errors, and widened because small studies' weights "
            "are uncertain (after Meier, 1953)."
        )
    return " ".join(sentences)
