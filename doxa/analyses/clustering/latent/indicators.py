"""Answers as a matrix of zeros and ones, and the E step that every latent class model shares."""

from dataclasses import dataclass

import numpy as np

MISSING = -1
_LEAST_LOG = -50  # Smaller chances than e⁻⁵⁰ would lead to denormal numbers, which are slow.


@dataclass(frozen=True)
class Indicators:
    """Every question's options in one row, so that a likelihood is one matrix product."""

    matrix: np.ndarray  # (people, options): 1 where the person chose the option
    chosen: np.ndarray  # (people, questions): the option's column, or MISSING
    widths: np.ndarray  # (questions,): how many options each has
    starts: np.ndarray  # (questions,): each one's first column

    @classmethod
    def of(cls, answers: np.ndarray, widths: np.ndarray) -> "Indicators":
        """`answers`: (people, questions), numbered from 0 within each question."""
        starts, given = widths.cumsum() - widths, answers != MISSING
        chosen = np.where(given, answers + starts.astype(np.int32), MISSING)
        matrix = np.zeros((len(answers), widths.sum()), np.float32)
        matrix[np.nonzero(given)[0], chosen[given]] = 1
        return cls(matrix, chosen, widths, starts)

    @property
    def guessing(self) -> np.ndarray:
        """(options,): each one's chance under random answering."""
        return (1 / self.widths).repeat(self.widths).astype(np.float32)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(..., options) summed to (..., questions)."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """(..., options), scaled to sum to 1 within each question."""
        return values / self.totals(values).repeat(self.widths, axis=-1)


def e_step(
    matrix: np.ndarray, log_chances: np.ndarray, log_shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Posteriors (fits, components, people) and log-likelihoods (fits, people), of several fits.

    `log_chances`: (fits, components, options). `log_shares`: (fits, components).
    """
    flat = log_chances.reshape(log_shares.size, -1).astype(matrix.dtype, copy=False)
    joint = (flat @ matrix.T).reshape(*log_shares.shape, -1)
    joint += log_shares[..., None].astype(matrix.dtype)
    top = joint.max(axis=1, keepdims=True)
    joint -= top
    np.exp(np.maximum(joint, _LEAST_LOG, out=joint), out=joint)
    total = joint.sum(axis=1, keepdims=True)
    joint /= total
    return joint, (top + np.log(total))[:, 0].astype(float)


def expected_counts(matrix: np.ndarray, posterior: np.ndarray) -> np.ndarray:
    """(..., options): how often each component chose each option. `posterior`: (..., people)."""
    return (posterior.reshape(-1, len(matrix)) @ matrix).reshape(*posterior.shape[:-1], -1)
