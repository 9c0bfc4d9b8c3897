"""A generous count of the two-armed states that a long job keeps, for estimates.

A state matters while its mass times its stake is above about e^-level. Within a block that leaves a
box of about sqrt(level) standard deviations of each arm's wins. If the rule settles, the evidence
that the pulls give about the better arm uses up some of that level, and in the end all of it.
"""

import math
from typing import NamedTuple

import numpy as np

from banditproof.exact import prices
from banditproof.exact.tuned.tile import ALONG
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.settling import Settling
from banditproof.model.world import FixedMeans

_TIMES, _SPLITS = 48, 96  # points of the grid: in pulls, and in the share of each arm
# Fitted, to lie at or above what the tiles take.
_SPREADS, _EVIDENCE_USED = 1.95, 0.9
_SETTLED = 30  # the evidence at which most states have retired
_LINGERING = 2  # states wait some waves to be retired, which takes memory


class Live(NamedTuple):
    cells: float  # in all, with the overheads of blocks and tiles
    widest: float  # states after any one pull
    times: np.ndarray  # from 0 to the horizon
    done: np.ndarray  # the share of the cells that lie before each of those

    def share_before(self, pull: int) -> float:
        return float(np.interp(pull, self.times, self.done))


def live_states(
    world: FixedMeans, horizon: int, numbers: Floats, settling: Settling | None, stays_on_wins: bool
) -> Live:
    gap, means = world.largest_gap, sorted(world.in_floats.tolist(), reverse=True)
    evidence_rate = 2 * (math.asin(math.sqrt(means[0])) - math.asin(math.sqrt(means[1]))) ** 2
    # The tolerance is shared among the blocks of every pull, and each stakes some later pulls.
    reach = min(horizon, _SETTLED / evidence_rate) if settling and evidence_rate else horizon
    level = max(math.log(max(horizon * reach**2, 1) * max(gap, 0.01) / numbers.tolerance), 4.0)
    times = np.linspace(0, 1, _TIMES + 1) ** 2 * max(horizon, 1)
    t = (times[1:, None] + times[:-1, None]) / 2
    edges = np.geomspace(1, t[:, 0] / 2 + 1.5, _SPLITS + 1, axis=1) - 1
    fewer, blocks = (edges[:, 1:] + edges[:, :-1]) / 2, np.diff(edges)
    more = np.maximum(t - fewer, 0)

    room = np.full(fewer.shape, level)
    if settling:
        # The pulls put the arms in the wrong order with a chance of about e^-evidence.
        outweighed = max(map(sum, settling.priors)) / gap  # pulls, before a prior loses its hold
        few, many = (np.maximum(each - outweighed, 1e-9) for each in (fewer, more))
        evidence = evidence_rate * few * many / (few + many)
        room -= _EVIDENCE_USED * evidence
    if settling and settling.rate:  # few runs explore much less than they should
        # The length of the worse arm's runs over the better's. Both means may round to 1.
        run_ratio = float((1 - max(world.means)) / (1 - min(world.means)))
        explored = settling.rate(t) * t * (run_ratio if stays_on_wins else 1) + 1e-9
        short = np.minimum(fewer, explored)
        room -= explored - short + short * np.log(short / explored)
    blocks = blocks * (room > 0)

    def side(pulls: np.ndarray, mean: float) -> np.ndarray:
        spread = np.sqrt(2 * room.clip(0) * pulls * mean * (1 - mean))
        return np.minimum(_SPREADS * spread + 2, pulls + 1)

    cells = states = np.zeros(_TIMES)
    for pulls in ((more, fewer), (fewer, more)):
        columns, rows = map(side, pulls, means)
        cells = cells + (
            blocks * (columns + prices.BLOCK_OVERHEAD[0]) * (rows + prices.BLOCK_OVERHEAD[1])
        ).sum(axis=1)
        states = states + (blocks * columns * rows).sum(axis=1)
    so_far = np.append(0, np.cumsum((cells + 2 * prices.TILE_CELLS / ALONG) * np.diff(times)))
    return Live(float(so_far[-1]), _LINGERING * float(states.max()), times, so_far / so_far[-1])
