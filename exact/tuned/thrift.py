"""How a long sweep spends its tolerance: on dropping within tiles, and on retiring between them."""

from collections.abc import Callable

import numpy as np

from banditproof.exact import prices
from banditproof.exact.budget import Purse
from banditproof.exact.tuned.blocks import CELLS, DOUBTED, DROPPED
from banditproof.exact.tuned.retiring import ENTRIES, STRAYED, Retirement
from banditproof.exact.tuned.tile import ALONG, UP

# A side of a box that leaves a tile may cost this many times what a block may drop.
_RETIRING_WEIGHT = 12
_RETIRING_PERIOD = 4  # in waves; boxes grow back slowly, so more often would gain nothing


class Thrift:
    """Costs are in pulls that may go to the wrong arm. Each block of a wave may cost `spare`.

    `ahead` foresees the share of the work that lies past a count of pulls since the start.
    """

    def __init__(
        self, purse: Purse, retirement: Retirement | None, pulls: int, ahead: Callable[[int], float]
    ) -> None:
        self.purse, self.retirement, self.pulls, self.ahead = purse, retirement, pulls, ahead
        self.ledger = np.zeros((self.pulls + ALONG + UP, 2, ENTRIES))
        self.spare, self.waves, self.retires = 0.0, 0, False

    def open_wave(self, places: list[tuple[int, int]]) -> None:
        """`places` are the tiles' first blocks, in pulls of each arm since the start."""
        self.waves += 1
        self.retires = self.retirement is not None and self.waves % _RETIRING_PERIOD == 0
        shares = ALONG * UP
        if self.retirement:
            shares += 4 * (ALONG + UP) * _RETIRING_WEIGHT
        along, up = min(places, key=sum)
        now, following = along + up, along + up + (ALONG if along >= up else UP)
        offer = self.purse.offer(1 - self.ahead(following) / self.ahead(now))
        self.spare = offer / (shares * len(places))

    def droppable(self, pull: int) -> np.ndarray:
        """The mass that a block may drop, for each pull of a tile that begins at `pull`."""
        return self.spare / self._left(pull)

    def retire(
        self, corner: tuple[int, int], boxes: np.ndarray, cells: np.ndarray, totals: np.ndarray
    ) -> tuple[int, int, np.ndarray]:
        assert self.retirement
        return self.retirement.retire(corner, boxes, cells, self.spare * _RETIRING_WEIGHT, totals)

    def pay(self, pull: int, totals: np.ndarray, ledger: np.ndarray | None) -> None:
        """For one tile. Doubted mass widens both ends of the interval."""
        left = self._left(pull)
        totals[0, CELLS] += prices.TILE_CELLS
        self.purse.pay((totals[:, DROPPED] + 2 * totals[:, DOUBTED])[: len(left)] @ left)
        if ledger is not None:
            self.ledger[pull : pull + len(ledger)] += ledger
            self.purse.pay(ledger[..., STRAYED].sum())

    def close(self, totals: np.ndarray) -> np.ndarray | None:
        """Add the retired mass to `totals`. Returns what `Pulls.strayed` needs."""
        if not self.retirement:
            return None
        self.retirement.credit(self.ledger, totals)
        return np.concatenate([np.zeros((1, 2)), self.ledger[: self.pulls - 1, :, STRAYED]])

    def _left(self, pull: int) -> np.ndarray:
        return self.pulls - np.arange(pull, min(pull + ALONG + UP, self.pulls))
