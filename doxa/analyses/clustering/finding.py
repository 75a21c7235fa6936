"""The result in a few sentences: the structure first, and then the evidence."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from doxa.analyses.clustering.class_results import telling_answers
from doxa.analyses.clustering.declaration import ONE_CONCEPT
from doxa.analyses.clustering.latent.structure import least_opposed
from doxa.analyses.clustering.latent.versions import FIRM_SHARE
from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.study import Study
from doxa.errors import listing
from doxa.prose import between_levels, counted, fixed, in_prose, interval_text, minus, p_text

Row = Mapping[str, Any]
Tables = Mapping[str, pd.DataFrame]
FEW_QUESTIONS, FEW_PEOPLE = 8, 10
_MOST_TOLD_IN_FULL, _MOST_SHARES, _MOST_CLASSES_TOLD = 3, 3, 5
_STRUCTURES = {
    "versions": "hold several versions of",
    "one": "show one version of",
    "continuum": "lie along a continuum for",
    "unshared": "have few firm answers, and no separate versions, for",
}


def finding(study: Study, concepts: Sequence[Row], tables: Tables, summary: Row) -> str:
    if len(concepts) <= _MOST_TOLD_IN_FULL:
        pairs = zip(study.concepts, concepts, strict=True)
        said = [
            part for concept, row in pairs for part in _one_concept(study, concept, row, tables)
        ]
    else:
        said = _many_concepts(study, concepts, tables["versions"])
    if any(concept.is_folded for concept in study.concepts):
        said.append("Ratings were folded to below, at and above the midpoint of their scale.")
    if study.classes:
        said.append(_classes(study.classes, concepts, tables))
    if "contrasts" in tables:
        said += _groups(tables["contrasts"], study.by)
    if sampled := [row for row in concepts if row["converged"] is not None]:
        said.append(_clusters(sampled, len(concepts)))
    if (agreement := summary.get("agreement")) and agreement["n"]:
        said.append(_agreement(agreement))
    return " ".join(said)


def span(values: Sequence[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _too_few(concept: Concept) -> str:
    """What the data have too little of to show that there is only one version, if anything."""
    people, questions = concept.answers.shape
    lacking = {
        "people": people < FEW_PEOPLE,
        "questions": questions < FEW_QUESTIONS,
        "answers from each person": concept.answers_per_person < FEW_QUESTIONS,
        "answers to each question": concept.answers_per_question < FEW_PEOPLE,
    }
    return next((what for what, is_lacking in lacking.items() if is_lacking), "")


def _shares_little(row: Row) -> bool:
    """If so, nobody can be told from a guesser, and none is counted as careless."""
    return row["firm_questions"] < FIRM_SHARE * row["questions"]


def _one_concept(study: Study, concept: Concept, row: Row, tables: Tables) -> list[str]:
    name = "the concept" if row["concept"] == ONE_CONCEPT else repr(row["concept"])
    people, questions = f"The {row['n']:,} people", counted(row["questions"], "question")

    def own(table: str) -> pd.DataFrame:
        return tables[table][tables[table]["concept"] == row["concept"]]

    if row["structure"] == "versions":
        said = [
            f"{people} hold {row['versions']} versions of {name}, "
            f"{_sizes(study, own('versions'))}.",
            f"These give opposite answers to {row['dividing_questions']:,} of the {questions}, and "
            f"differ most on {_telling(own('version_profiles'), row['versions'] == 2, 'against')}.",
        ]
    elif row["structure"] == "continuum":
        said = [
            _continuum(people, row),
            "From its low end to its high end, they differ most on "
            f"{_telling(own('continuum'), True, 'to')}.",
        ]
    elif few := _too_few(concept):
        said = [
            f"{people} show no separate versions of {name}, but with so few {few} these data "
            "cannot rule out more than one."
        ]
    elif _shares_little(row):
        said = [
            f"{people} show no separate versions of {name}, and little that is shared: they "
            f"have a firm answer to {row['firm_questions']:,} of the {questions}."
        ]
    else:
        said = [
            f"{people} share one version of {name}, with firm answers to {row['firm_questions']:,} "
            f"of the {questions}. No group was found that gives opposite answers to "
            f"{least_opposed(row['questions'])} or more."
        ]
    if row["versions_low"] < row["versions_high"]:
        said.append(
            f"The number of versions is not settled: readings nearly as good give "
            f"{row['versions_low']} to {row['versions_high']}."
        )
    return [*said, *_careless(concept, row)]


def _continuum(people: str, row: Row) -> str:
    about = "" if row["concept"] == ONE_CONCEPT else f" for {row['concept']!r}"
    if row["versions_high"] > 1:
        return (
            f"{people} may lie along a continuum{about}: these data cannot tell it from versions."
        )
    return (
        f"{people} lie along a continuum{about}: they differ by degree, with no clear gap that "
        "would divide them into versions."
    )


def _sizes(study: Study, versions: pd.DataFrame) -> str:
    sizes = f"with {in_prose([f'{size:,}' for size in versions['size']])} people"
    shown = versions if len(versions) <= _MOST_SHARES else versions.head(1)
    shares = "; ".join(
        f"{v.share:.0%}, {'' if n else '95% CI '}{v.low:.0%} to {v.high:.0%}"
        for n, v in enumerate(shown.itertuples())
    )
    lead = "weighted, " * study.is_weighted + "the largest " * (len(shown) < len(versions))
    return f"{sizes} ({lead}{shares})"


def _telling(profiles: pd.DataFrame, with_shares: bool, word: str) -> str:
    """The three questions that rank first, with the first and the last group's shares."""
    parts: list[str] = []
    for question, rows in profiles[profiles["rank"] <= 3].groupby("question", sort=False):
        answer = rows["answer"].iloc[0]
        first, last = rows["share"][rows["answer"] == answer].iloc[[0, -1]]
        whose = " of the larger" if word == "against" and not parts else ""
        shares = f" ({first:.0%}{whose} {word} {last:.0%} answer {answer!r:.60})"
        parts.append(f"{question!r:.200}" + shares * (with_shares and not math.isnan(first + last)))
    return in_prose(parts)


