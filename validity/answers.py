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


def with_straight_endings(rng, answers, share):
    """Some people repeat their last answer to the end, from a question of their own."""
    people, questions = answers.shape
    stops = rng.integers(questions // 5, questions, people)
    stops[rng.random(people) >= share] = questions
    return np.take_along_axis(answers, np.minimum(np.arange(questions), stops[:, None]), axis=1)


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


def knowledge(rng, people, questions):
    """One key, which people know by their ability and its questions' difficulty, or else guess."""
    chances = expit(1.5 * (rng.normal(1, 1, (people, 1)) - rng.normal(size=questions)))
    guesses = rng.integers(2, size=chances.shape)
    return np.where(rng.random(chances.shape) < chances, rng.integers(2, size=questions), guesses)


def blends(rng, people, questions, differ):
    """Two keys, between which people lie evenly."""
    answers = keyed(rng, [people], questions, error=0.05)
    answers[:, :differ] ^= rng.random((people, differ)) < rng.random((people, 1))
    return answers


def trait_among_agreed(rng, people, questions, graded):
    """A steep trait on a few questions of like difficulty, whose sum has two modes."""
    answers = keyed(rng, [people], questions, error=0.15)
    chances = expit(3 * (rng.normal(size=(people, 1)) - rng.normal(0, 0.3, graded)))
    answers[:, :graded] = rng.random(chances.shape) < chances
    return answers


def ideal_points(rng, people, questions):
    """People on a line agree with the statements that lie near them."""
    distances = rng.normal(size=(people, 1)) - rng.uniform(-2, 2, questions)
    return (rng.random(distances.shape) < 0.03 + 0.9 * np.exp(-(distances**2) / 1.2)).astype(int)


def with_straight_liners(answers, share):
    """That share always say yes, and half as many always no."""
    count = round(share * len(answers))
    answers[:count], answers[count : count + count // 2] = 1, 0
    return answers


def in_two_forms(answers):
    """Half of the people are not asked the first third of the questions, and half the last."""
    half, third = len(answers) // 2, answers.shape[1] // 3
    answers[:half, :third] = answers[half:, -third:] = -1
    return answers
