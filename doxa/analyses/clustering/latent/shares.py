"""A group's share of each version or class, allowing for uncertain membership.

Counting the likeliest versions, or averaging chances, pulls every group towards the whole sample.
Here what each version answers is held fixed, and the group's own shares are found by maximum
likelihood: the two-step method of Bakk and Kuha (2018), with a sandwich variance.
"""

import numpy as np

_MOST_STEPS, _TOLERANCE = 2000, 1e-8


def group_shares(likelihoods: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares (versions,), and each person's influence on them (people, versions).

    `likelihoods`: (people, versions), each row on any scale. `weights`: (people,).
    """
    weights, count = weights / weights.sum(), likelihoods.shape[1]
    shares = np.full(count, 1 / count)
    for _ in range(_MOST_STEPS):
        ratios = likelihoods / (likelihoods @ shares)[:, None]
        shares, previous = shares * (weights @ ratios), shares
        if np.abs(shares - previous).max() < _TOLERANCE:
            break
    # The shares are a fixed point of EM, so influence passes through (I − its Jacobian)⁻¹.
    posterior = ratios * previous
    jacobian = np.diag(weights @ ratios) - (posterior.T * weights) @ ratios
    inverse = np.linalg.pinv(np.eye(count) - jacobian, 1e-12)
    return shares, weights[:, None] * (posterior - shares) @ inverse.T