def _careless(concept: Concept, row: Row) -> list[str]:
    """That nobody was careless is said only where the data could have shown it."""
    said, has_few_answers = [], concept.answers_per_person < FEW_QUESTIONS
    if row["careless"]:
        left_out = ", and the sizes leave them out" if row["structure"] == "versions" else ""
        people = counted(row["careless"], "person")
        how = "carelessly, or unlike any version"
        if has_few_answers:
            how = "unlike the rest, carelessly or as a minority"
        said.append(f"{people} answered {how}{left_out}.")
    elif _shares_little(row):
        said.append("With so few firm answers, care cannot be told from guessing.")
    elif not _too_few(concept) and not row["straight_liners"]:
        said.append("Nobody answered carelessly.")
    if row["yes_sayers"]:
        said.append(
            f"{counted(row['yes_sayers'], 'person')} mostly gave one answer whatever the "
            "question, which is taken for a habit and not a version."
        )
    if row["straight_liners"]:
        said.append(
            f"{counted(row['straight_liners'], 'person')} began like the others and then gave one "
            "answer to the end, which is taken for tiring and not a version."
        )
    return said


def _many_concepts(study: Study, concepts: Sequence[Row], versions: pd.DataFrame) -> list[str]:
    parts, thin = [], {concept.name for concept in study.concepts if _too_few(concept)}
    readings = {
        row["concept"]: "unshared"
        if row["structure"] == "one" and _shares_little(row)
        else row["structure"]
        for row in concepts
    }
    for structure, verb in _STRUCTURES.items():
        names = [name for name, reading in readings.items() if reading == structure]
        if len(names) == len(concepts):
            parts.append(f"{verb} each of the {len(names):,} concepts")
        elif names:
            whole = "" if parts else f" of the {len(concepts):,} concepts"
            parts.append(f"{verb} {len(names):,}{whole} ({listing(names, 3)})")
    said = [f"People {in_prose(parts)}."]
    if divided := [row for row in concepts if row["structure"] == "versions"]:
        shares = versions[versions["version"] == 1].set_index("concept")["share"].fillna(0)
        said.append(
            f"A divided concept has {span([row['versions'] for row in divided])} versions, the "
            f"largest with {span([round(100 * shares[row['concept']]) for row in divided])}% of "
            "the people, and they give opposite answers to "
            f"{span([row['dividing_questions'] for row in divided])} questions."
        )
    if few := [r["concept"] for r in concepts if r["structure"] == "one" and r["concept"] in thin]:
        said.append(f"There are too few answers to rule out more versions for {listing(few, 3)}.")
    if unsettled := [r["concept"] for r in concepts if r["versions_low"] < r["versions_high"]]:
        said.append(f"The number of versions is not settled for {listing(unsettled, 3)}.")
    if tired := [row["concept"] for row in concepts if row["straight_liners"]]:
        said.append(f"Some people gave one answer to the end for {listing(tired, 3)}.")
    if most := max(row["careless"] for row in concepts):
        return [*said, f"At most {counted(most, 'person')} answered carelessly about any concept."]
    if thin or tired or any(map(_shares_little, concepts)):
        return said
    return [*said, "Nobody answered carelessly."]


