"""Slow, plain twins of the sampler's mathematics, and simulated responses."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, logsumexp

import doxa


def partitions_of(people):
    found = [[0]]
    for _ in range(people - 1):
        found = [[*labels, k] for labels in found for k in range(max(labels) + 2)]
    return np.array(found)


def plain_log_weight(answers, labels, priors):
    total, alpha = 0.0, priors.alpha
    for k in set(labels):
        members = answers[labels == k]
        yes, no = (members == 1).sum(axis=0), (members == 0).sum(axis=0)
        total += (betaln(yes + alpha, no + alpha) - betaln(alpha, alpha)).sum()
        if priors.partition == "crp":
            total += math.log(priors.concentration) + math.lgamma(len(members))
    return total


@pytest.fixture(scope="session")
def log_weight():
    return plain_log_weight


@pytest.fixture(scope="session")
def enumerated():
    def enumerate_posterior(answers, priors):
        labels = partitions_of(len(answers))
        weights = np.array([plain_log_weight(answers, row, priors) for row in labels])
        return SimpleNamespace(labels=labels, chances=np.exp(weights - logsumexp(weights)))

    return enumerate_posterior


@pytest.fixture(scope="session")
def planted():
    def plant(people, questions, clusters, seed=0):
        rng, labels = np.random.default_rng(seed), np.arange(people) % clusters
        chances = rng.beta(0.16, 0.16, (clusters, questions))[labels]
        return (rng.random(chances.shape) < chances).astype(np.int8), labels

    return plant


@pytest.fixture(scope="session")
def responses():
    def table(answers, concept="bird"):
        person, question = np.nonzero(answers >= 0)
        return pd.DataFrame(
            {
                "participant": [f"p{i}" for i in person],
                "concept": concept,
                "question": [f"q{q}" for q in question],
                "response": np.where(answers[person, question] == 1, "yes", "no"),
            }
        )

    return table


@pytest.fixture(scope="session")
def run_on():
    """A job on (people, questions) answers, with brief chains and a column for each array given."""

    def run(answers, labels=None, **given):
        person, question = np.nonzero(answers >= 0)
        chosen = answers[person, question]
        rows = pd.DataFrame({"participant": person, "question": [f"q{q}" for q in question]})
        rows["response"] = chosen if labels is None else np.take(labels, chosen)
        for name in [name for name in given if isinstance(given[name], np.ndarray)]:
            rows[name] = given.pop(name)[person]
        brief = {"iterations": 20, "seed": 1} | ({} if "classes" in given else {"max_classes": 2})
        return doxa.run("clustering", responses=rows, **brief | given)

    return run
