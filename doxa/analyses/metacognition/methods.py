"""The methods paragraph, which says only what was done to these data."""

from doxa.analyses.metacognition.model.ratings import MOST_RATINGS
from doxa.analyses.metacognition.outcome import Outcome
from doxa.analyses.metacognition.study import Studies
from doxa.prose import counted, in_prose

_GROUP_M_RATIO = (
    "A group's M-ratio is its mean meta-d′, refitted with half that padding, over its mean d′, "
    "with a delta-method error. That estimator is doxa's own, and was chosen by simulation, where "
    "its 95% intervals covered the truth in over 90% of ordinary studies. Claims about it allow "
    "for the bias that padding leaves, as do intervals where that exceeds their half-width, and "
    "for the M-ratio that an ideal observer would get with the group's z-ROC slope."
)
_POOLED = (
    "Studies were combined by a random-effects mean, with the variance between them of Paule and "
    "Mandel (1982) and the t interval of Hartung and Knapp (2001), never narrowed below the "
    "studies' own errors, and widened because small studies' weights are uncertain (after Meier, "
    "1953)."
)


def methods(job: Studies, outcomes: list[Outcome], pooled: bool) -> str:
    levels = f" at each level of {in_prose(job.by)}" if job.by else ""
    sentences = [
        *_data(job),
        f"For each person{levels}, AUROC2 (the chance that a right answer got a higher rating than "
        "a wrong one, with ties counting half; Fleming & Lau, 2014) and Goodman and Kruskal's "
        "gamma were computed from the raw ratings.",
        *_meta_d([outcome for outcome in outcomes if "m_ratio" in outcome.overall]),
    ]
    if probabilities := sum(study.scale != "rating" for study in job.studies):
        sentences.append(
            f"Confidence was taken as the chance of being right{_in_studies(probabilities, job)}. "
            "Overconfidence is its mean less accuracy. The Brier score was decomposed over ten "
            "bins (Murphy, 1973), and its parts are also given corrected for the number of trials "
            "(Ferro & Fricker, 2012)."
        )
    sentences.append("Intervals are t intervals over people, and treat the stimuli as fixed.")
    sentences += _comparisons(outcomes)
    return " ".join([*sentences, _POOLED] if pooled else sentences)


def _data(job: Studies) -> list[str]:
    trials = counted(sum(len(study.cell) for study in job.studies), "trial")
    people = counted(sum(len(study.people) for study in job.studies), "participant")
    omitted = sum(study.omitted for study in job.studies)
    after = f", after leaving out {counted(omitted, 'incomplete trial')}" if omitted else ""
    sentences = [f"We analysed {trials} from {people}{_in_studies(len(job.studies), job)}{after}."]
    if folded := sum("folded" in study.notes for study in job.studies):
        sentences.append(
            f"Ratings ran from sure of one answer to sure of the other{_in_studies(folded, job)}, "
            "and were folded about the scale's middle."
        )
    return sentences


def _in_studies(count: int, job: Studies) -> str:
    return f" in {counted(count, 'study')}" if len(job.studies) > 1 else ""


def _meta_d(outcomes: list[Outcome]) -> list[str]:
    if not outcomes:
        return []
    sentences = [
        "Meta-d′ was fitted by maximum likelihood with equal variances (Maniscalco & Lau, 2012), "
        "after padding every count by 1/(2K) for K ratings."
    ]
    if any(outcome.ratings > MOST_RATINGS for outcome in outcomes):
        sentences.append(
            f"A scale of more than {MOST_RATINGS} values was first cut at each person's quartiles."
        )
    if any(outcome.overall["m_ratio"]["n"] for outcome in outcomes):
        sentences.append(_GROUP_M_RATIO)
    if any(outcome.too_few_errors for outcome in outcomes):
        sentences.append("Groups with too few errors were given no M-ratio.")
    return sentences


def _comparisons(outcomes: list[Outcome]) -> list[str]:
    paired = {row["paired"] for outcome in outcomes for row in outcome.contrasts}
    if not paired:
        return []
    tests = "paired t tests" if True in paired else "Welch's t tests"
    if len(paired) > 1:
        tests += " where they shared most people, and otherwise by Welch's"
    return [
        f"Levels were compared by {tests}. The finding's p-values are adjusted over all the "
        "comparisons that it could have reported (Holm, 1979), and the table's within each study, "
        "variable and measure."
    ]
