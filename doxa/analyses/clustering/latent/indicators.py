"""Answers as a matrix of zeros and ones, and the E step that every latent class model shares."""

from dataclasses import dataclass, replace

import numpy as np

MISSING = -1
_LEAST_LOG = -50  # Smaller chances than e⁻⁵⁰ would lead to denormal numbers, which are slow.


@dataclass(frozen=True)
class Indicators:
    """Every question's options in one row, so that a likelihood is one matrix product.

    If everyone answered a question, its commonest option is 1 less the others. The products leave
    such `reference` options out, which halves their work on two-choice questions.
    """

    matrix: np.ndarray  # (people, options): 1 where the person chose the option
    chosen: np.ndarray  # (people, questions): the option's column, or MISSING
    widths: np.ndarray  # (questions,): how many options each has
    starts: np.ndarray  # (questions,): each one's first column
    reference: np.ndarray  # (options,): true or false
    design: np.ndarray  # (people, other options + 1): their indicators, and then ones
    guessing: np.ndarray  # (options,): each one's chance under random answering
    is_two_choice: bool

    @classmethod
    def of(cls, answers: np.ndarray, widths: np.ndarray) -> "Indicators":
        """`answers`: (people, questions), numbered from 0 within each question."""
        starts, given = widths.cumsum() - widths, answers != MISSING
        chosen = np.where(given, answers + starts.astype(np.int32), MISSING)
        matrix = np.zeros((len(answers), widths.sum()), np.float32)
        matrix[np.nonzero(given)[0], chosen[given]] = 1
        by_use = np.lexsort((-matrix.sum(axis=0), starts.repeat(widths)))
        reference = np.zeros(widths.sum(), bool)
        reference[by_use[starts]] = given.all(axis=0)
        design = np.hstack([matrix.compress(~reference, axis=1), np.ones_like(matrix[:, :1])])
        guessing, is_two_choice = (1 / widths).repeat(widths).astype(np.float32), all(widths == 2)
        return cls(matrix, chosen, widths, starts, reference, design, guessing, is_two_choice)

    def in_double_precision(self) -> "Indicators":
        return replace(self, design=self.design.astype(float, copy=False))

    def patterns(self) -> np.ndarray:
        """(people,): a number from 0, shared by those whose answers are all the same."""
        rows = np.ascontiguousarray(self.chosen)
        return np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_inverse=True)[1]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """(..., options) summed to (..., questions)."""
        if self.is_two_choice:  # Fifteen times as fast, and EM spends much of its time here.
            return values[..., ::2] + values[..., 1::2]
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(..., questions) repeated to (..., options)."""
        return values.repeat(self.widths, axis=-1)

    def maxima(self, values: np.ndarray) -> np.ndarray:
        """(..., options) reduced to (..., questions)."""
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """(..., options), scaled to sum to 1 within each question."""
        return values / self.spread(self.totals(values))

    def sums_by_person(self, values: np.ndarray) -> np.ndarray:
        """`values @ matrix.T`, from (rows, options) to (rows, people)."""
        values = values.astype(self.design.dtype, copy=False)
        baseline = self.totals(values * self.reference)
        others = (values - self.spread(baseline))[:, ~self.reference]
        return np.column_stack([others, baseline.sum(axis=1)]) @ self.design.T

    def expected_counts(self, posterior: np.ndarray) -> np.ndarray:
        """`posterior @ matrix`, from (..., people) to (..., options)."""
        sums = posterior.reshape(-1, len(self.design)) @ self.design
        counts = np.zeros((len(sums), len(self.reference)), sums.dtype)
        counts[:, ~self.reference] = sums[:, :-1]
        rest = np.maximum(sums[:, -1:] - self.totals(counts), 0)
        counts += self.spread(rest) * self.reference
        return counts.reshape(*posterior.shape[:-1], -1)


def e_step(
    data: Indicators, log_chances: np.ndarray, log_shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Posteriors (fits, components, people) and log-likelihoods (fits, people), of several fits.

    `log_chances`: (fits, components, options). `log_shares`: (fits, components).
    """
    joint = data.sums_by_person(log_chances.reshape(log_shares.size, -1))
    joint = joint.reshape(*log_shares.shape, -1)
    joint += log_shares[..., None].astype(joint.dtype)
    top = joint.max(axis=1, keepdims=True)
    joint -= top
    np.exp(np.maximum(joint, _LEAST_LOG, out=joint), out=joint)
    total = joint.sum(axis=1, keepdims=True)
    joint /= total
    return joint, (top + np.log(total))[:, 0].astype(float)
