"""A concept's versions, and where a person stands among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from doxa.analyses.clustering.latent.habits import firm_answers
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.lapse import (
    CARELESS_LAPSE,
    CLOSE_SCORE,
    LAPSES,
    Classes,
    search,
)
from doxa.analyses.clustering.latent.structure import structure_of

FIRM_SHARE = 0.25  # of the questions. Random answers make a few firm by chance.


@dataclass(frozen=True)
class Standing:
    """Of some people. `position` is NaN unless there is a continuum."""

    membership: np.ndarray  # (people, versions)
    careless: np.ndarray  # (people,)
    position: np.ndarray  # (people,)

    def columns(self) -> dict[str, np.ndarray]:
        """As `assignments` and predictions have them."""
        return {
            "version": self.membership.argmax(axis=1) + 1,
            "version_confidence": self.membership.max(axis=1),
            "careless": self.careless,
            "position": self.position,
        }


@dataclass(frozen=True)
class VersionModel:
    """The classes that belong to a version. It is stored in models, so its names must last.

    A position on a continuum is the least-squares multiple of `axis` in a person's answers less
    `centre`. Without one, `axis` is zero.
    """

    theta: np.ndarray  # (classes, options)
    shares: np.ndarray  # (classes,)
    lapse_shares: np.ndarray  # (lapses,)
    version_of: np.ndarray  # (classes,): from 0, the largest first
    centre: np.ndarray  # (options,)
    axis: np.ndarray  # (options,)

    @property
    def classes(self) -> Classes:
        return Classes(self.theta, self.shares, self.lapse_shares)

    @property
    def version_shares(self) -> np.ndarray:
        return np.bincount(self.version_of, self.shares) / self.shares.sum()

    def standing(self, data: Indicators) -> Standing:
        posterior = self.classes.posterior(data)[0].astype(float)
        membership = posterior.sum(axis=1).T @ np.eye(self.version_of.max() + 1)[self.version_of]
        membership /= membership.sum(axis=1, keepdims=True)
        careless = posterior[:, LAPSES >= CARELESS_LAPSE].sum(axis=(0, 1)) > 0.5
        # Where everyone seems to guess, nobody can be told from a guesser.
        careless &= self.firm_questions(data) >= FIRM_SHARE * len(data.widths)
        answered = data.chosen != MISSING
        along = data.matrix @ self.axis - answered @ data.totals(self.centre * self.axis)
        lengths = data.totals(self.axis**2)
        length = answered @ lengths
        # A few answers that barely bear on the axis must not put someone far beyond its ends.
        length = np.where(length > 0, np.maximum(length, lengths.sum() / 3), np.nan)
        return Standing(membership, careless, along / length)

    def firm_questions(self, data: Indicators) -> int:
        """How many have a firm answer in some class, lapses included."""
        chances = self.lapse_shares @ self.classes.chances(data.guessing)
        return int((firm_answers(data, chances) != MISSING).any(axis=0).sum())


@dataclass(frozen=True)
class Versions:
    """`statistics` are its columns of the table `concepts`."""

    model: VersionModel
    people: Standing
    straight_lined: np.ndarray  # (people,)
    statistics: dict[str, Any]


def find_versions(
    data: Indicators,
    labels: np.ndarray,
    sequence: np.ndarray,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Versions:
    """`labels` and `sequence` are as `structure_of` takes them."""
    fits = search(data, rng, progress)
    top = max(fit.score for fit in fits)
    close = [fit for fit in fits if fit.score > top - CLOSE_SCORE]
    readings = [structure_of(data, fit, labels, sequence) for fit in close]
    classes, chosen = close[0].classes, readings[0]
    kept, zeros = np.concatenate(chosen.versions), np.zeros(data.matrix.shape[1])
    version_of = np.repeat(np.arange(len(chosen.versions)), [len(v) for v in chosen.versions])
    theta, shares = classes.theta[kept], classes.shares[kept]
    model = VersionModel(theta, shares, classes.lapse_shares, version_of, zeros, zeros)
    people = model.standing(data)
    if chosen.name == "continuum":
        model = _with_axis(model, data, labels, people.careless)
    sizes = np.bincount(people.membership.argmax(axis=1), ~people.careless, len(chosen.versions))
    model = replace(model, version_of=np.argsort(-sizes, kind="stable").argsort()[version_of])
    counts = [count for reading in readings for count in reading.counts]
    likeliest = classes.posterior(data)[0].sum(axis=1).argmax(axis=0)
    straight_lined = np.isin(likeliest, chosen.straight_liners)
    statistics = {
        "structure": chosen.name,
        "versions": len(chosen.versions),
        "versions_low": min(counts),
        "versions_high": max(counts),
        "careless": int(people.careless.sum()),
        "yes_sayers": int(np.isin(likeliest, chosen.yes_sayers).sum()),
        "straight_liners": int(straight_lined.sum()),
        "fitted_classes": len(classes.shares),
        "firm_questions": model.firm_questions(data),
    }
    return Versions(model, model.standing(data), straight_lined, statistics)


def _with_axis(
    model: VersionModel, data: Indicators, labels: np.ndarray, careless: np.ndarray
) -> VersionModel:
    """The first principal axis of the classes, scaled to the careful people's mean and SD."""
    shares = model.shares / model.shares.sum()
    centre = shares @ model.theta
    spread = np.sqrt(shares)[:, None] * (model.theta - centre)
    axis = np.linalg.svd(spread, full_matrices=False)[2][0]
    # Positions rise with the first label: yes, or the top of a scale.
    axis *= -1 if axis[labels == labels.min()].sum() < 0 else 1
    positions = replace(model, centre=centre, axis=axis).standing(data).position
    positions = positions if careless.all() else positions[~careless]
    mean, sd = np.nanmean(positions), np.nanstd(positions) or 1
    return replace(model, centre=centre + mean * axis, axis=sd * axis)
