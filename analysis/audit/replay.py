"""What the policy itself would have done, at each pull of some recorded runs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from banditproof.analysis.audit.subject import Runs
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.machines.carry import advanced, begun, two_chances
from banditproof.model.machines.layer import magnify
from banditproof.model.machines.machine import Machine, States
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import Rule, settled
from banditproof.model.rules.ties import differ

_SAME_CHANCE = 1e-14
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Hypothesis(NamedTuple):
    policy: Policy
    rule: Rule
    arms: int
    tolerance: float  # of an implementation's indices
    horizon: int


class Step(NamedTuple):
    """Every run just before pull t. Arrays have the shape (arms, runs) or (runs,)."""

    t: int
    wins: np.ndarray
    losses: np.ndarray
    history: np.ndarray  # a hash
    chances: np.ndarray
    loose: np.ndarray  # the arms of a near tie, which correct code may break by rounding

    @property
    def allowed(self) -> np.ndarray:
        return (self.chances > 0) | self.loose


def _extended(hashes: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    mixed = (hashes + symbols.astype(np.uint64) + np.uint64(1)) * _MIX
    return mixed ^ (mixed >> np.uint64(32))


def _decisions(
    hypothesis: Hypothesis, wins: np.ndarray, losses: np.ndarray, sequences: np.ndarray, fine: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A running mean of the same rewards in another order can differ in its last digit. So a tie
    is judged only between arms that have had the same rewards in the same order."""
    rule = hypothesis.rule
    chances, doubtful = (rule.fine_floats if fine else rule.floats)(wins, losses)
    if doubtful.any() and not rule.trusted:  # a user's rule may have failed
        chances[:, doubtful] = settled(rule, wins[:, doubtful], losses[:, doubtful]).chances
    tied, unlike = rule.contenders(wins, losses, hypothesis.tolerance)
    return chances, tied & (unlike | differ(tied, sequences))


def replay(hypothesis: Hypothesis, runs: Runs) -> Iterator[Step]:
    """The arrays of a step are good until the next is asked for."""
    policy, rule, arms, _, horizon = hypothesis
    count, start = len(runs.seeds), Counts.none(arms)
    machine = Machine(policy.layers(arms, horizon), start, horizon, Floats())
    states, everyone = machine.start(count), np.arange(count)
    # Twins of the runs split near ties in other ways, to show what the layers make of that.
    twins = [machine.start(count), machine.start(count)] if machine.layers else []
    last_tie = np.zeros((arms, count), bool)  # as the rule left it when it was last asked
    sequences, history = np.zeros((arms, count), np.uint64), np.zeros(count, np.uint64)
    fine = magnify(machine.layers)
    pair = None if fine else rule.recurrence(Floats())
    carry = begun(pair, start, count) if pair else []
    for t, (arm, reward) in enumerate(zip(runs.arms, runs.rewards, strict=True)):
        seen, asked = machine.rule_counts(states), machine.asked(states, t)
        inner, loose = np.full((arms, count), 1 / arms), np.zeros((arms, count), bool)
        if pair:
            inner = two_chances(pair, carry, seen, machine.clock(t))
        elif asked.any():
            wins, losses = (x[:, asked].astype(np.int64) for x in seen)
            inner[:, asked], loose[:, asked] = _decisions(
                hypothesis, wins, losses, sequences[:, asked], fine
            )
        chances = np.array(machine.act(states, t, inner), float)
        if np.isnan(chances).any():
            raise BanditError(f"at pull {t + 1}, {policy} magnifies a chance too small for floats")
        if twins:
            last_tie = np.where(asked, loose, last_tie)
            loose = _loose_outside(machine, twins, t, inner, loose, chances)
            loose |= last_tie & loose.any(axis=0)  # a floor can hide an arm of it from both twins
        wins, losses = (x.astype(np.int64) for x in machine.counts(states))
        yield Step(t, wins, losses, history, chances, loose)

        before = (seen[0].copy(), seen[1].copy())
        for twin in twins:
            machine.observe(twin, t, arm, reward)
        if shown := machine.observe(states, t, arm, reward):
            carry = advanced(pair, carry, before, shown) if pair else carry
            sequences[shown.arm, everyone] = _extended(sequences[shown.arm, everyone], shown.reward)
        history = _extended(history, 2 * arm + reward)


def _loose_outside(
    machine: Machine,
    twins: list[States],
    t: int,
    inner: np.ndarray,
    loose: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """The arms whose chances depend on how the rule splits a near tie. One twin shares the tie
    out in rising amounts and the other in falling ones, so that every arm of it differs."""
    rank = np.cumsum(loose, axis=0) * loose
    tied_chance, outside = (inner * loose).sum(axis=0), np.zeros(loose.shape, bool)
    for twin, weights in zip(twins, (rank**2, loose / np.maximum(rank, 1) ** 3), strict=True):
        split = tied_chance * weights / np.maximum(weights.sum(axis=0), 1)
        other = np.array(machine.act(twin, t, np.where(loose, split, inner)), float)
        outside |= np.abs(other - chances) > _SAME_CHANCE
    return outside
