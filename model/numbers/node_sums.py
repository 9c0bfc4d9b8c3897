"""The chance that each arm's draw is largest, as a sum over nodes of products of tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import read_tuple
from banditproof.model.compiled.vectors import (
    WIDTH,
    aligned_zeros,
    four_totals,
    load,
    padded,
    spread,
    store,
)
from banditproof.model.kinds import Value

_MOST_SHARED = 2**16  # factors at once; with many arms, that is a window of the nodes
_FOUR_ROWS = (np.int32(0),) * 4


class Runs(NamedTuple):
    """The rows of the tables for some states. Those of a run differ only in the last arm, and so
    share all the other factors."""

    starts: np.ndarray  # of each run, and then the number of states
    rows: np.ndarray  # (arms but the last, runs)
    last_rows: np.ndarray  # for each state


def run_starts(*features: np.ndarray) -> np.ndarray:
    """Where any of these arrays of shape (arms, states) changes, but for its last arm."""
    begins = np.ones(features[0].shape[1] + 1, bool)
    begins[1:-1] = np.any([(x[:-1, 1:] != x[:-1, :-1]).any(axis=0) for x in features], axis=0)
    return np.flatnonzero(begins)


def integrate(
    masses: np.ndarray, earlier: np.ndarray, later: np.ndarray, row_of: np.ndarray
) -> np.ndarray:
    """For each arm and state, the sum over nodes of its mass times the `earlier` table of each
    arm before it and the `later` table of each arm after it; scaled to sum to 1 over arms."""
    tables = [np.pad(x, ((0, 0), (0, -x.shape[1] % WIDTH))) for x in (masses, earlier, later)]
    starts = run_starts(row_of)
    return integrate_runs(tables, Runs(starts, row_of[:-1, starts[:-1]], row_of[-1]))


def integrate_runs(tables: Sequence[np.ndarray], runs: Runs) -> np.ndarray:
    """Likewise, for those three tables with whole vectors of nodes."""
    arms, states = len(runs.rows) + 1, len(runs.last_rows)
    window = min(tables[0].shape[1], padded(_MOST_SHARED // arms + 1))
    sums, shared = np.empty((arms, states + WIDTH)), aligned_zeros(arms, window)
    last_rows = np.concatenate([runs.last_rows, [0] * 3], dtype=np.int32)
    rows = np.ascontiguousarray(runs.rows, np.int32)
    _sum_products(
        tuple(map(np.ascontiguousarray, tables)), runs.starts, rows, last_rows, shared, sums
    )
    return sums[:, :states]


@kernel
def _sum_products(
    tables: tuple[np.ndarray, ...],
    starts: np.ndarray,
    rows: np.ndarray,
    last_rows: np.ndarray,
    shared: np.ndarray,
    sums: np.ndarray,
) -> None:
    """What spills past a run's end is written over by the next."""
    masses, _, later = tables
    (arms, window), nodes, stride = shared.shape, masses.shape[1], sums.shape[1]
    for run in range(len(starts) - 1):
        for first in range(0, nodes, window):
            end = min(first + window, nodes)
            _share_factors(tables, rows, run, first, end, shared)
            for state in range(starts[run], starts[run + 1], 4):
                four = read_tuple(last_rows, state, 1, _FOUR_ROWS)
                for arm in range(arms):
                    table, at = masses if arm == arms - 1 else later, arm * stride + state
                    found = _four_sums(shared[arm], table, four, first, end)
                    store(sums, at, load(sums, at) + found if first else found)
    for state in range(0, starts[-1], WIDTH):
        whole = load(sums, state)
        for arm in range(1, arms):
            whole = whole + load(sums, arm * stride + state)
        for at in range(state, arms * stride, stride):
            store(sums, at, load(sums, at) / whole)


@jitable
def _four_sums(
    factors: np.ndarray, table: np.ndarray, rows: tuple[int, ...], first: int, end: int
) -> Value:
    """For four rows, side by side so that no sum waits."""
    nodes = table.shape[1]
    i, j, k, m = rows[0] * nodes, rows[1] * nodes, rows[2] * nodes, rows[3] * nodes
    a = b = c = d = spread(0.0)
    for node in range(first, end, WIDTH):
        factor = load(factors, node - first)
        a, b = a + factor * load(table, i + node), b + factor * load(table, j + node)
        c, d = c + factor * load(table, k + node), d + factor * load(table, m + node)
    return four_totals(a, b, c, d)


@jitable
def _share_factors(
    tables: tuple[np.ndarray, ...],
    rows: np.ndarray,
    run: int,
    first: int,
    end: int,
    shared: np.ndarray,
) -> None:
    """For each arm and these nodes, the product of the factors that all arms but the last bring."""
    masses, earlier, later = tables
    last, nodes, window = len(rows), masses.shape[1], shared.shape[1]
    for node in range(first, end, WIDTH):
        product, column = spread(1.0), node - first
        for arm in range(last):
            at = rows[arm, run] * nodes + node
            store(shared, arm * window + column, product * load(masses, at))
            product = product * load(earlier, at)
        store(shared, last * window + column, product)
        product = spread(1.0)
        for arm in range(last - 1, 0, -1):
            product = product * load(later, rows[arm, run] * nodes + node)
            before = (arm - 1) * window + column
            store(shared, before, load(shared, before) * product)
