"""The chance that each arm's draw is largest, as a sum over nodes of products of tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import read
from banditproof.model.compiled.vectors import (
    WIDTH,
    aligned_zeros,
    four_totals,
    load,
    spread,
    store,
)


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
    sums, shared = np.empty((arms, states + WIDTH)), aligned_zeros(arms, tables[0].shape[1])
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
    """Four states go side by side, so that no sum waits. What spills past a run's end is written
    over by the next."""
    masses, _, later = tables
    (arms, nodes), stride = shared.shape, sums.shape[1]
    for run in range(len(starts) - 1):
        _share_factors(tables, rows, run, shared)
        for state in range(starts[run], starts[run + 1], 4):
            i, j = read(last_rows, state) * nodes, read(last_rows, state + 1) * nodes
            k, m = read(last_rows, state + 2) * nodes, read(last_rows, state + 3) * nodes
            for arm in range(arms):
                table = masses if arm == arms - 1 else later
                a = b = c = d = spread(0.0)
                for node in range(0, nodes, WIDTH):
                    factor = load(shared, arm * nodes + node)
                    a, b = a + factor * load(table, i + node), b + factor * load(table, j + node)
                    c, d = c + factor * load(table, k + node), d + factor * load(table, m + node)
                store(sums, arm * stride + state, four_totals(a, b, c, d))
    for state in range(0, starts[-1], WIDTH):
        whole = load(sums, state)
        for arm in range(1, arms):
            whole = whole + load(sums, arm * stride + state)
        for at in range(state, arms * stride, stride):
            store(sums, at, load(sums, at) / whole)


@jitable
def _share_factors(
    tables: tuple[np.ndarray, ...], rows: np.ndarray, run: int, shared: np.ndarray
) -> None:
    """For each arm and node, the product of the factors that all arms but the last bring."""
    masses, earlier, later = tables
    last, nodes = len(rows), masses.shape[1]
    for node in range(0, nodes, WIDTH):
        product = spread(1.0)
        for arm in range(last):
            at = rows[arm, run] * nodes + node
            store(shared, arm * nodes + node, product * load(masses, at))
            product = product * load(earlier, at)
        store(shared, last * nodes + node, product)
        product = spread(1.0)
        for arm in range(last - 1, 0, -1):
            product = product * load(later, rows[arm, run] * nodes + node)
            before = (arm - 1) * nodes + node
            store(shared, before, load(shared, before) * product)
