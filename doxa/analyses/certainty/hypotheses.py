"""The rules that the learner ends up believing, in the user's own words."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.learner.grammar import prior
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.learner.posterior import TIE, table_posteriors
from doxa.analyses.certainty.learner.rules import describe
from doxa.analyses.certainty.trials import Trials
from doxa.framework.tasks import Progress
from doxa.numerics.contrasts import indices_by

_RULES = 5


@dataclass(frozen=True)
class Hypotheses:
    """`mixed` names the conditions in which one object has both labels."""

    by_condition: pd.DataFrame
    by_sequence: pd.DataFrame
    mixed: list[str]


def hypotheses(trials: Trials, learner: Learner, progress: Progress) -> Hypotheses:
    """The most probable truth tables once all of a sequence's labels are known."""
    sequences = trials.sequences
    grammar, objects = prior(learner.grammar, sequences.features), np.arange(2**sequences.features)
    final = learner.evidence(sequences)[:, sequences.bounds[1:]]
    names, condition = trials.names["condition"], trials.codes["condition"]
    # How often each condition gave each object each label.
    seen = np.zeros((len(names), len(objects), 2))
    np.add.at(seen, (trials.code("condition"), sequences.objects, (sequences.labels + 1) // 2), 1)
    members = indices_by(condition)
    in_words = functools.cache(lambda table: describe(table, trials.features))
    tables, chances, rows = np.empty(len(condition), np.int64), np.empty(len(condition)), []
    for done, (name, own, labels) in enumerate(zip(names, members, seen, strict=True)):
        progress(done / len(names))
        posterior, tables[own], chances[own] = table_posteriors(grammar, final.take(own, axis=1))
        rows += [
            {
                "condition": name,
                "rank": rank,
                "rule": in_words(table),
                "probability": posterior[table],
                "prior": grammar.mass[table],
                "agreement": labels[objects, table >> objects & 1].sum() / labels.sum(),
                "truth_table": table,
            }
            for rank, table in enumerate(_leading(posterior), 1)
        ]
    by_sequence = {
        **trials.keys(sequences.bounds[:-1]),
        "trials": sequences.lengths,
        "accuracy": sequences.totals(sequences.correct.astype(float)) / sequences.lengths,
        "rule": [in_words(table) for table in tables.tolist()],
        "probability": chances,
    }
    mixed = [names[code] for code in np.flatnonzero(seen.min(axis=2).max(axis=1))]
    return Hypotheses(pd.DataFrame(rows), pd.DataFrame(by_sequence), mixed)


def _leading(posterior: np.ndarray) -> list[int]:
    """The most probable tables. Symmetry makes ties common, and they go by number."""
    left, tables = posterior.copy(), []
    for _ in range(min(_RULES, len(left))):
        tables.append(int((left >= (1 - TIE) * left.max()).argmax()))
        left[tables[-1]] = -1
    return tables
