"""The quadrature of `beta_float`, with its tables kept from call to call."""

import threading
from collections.abc import Sequence

import numpy as np

from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.vectors import aligned_zeros, padded
from banditproof.model.numbers.beta_float import BetaQuadrature
from banditproof.model.numbers.node_sums import Runs, integrate_runs, run_starts
from banditproof.model.values import BetaParameters

_SIDE_BITS = 3
_SIDE = 1 << _SIDE_BITS  # a tile has a row for each of this many wins and as many losses
_PULLS_A_TABLE = 16  # which add one vector of nodes


class KeptTables:
    """Rows are made a whole tile at a time, on first use. So no answer depends on the calls before
    it, or on which thread made them."""

    def __init__(self, priors: Sequence[BetaParameters]) -> None:
        self.priors, self.lock = priors, threading.Lock()
        self.table: _Table | None = None

    def chances(self, wins: np.ndarray, losses: np.ndarray, pulls: int) -> np.ndarray:
        """As `BetaQuadrature.chances`, for states with this many pulls in all."""
        reach = pulls // _PULLS_A_TABLE * _PULLS_A_TABLE + _PULLS_A_TABLE - 1
        with self.lock:
            if not self.table or self.table.reach != reach:
                self.table = _Table(self.priors, reach)
            table = self.table
        starts = run_starts(wins, losses)
        others = (x[:-1].take(starts[:-1], axis=1) for x in (wins, losses))
        rows = self._rows(table, table.kind_of[:-1], *others)
        (last_rows,) = self._rows(table, table.kind_of[-1:], wins[-1:], losses[-1:])
        masses, below = table.rows
        return integrate_runs((masses, below, below), Runs(starts, rows, last_rows))

    def _rows(
        self, table: "_Table", kinds: np.ndarray, wins: np.ndarray, losses: np.ndarray
    ) -> np.ndarray:
        row_of = np.empty(wins.shape, np.int32)
        while not _find_rows(table.first_rows, kinds, wins, losses, row_of):
            arm, state = np.nonzero(row_of < 0)
            with self.lock:
                table.add_tiles(kinds[arm], wins[arm, state], losses[arm, state])
        return row_of


class _Table:
    def __init__(self, priors: Sequence[BetaParameters], reach: int) -> None:
        self.reach, self.quadrature = reach, BetaQuadrature(priors, reach)
        self.kinds, kind_of = np.unique(self.quadrature.priors, axis=0, return_inverse=True)
        self.kind_of, self.nodes = kind_of.ravel(), len(self.quadrature.nodes.log_x)
        tiles = reach // _SIDE + 1
        self.first_rows = np.full((len(self.kinds), tiles, tiles), -(_SIDE**2))  # of each tile
        self.rows, self.used = aligned_zeros(2, 0, padded(self.nodes)), 0

    def add_tiles(self, kinds: np.ndarray, wins: np.ndarray, losses: np.ndarray) -> None:
        """Other threads may be reading, so a tile is listed only once its rows are in place."""
        wanted = np.zeros(self.first_rows.shape, bool)
        wanted[kinds, wins // _SIDE, losses // _SIDE] = True
        within = np.indices((_SIDE, _SIDE)).reshape(2, -1).T
        for kind, *tile in np.argwhere(wanted & (self.first_rows < 0)).tolist():
            first, end = self.used, self.used + _SIDE**2
            if end > self.rows.shape[1]:
                larger = aligned_zeros(2, 2 * end, self.rows.shape[2])
                larger[:, :first] = self.rows[:, :first]
                self.rows = larger
            shapes = self.kinds[kind] + (np.multiply(tile, _SIDE) + within)
            self.rows[:, first:end, : self.nodes] = self.quadrature.tables(shapes)
            self.first_rows[kind, tile[0], tile[1]], self.used = first, end


@kernel
def _find_rows(
    first_rows: np.ndarray,
    kind_of: np.ndarray,
    wins: np.ndarray,
    losses: np.ndarray,
    row_of: np.ndarray,
) -> bool:
    """Whether all are there. The row of one that is not is negative."""
    least = 0
    for arm in range(len(wins)):
        tiles, won, lost, rows = first_rows[kind_of[arm]], wins[arm], losses[arm], row_of[arm]
        for state in range(len(rows)):
            s, f = won[state], lost[state]
            first = tiles[np.uint64(s >> _SIDE_BITS), np.uint64(f >> _SIDE_BITS)]
            rows[state] = first + (s & _SIDE - 1) * _SIDE + (f & _SIDE - 1)
            least = min(least, first)
    return least == 0