def _classes(count: int, concepts: Sequence[Row], tables: Tables) -> str:
    model = f"The plain latent class model with {count} {'class' if count == 1 else 'classes'}"
    if len(concepts) > 1:
        return f"{model} was also fitted to each concept."
    shares = in_prose([f"{share:.0%}" for share in tables["classes"]["share"]])
    fit = f"{concepts[0]['log_likelihood']:,.2f} and a BIC of {concepts[0]['bic']:,.2f}"
    said = f"{model} ({shares} of people) has a log-likelihood of {minus(fit)}."
    if not 1 < count <= _MOST_CLASSES_TOLD:
        return said
    answers = [
        f"{question!r:.200} ({in_prose([f'{chance:.0%}' for chance in chances])} answer "
        f"{answer!r:.60})"
        for (question, answer), chances in telling_answers(tables["class_profiles"])[:2].iterrows()
    ]
    return f"{said} In that order, the classes differ most on {in_prose(answers)}."


def _groups(contrasts: pd.DataFrame, variables: Sequence[str]) -> list[str]:
    """Each variable's clearest difference, with p corrected across all the families of tests."""
    # The tests of two classes are equal but for rounding, which must not choose between them.
    tested = contrasts.dropna(subset="p_holm").sort_values(
        "p_holm", kind="stable", key=lambda p: p.map("{:.4e}".format).astype(float)
    )
    families = tested.groupby(["concept", "variable", "measure"]).ngroups
    clearest = tested.drop_duplicates("variable").assign(p=lambda t: families * t["p_holm"])
    rows, name_concept = clearest.to_dict("records"), contrasts["concept"].nunique() > 1
    differing = [row for row in rows if row["p"] < 0.05]
    said = [
        f"The groups of {row['variable']!r} differ. At the clearest, {_contrast(row, name_concept)}"
        for row in differing[:_MOST_TOLD_IN_FULL]
    ]
    if more := [row["variable"] for row in differing[_MOST_TOLD_IN_FULL:]]:
        said.append(f"So do those of {listing(more)}.")
    if unclear := [row["variable"] for row in rows[len(differing) :]]:
        said.append(f"These data show no clear difference by {listing(unclear)}.")
    if unclear and not differing:
        said.append(f"At the clearest, {_contrast(rows[0], name_concept)}")
    if untested := [name for name in variables if name not in set(tested["variable"])]:
        said.append(
            f"The groups of {listing(untested)} cannot be compared, since there is only one "
            "version or they have too few people."
        )
    return said


def _contrast(row: Row, name_concept: bool) -> str:
    if row["measure"] == "position":
        what, scale, digits, unit = "mean position", 1, 2, "SD"
    else:
        what = f"share of {'version' if row['measure'] == 'share' else 'class'} {row['version']}"
        scale, digits, unit = 100, 0, "percentage points"
    scale *= -1 if row["difference"] < 0 else 1
    ends = sorted(scale * row[name] for name in ("low", "high"))
    size, low, high = (fixed(number, digits) for number in (scale * row["difference"], *ends))
    where = f" for {row['concept']!r}" if name_concept else ""
    gap = interval_text(f"{size} {unit}", low, high, f"; corrected {p_text(min(row['p'], 1))}")
    levels = between_levels(row["variable"], row["category"], row["against"])
    return f"the {what}{where} is {gap} {'lower' if scale < 0 else 'higher'} {levels}."


def _clusters(sampled: Sequence[Row], concepts: int) -> str:
    model = "Martí's model, which also counts differences of care and degree,"
    if failed := [row["concept"] for row in sampled if not row["converged"]]:
        which = f" for {listing(failed, 3)}" if concepts > 1 else ""
        model += (
            f" did not converge{which} in the iterations allowed, which does not affect the "
            "versions. Provisionally, it"
        )
    if len(sampled) > _MOST_TOLD_IN_FULL:
        means = [row["clusters_mean"] for row in sampled]
        low, high = (
            min(r["clusters_low"] for r in sampled),
            max(r["clusters_high"] for r in sampled),
        )
        return (
            f"{model} gives a mean of {min(means):.1f} to {max(means):.1f} clusters, with 95% "
            f"posterior intervals within {low} to {high}."
        )
    counts = [
        f"{row['clusters_mean']:.1f} "
        f"clusters{' for ' + repr(row['concept']) if concepts > 1 else ''} (95% posterior interval "
        f"{row['clusters_low']} to {row['clusters_high']})"
        for row in sampled
    ]
    return f"{model} gives a mean of {in_prose(counts)}."


def _agreement(agreement: Row) -> str:
    text = (
        f"People expected {agreement['mean_predicted']:.0f}% of others to agree with their "
        f"answers, and {agreement['mean_actual']:.0f}% did"
    )
    if math.isnan(agreement["p"]):
        return f"{text}."
    rho, low, high = (fixed(agreement[n]) for n in ("spearman_rho", "low", "high"))
    return f"{text}; the two correlate at ρ = {interval_text(rho, low, high)}."
