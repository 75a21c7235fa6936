"""Slow, plain twins of the learner: formulas written out, and sums over every truth table."""

import functools
import itertools
import math

import numpy as np

from doxa.analyses.certainty.sequences import Sequences


@functools.cache
def literal_tables(features):
    """The truth table of each test of a feature's value."""
    return [
        sum(1 << o for o in range(2**features) if o >> f & 1 == value)
        for f in range(features)
        for value in (0, 1)
    ]


def draw_dnf(random, features):
    """One formula from the grammar: its truth table and its log prior."""
    tests, everything = literal_tables(features), 2**2**features - 1
    table, log_prior = 0, 0.0
    while True:
        term = everything
        while True:
            term &= random.choice(tests) ^ (everything if random.random() < 0.5 else 0)
            log_prior -= math.log(2 * 2 * len(tests))
            if random.random() < 0.5:
                break
        table |= term
        log_prior -= math.log(2)
        if random.random() < 0.5:
            return table, log_prior


def write_dnf(features, longest):
    """Every formula of up to `longest` literals, as truth tables and priors."""
    tests, everything = literal_tables(features), 2**2**features - 1
    literals = np.array(tests + [everything ^ test for test in tests])
    tables, priors = [], []
    for length in range(1, longest + 1):
        words = literals[np.indices([len(literals)] * length).reshape(length, -1)]
        for ors in itertools.product([False, True], repeat=length - 1):
            terms = np.split(words, np.flatnonzero(ors) + 1)
            tables.append(np.bitwise_or.reduce([np.bitwise_and.reduce(term) for term in terms]))
            priors.append(
                np.full(words.shape[1], 0.5 ** len(terms) / (2 * len(literals)) ** length)
            )
    return np.concatenate(tables), np.concatenate(priors)


def write_simple(features, largest):
    """Every formula of up to `largest` rules."""
    everything, by_size = 2**2**features - 1, {1: np.array(literal_tables(features))}
    for size in range(2, largest + 1):
        joined = [
            join.outer(by_size[left], by_size[size - 1 - left]).ravel()
            for left in range(1, size - 1)
            for join in (np.bitwise_and, np.bitwise_or)
        ]
        by_size[size] = np.concatenate([everything ^ by_size[size - 1], *joined])
    priors = [np.full(len(t), (2 * features + 3.0) ** -size / 3) for size, t in by_size.items()]
    return np.concatenate([[0, everything], *by_size.values()]), np.concatenate(
        [[1 / 3] * 2, *priors]
    )


def likelihood(tables, objects, labels, alpha, beta):
    """Of these examples, oldest first, under each table, with the largest scaled to 1."""
    log = np.zeros(len(tables))
    for back, (shown, label) in enumerate(zip(objects[::-1], labels[::-1], strict=True)):
        agrees = (tables >> int(shown) & 1) == (label > 0)
        log += (back + 1.0) ** -beta * np.log(alpha * agrees + (1 - alpha) / 2)
    return np.exp(log - log.max())


def predictors(prior, sequence, t, alpha, beta, feedback):
    """The learner's predictors at trial t, from 0, of a single sequence."""
    tables = np.arange(len(prior.mass))

    def state(seen):
        weights = likelihood(tables, sequence.objects[:seen], sequence.labels[:seen], alpha, beta)
        return weights / (weights @ prior.mass), weights / weights.sum()

    def cross(p, q):
        """Over formulas and over tables, for posteriors given as ratios to the prior."""
        over_formulas = p @ (prior.surprise - prior.mass * np.log(q))
        return np.array([over_formulas, -(p * prior.mass) @ np.log(q * prior.mass)])

    seen = {"last": t, "first": t + 1, "simultaneous": len(sequence)}[feedback]
    (now, shares), (before, _) = state(seen), state(seen - (t > 0))
    answering, _ = state(len(sequence) if feedback == "simultaneous" else t)
    yes = alpha * (answering * prior.mass) @ (tables >> sequence.objects[t] & 1) + (1 - alpha) / 2
    found = {
        "map": (now * prior.top).max(),
        "max_likelihood": shares.max(),
        "response_probability": {1: yes, -1: 1 - yes, 0: 0.5}[sequence.responses[t]],
        "model_accuracy": yes if sequence.labels[t] > 0 else 1 - yes,
    }
    found["entropy"], found["domain_entropy"] = cross(now, now)
    if feedback != "simultaneous":
        found["cross_entropy"], found["domain_cross_entropy"] = cross(now, before)
        change = cross(now, now) - cross(before, before)
        found["change_entropy"], found["change_domain_entropy"] = change
    return found


def random_sequences(lengths, features=3, seed=0, concept=None):
    """Random objects, with random labels or a concept's, and some responses missing."""
    rng, count = np.random.default_rng(seed), sum(lengths)
    objects = rng.integers(2**features, size=count)
    labels = rng.choice([-1, 1], count) if concept is None else 2 * (concept >> objects & 1) - 1
    responses = labels * rng.choice([-1, 0, 1], count, p=[0.25, 0.1, 0.65])
    bounds = np.cumsum([0, *lengths])
    objects, labels, responses = np.array([objects, labels, responses], np.int8)
    return Sequences(bounds, responses == labels, features, objects, labels, responses)
