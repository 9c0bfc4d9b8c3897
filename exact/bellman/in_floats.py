"""Bellman's recursion over every state, in floats, for any number of arms."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from banditproof.exact.bellman.problem import MEND, Problem
from banditproof.exact.bellman.shapes import (
    Shape,
    children,
    count_states,
    layers_of_shapes,
    size_of,
)
from banditproof.model import memory
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import where
from banditproof.model.work import Workers, task

_SLICE = 2**22  # states in one call of the kernel
_PULLS, _KIND, _CHILD, _STRIDES = range(4)  # in the plan of an axis


class _Layer(NamedTuple):
    """One step of the recursion."""

    later: np.ndarray  # the values after one more pull
    values: np.ndarray
    marks: np.ndarray  # empty, unless the choices are wanted
    priors: np.ndarray
    discount: float
    near: float  # a difference too small to decide by


class _Means(NamedTuple):
    """Along a row, an arm's posterior mean is (first + rise * column) * share."""

    first: float
    rise: float
    share: float


def solve_in_floats(
    problem: Problem, threads: int, choices: dict[Shape, np.ndarray] | None = None
) -> float:
    """The optimal value. `choices` is filled with a bit for each axis whose value is best, or
    too near to tell."""
    widest, states = count_states(problem)
    bits = np.min_scalar_type(2 ** min(len(problem.priors), 64) - 1)
    marked = 0 if choices is None else states
    memory.require(16 * widest + marked * bits.itemsize * 2, MEND)
    priors, discount = np.array(problem.priors, dtype=float), float(problem.discount)
    layers = layers_of_shapes(problem)
    sizes = [[size_of(shape) for shape in shapes] for shapes in layers]
    # The last layer is all zero, and pages that are only read take no memory.
    later, values = np.zeros(sum(sizes[-1])), np.zeros(sum(sizes[max(len(sizes) - 2, 0)]))
    with task("Bellman's recursion", states) as advance, Workers(threads) as workers:
        for t in range(problem.horizon - 1, -1, -1):
            starts = np.cumsum([0, *sizes[t]])
            places = dict(zip(layers[t + 1], np.cumsum([0, *sizes[t + 1]]).tolist(), strict=False))
            plans = np.array([_plan(shape, places) for shape in layers[t]])
            marks = np.empty(starts[-1] if choices is not None else 0, bits)
            near = 8 * float(problem.rounding(np.array(problem.horizon - t)))
            layer = _Layer(later, values, marks, priors, discount, near)
            run = partial(_run_slice, plans, starts, layer)
            slices = np.arange(0, starts[-1], min(_SLICE, starts[-1] // 8 + 2**14))
            for done in workers.map(
                run, pairwise(np.union1d(starts.searchsorted(slices), len(plans)))
            ):
                advance(done)
            if choices is not None:
                choices |= zip(layers[t], np.split(marks, starts[1:-1]), strict=True)
            later, values = values, later
    return float(later[0])


def _run_slice(plans: np.ndarray, starts: np.ndarray, layer: _Layer, span: tuple[int, int]) -> int:
    arms, longest = plans.shape[1], plans[:, 0, _PULLS].max() + 1
    space = np.empty((arms, longest)), np.empty((2, arms), np.int64)
    _step_blocks(plans[slice(*span)], starts[span[0] :], layer, *space)
    return starts[span[1]] - starts[span[0]]


def _plan(shape: Shape, places: dict[Shape, int]) -> list[list[int]]:
    """For each axis: its pulls and kind, where its child block lies, and each axis's stride there.
    The first axis is the fastest."""
    plan = []
    for axes, child, order in children(shape):
        strides, stride = [0] * len(shape), 1
        for old, (pulls, _) in zip(order, child, strict=True):
            strides[old], stride = stride, stride * (pulls + 1)
        for axis in axes:
            own = strides.copy()
            own[axes[0]], own[axis] = strides[axis], strides[axes[0]]
            plan.append([*shape[axis], places[child], *own])
    return plan


@jitable
def _option(
    out: np.ndarray, lost: np.ndarray, won: np.ndarray, stride: int, means: _Means, discount: float
) -> None:
    for at in range(len(out)):
        p, below = (means.first + means.rise * at) * means.share, lost[np.uint64(at * stride)]
        out[at] = p + discount * (below + p * (won[np.uint64(at * stride)] - below))


@kernel
def _step_blocks(
    plans: np.ndarray, starts: np.ndarray, layer: _Layer, options: np.ndarray, counters: np.ndarray
) -> None:
    later, values, marks, priors, discount, near = layer
    wins, places = counters[0], counters[1]
    for block in range(len(plans)):
        plan, length = plans[block], plans[block, 0, _PULLS] + 1
        arms = len(plan)
        for arm in range(arms):
            wins[arm], places[arm] = 0, plan[arm, _CHILD]
        for start in range(starts[block], starts[block + 1], length):
            best = values[start : start + length]
            for arm in range(arms):
                alpha, beta = priors[plan[arm, _KIND], 0], priors[plan[arm, _KIND], 1]
                share = 1 / (alpha + beta + plan[arm, _PULLS])
                means = _Means(alpha + wins[arm], 0.0 if arm else 1.0, share)
                out, lost = options[arm, :length], later[places[arm] :]
                if plan[arm, _STRIDES] == 1:  # spelt out, so that the usual case is vectorised
                    _option(out, lost, lost[plan[arm, _STRIDES + arm] :], 1, means, discount)
                else:
                    _option(
                        out,
                        lost,
                        lost[plan[arm, _STRIDES + arm] :],
                        plan[arm, _STRIDES],
                        means,
                        discount,
                    )
                for at in range(length):
                    best[at] = where((arm == 0) | (out[at] > best[at]), out[at], best[at])
            if len(marks):
                for at in range(length):
                    mark = 0
                    for arm in range(arms):
                        mark |= (options[arm, at] >= best[at] - near) << arm
                    marks[start + at] = mark
            for axis in range(1, arms):  # on to the next row, like an odometer
                move = 1 if wins[axis] < plan[axis, _PULLS] else -wins[axis]
                wins[axis] += move
                for arm in range(arms):
                    places[arm] += move * plan[arm, _STRIDES + axis]
                if move == 1:
                    break
