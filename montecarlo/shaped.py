"""What the two tuned kernels share: how they run a policy's declared `Shape`."""

from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.machines.shape import Shape
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Part
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.lanes import STRIDE

BAD_LENGTH = -2  # a kernel's outcome, beside FINE and the run at which the rule gave no answer


class Space(NamedTuple):
    state: np.ndarray  # rows of STRIDE floats, end to end
    keys: np.ndarray
    failure: np.ndarray  # (2, arms): the wins and losses at which a run failed


class Setting(NamedTuple):
    """The numbers of a policy, which are data to its kernel."""

    batch: int
    cap: float  # and `terms`, as in `Commitment`
    terms: tuple[float, float]
    length_params: RuleParams
    rule_params: RuleParams
    carry: tuple[float, ...]  # of a `Pair`, at the start


class Wrapping:
    """What a kernel needs of a shape."""

    def __init__(self, shape: Shape) -> None:
        self.batch, self.commitment = shape
        self.length = self.commitment.length if self.commitment else None
        self.measure = self.length.measure() if self.length else None
        after = self.commitment.after if self.commitment else None
        self.parts = (after, self.measure.lengths if self.measure else None)

    def setting(self, rule_params: RuleParams, carry: tuple[float, ...]) -> Setting:
        held = self.commitment
        cap, terms = (held.cap, held.terms) if held else (0.0, (0.0, 0.0))
        length_params = self.measure.params if self.measure else ()
        return Setting(self.batch, cap, terms, length_params, rule_params, carry)


class TunedKernel(Protocol):
    def __call__(self, space: Space, block: Block, part: Slice, setting: Setting, /) -> int: ...


@jitable
def _chosen(state: np.ndarray, at: int, chosen: float) -> float:
    return chosen


@jitable
def _nothing(
    state: np.ndarray,
    at: int,
    arm: float,
    won: bool,
    seen: tuple[float, float, float],
    terms: tuple[float, float],
) -> None:
    return


@jitable
def _held(state: np.ndarray, at: int, chosen: float) -> float:
    return where(state[at + STRIDE] > 0, state[at], chosen)


@cache
def committer(after: Part | None, length: Part | None) -> tuple[Part, Part]:
    """One part replaces a fresh choice by the arm held; the other records the pull's outcome.

    The wrapper's state (arm, left, cap) is at `at`, `at + STRIDE` and `at + 2 STRIDE`. With a
    `length`, the kernel puts a fresh one in place of the cap before each pull.
    """
    if after is None:
        return _chosen, _nothing
    measured = length is not None

    @jitable
    def settle(
        state: np.ndarray,
        at: int,
        arm: float,
        won: bool,
        seen: tuple[float, float, float],
        terms: tuple[float, float],
    ) -> None:
        left, cap = state[at + STRIDE], state[at + 2 * STRIDE]
        allowed = where(left > 0, left, cap)
        renewed = after(allowed, cap, won, terms)
        # A length rule that failed leaves its counts behind, as negative numbers.
        left, cap = (
            where(allowed >= 1, renewed, (-1 - seen[0], -1 - seen[1])) if measured else renewed
        )
        state[at], state[at + STRIDE], state[at + 2 * STRIDE] = arm, left, cap

    return _held, settle


@jitable
def no_length(
    wins: np.ndarray,
    losses: np.ndarray,
    t: float,
    runs: int,
    lengths: np.ndarray,
    params: RuleParams,
) -> None:
    return


@jitable
def length_failed(state: np.ndarray, at: int, runs: int, t: int, report: np.ndarray) -> bool:
    """If a run's length rule failed, report its wins, losses and t."""
    failures = 0
    for run in range(runs):
        failures += state[at + STRIDE + run] < 0
    if failures:
        for run in range(runs):
            if state[at + STRIDE + run] < 0:
                report[0, 0], report[1, 0] = (
                    -1 - state[at + STRIDE + run],
                    -1 - state[at + 2 * STRIDE + run],
                )
                report[0, 1] = t
    return failures > 0
