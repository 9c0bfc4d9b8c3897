"""Two-sided tests of equal means at the end of a two-armed run."""

from typing import Any, NamedTuple

import numpy as np

from banditmodel.compiled.jit import kernel
from exact import bernstein
from exact.flows import Final

TESTS = ("fisher", "wald")
_EQUAL = 1 + 1e-11  # chances this near differ only by rounding


def p_values(test: str, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Infinite where the statistic is undefined, so that it never rejects."""
    pulls = wins + losses
    if test == "wald":
        from scipy.special import erfc

        with np.errstate(all="ignore"):
            means = wins / pulls
            variance = (means * (losses / pulls) / pulls).sum(axis=0)
            return np.where(
                variance > 0, erfc(np.abs(means[0] - means[1]) / np.sqrt(2 * variance)), np.inf
            )
    first, total = pulls[0].astype(np.int64), wins.sum(axis=0, dtype=np.int64)
    order, found = np.lexsort((total, first)), np.empty(len(total))
    margins = (first, total, wins[0].astype(np.int64), int(pulls[:, 0].sum()))
    _fisher(order, margins, np.empty((2, int(pulls.min(axis=0).max()) + 1)), found)
    return found


@kernel
def _fisher(order: Any, margins: Any, space: Any, found: Any) -> None:
    """Sum the hypergeometric chances that are no larger than the one seen."""
    (firsts, totals, wins, horizon), chances, tails = margins, space[0], space[1]
    first, total, least = -1, -1, 0
    for state in order:
        if (firsts[state], totals[state]) != (first, total):
            first, total = firsts[state], totals[state]
            least, most = max(0, total - (horizon - first)), min(first, total)
            mode = min(max(int((first + 1.0) * (total + 1) / (horizon + 2)), least), most)
            chances[mode - least], whole, rest = 1.0, 1.0, horizon - first - total
            for k in range(mode, most):
                ratio = float(first - k) * (total - k) / ((k + 1.0) * (rest + k + 1))
                chances[k + 1 - least] = chances[k - least] * ratio
                whole += chances[k + 1 - least]
            for k in range(mode, least, -1):
                ratio = float(k) * (rest + k) / ((first - k + 1.0) * (total - k + 1))
                chances[k - 1 - least] = chances[k - least] * ratio
                whole += chances[k - 1 - least]
            low, high, tail = 0, most - least, 0.0
            while low <= high:  # take the smaller end, or both if they tie
                level = min(chances[low], chances[high]) * _EQUAL
                take_low, take_high = chances[low] <= level, chances[high] <= level and low < high
                tail += chances[low] * take_low + chances[high] * take_high
                tails[low], tails[high] = tail / whole, tail / whole
                low, high = low + take_low, high - take_high
        found[state] = min(tails[wins[state] - least], 1.0)


def rejects(p: np.ndarray, alpha: float) -> np.ndarray:
    return p <= alpha * _EQUAL


class Calibration(NamedTuple):
    worst_error: float  # of rejecting at p <= alpha, over all equal means
    critical_p: float  # the largest p-value that can be rejected
    critical_error: float  # the worst error of doing that


def calibrated(test: str, alpha: float, states: Final) -> Calibration:
    """`states` carries Bernstein coefficients. With equal means, the chance of rejecting is a
    polynomial whose coefficient m is that chance given m wins in all. Errors are upper bounds."""
    from scipy.special import gammaln

    wins, losses, weight, error = states
    horizon = int(wins[:, 0].sum() + losses[:, 0].sum())
    logs, total = gammaln(np.arange(horizon + 1) + 1.0), wins.sum(axis=0)
    ways = (logs[wins + losses] - logs[wins] - logs[losses]).sum(axis=0)
    given_total = weight * np.exp(ways - (logs[horizon] - logs[total] - logs[horizon - total]))
    p = p_values(test, wins, losses)
    order = np.argsort(p)
    p, total, given_total = p[order], total[order], given_total[order]

    def worst(level: float) -> float:
        end = np.searchsorted(p, level * _EQUAL, side="right")
        polynomial = np.bincount(total[:end], given_total[:end], horizon + 1).astype(float)
        return min(bernstein.maximum([polynomial], 1e-11).high + error + 1e-11, 1.0) if end else 0.0

    safe, unsafe = -1, int(np.isfinite(p).sum())
    while unsafe - safe > 1:
        middle = (safe + unsafe) // 2
        safe, unsafe = (middle, unsafe) if worst(p[middle]) <= alpha else (safe, middle)
    critical = float(p[safe]) if safe >= 0 else 0.0
    return Calibration(worst(alpha), critical, worst(critical))
