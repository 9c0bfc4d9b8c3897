"""How many vectors of counts a world can reach, if any arm may get any number of pulls."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.model.world import FixedMeans, World

COUNTLESS = 1e200
_GRID, _MOST_MERGED = 512, 40


class StateCounts(NamedTuple):
    step: int
    after: np.ndarray  # the states after each multiple of `step` pulls

    @property
    def in_all(self) -> float:
        return float(self.after.sum() * self.step)

    @property
    def at_last(self) -> float:
        return float(self.after[-1])


@lru_cache(maxsize=1024)
def state_counts(
    world: World,
    pulls: int,
    trimmed: bool,
    margins: tuple[int, ...] = (),
    symmetry: Symmetry = Symmetry(),  # noqa: B008
) -> StateCounts:
    """If `trimmed`, only an arm's likely wins count. `margins` widen each arm's range of wins."""
    step = -(-(pulls + 1) // _GRID)
    own = np.arange(0, pulls + 1, step, dtype=float)
    states = np.ones(1)
    # More arms than pulls add nothing to a set. Where many are left, merging cannot save the job.
    sets = {arms[0]: arms for arms in symmetry.sets if min(len(arms), len(own)) <= _MOST_MERGED}
    merged = {arm for arms in sets.values() for arm in arms[1:]}
    for arm in (arm for arm in range(world.arms) if arm not in merged):
        wins = own + 1
        if isinstance(world, FixedMeans) and not isinstance(mean := world.means[arm], str):
            likely = 16 * np.sqrt(own * float(mean * (1 - mean))) + 6 if trimmed else wins
            wins = np.minimum(wins, 1 if mean in (0, 1) else likely)
        wins = wins + (margins[arm] if margins else 0)
        ways = wins * step
        if arm in sets:
            ways = _unordered(ways, min(len(sets[arm]), len(own)), symmetry.orders_wins or step > 1)
        states = np.minimum(np.convolve(states, ways)[: len(own)], COUNTLESS)
        if states[-1] == COUNTLESS:
            break
    return StateCounts(step, states / step)


def _unordered(ways: np.ndarray, arms: int, orders_wins: bool) -> np.ndarray:
    """By their pulls in all, the states of some interchangeable arms, from those of one. This is
    Newton's identity: m h_m is the sum over j of p_j h_(m - j), where p_j ties j arms together."""
    length = len(ways)
    tied, found = np.zeros((arms, length)), [np.eye(1, length)[0]]
    for count, row in enumerate(tied, 1):
        row[::count] = ways[: len(row[::count])] ** (1 if orders_wins else count)
        terms = (np.convolve(p, h)[:length] for p, h in zip(tied, found[::-1], strict=False))
        found.append(sum(terms, np.zeros(length)) / count)
    return found[-1]
