"""Simulated answers about a concept, as (people, questions) arrays in which −1 is no answer."""

import numpy as np
from scipy.special import expit


def keyed(rng, sizes, questions=36, differ=None, error=None, options=2):
    """Groups that each follow an answer key, with personal error rates of Beta(1, 12) by default.

    Each later key differs from the first in `differ` answers of its own, or else is drawn afresh.
    """
    keys = rng.integers(options, size=(len(sizes), questions))
    if differ:
        keys[:], shuffled = keys[0], rng.permutation(questions)
        for number, key in enumerate(keys[1:]):
            changed = shuffled[number * differ : (number + 1) * differ]
            key[changed] = (key[changed] + rng.integers(1, options, differ)) % options
    answers = keys.repeat(sizes, axis=0)
    rates = rng.beta(1, 12, (len(answers), 1)) if error is None else error
    wrong = rng.random(answers.shape) < rates
    return (answers + wrong * rng.integers(1, options, answers.shape)) % options


def with_clickers(rng, answers, count):
    """The answers, with `count` random people's replaced by random ones."""
    clickers = rng.choice(len(answers), count, replace=False)
    answers[clickers] = rng.integers(answers.max() + 1, size=(count, answers.shape[1]))
    return answers


def with_missing(rng, answers, share):
    return np.where(rng.random(answers.shape) < share, -1, answers)


def with_coins(rng, answers, share):
    """The first questions have no right answer."""
    count = round(share * answers.shape[1])
    answers[:, :count] = rng.integers(2, size=(len(answers), count))
    return answers


def with_yes_bias(rng, answers, rates):
    return np.where(rng.random(answers.shape) < rates[:, None], 1, answers)


def with_fatigue(rng, answers, share):
    """Some people answer at random from some question on."""
    people, questions = answers.shape
    stops = np.where(rng.random(people) < share, rng.integers(questions, size=people), questions)
    return np.where(
        np.arange(questions) >= stops[:, None], rng.integers(2, size=answers.shape), answers
    )


def traits(rng, people, questions, count=1, slope=2.0, draw=None):
    """Two-choice questions that each measure one of `count` traits, normal unless `draw` says."""
    levels = (draw or rng.normal)(size=(people, count))[:, np.arange(questions) % count]
    chances = expit(slope * (levels - rng.normal(size=questions)))
    return (rng.random(chances.shape) < chances).astype(int)


def likert_trait(rng, people, questions):
    """Ratings from 1 to 5 of one trait."""
    shown = rng.normal(size=(people, 1)) + rng.normal(0, 0.5, questions)
    return 1 + np.digitize(shown + rng.normal(0, 0.7, shown.shape), [-1.5, -0.5, 0.5, 1.5])


def with_extremity(rng, answers, share):
    """Two-choice answers as ratings, which some people give as 1 or 5 and the rest as 2 or 4."""
    rates = np.where(rng.random((len(answers), 1)) < share, 0.9, 0.1)
    return 3 + (2 * answers - 1) * (1 + (rng.random(answers.shape) < rates))


def restaurant(rng, people=90, questions=36):
    """Martí's own model: the answers, and the clusters' sizes."""
    labels = [0]
    for seated in range(1, people):
        labels.append(max(labels) + 1 if rng.random() < 1 / (seated + 1) else rng.choice(labels))
    chances = rng.beta(0.16, 0.16, (max(labels) + 1, questions))[labels]
    return (rng.random(chances.shape) < chances).astype(int), np.bincount(labels)
