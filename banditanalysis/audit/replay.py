"""What the policy itself would have done, at each pull of some recorded runs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from banditanalysis.audit.subject import Runs
from banditmodel.numbers.systems import Floats
from banditmodel.policy import Policy
from banditmodel.rules.rule import Rule
from banditmodel.rules.ties import differ
from exact.budget import settled

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Claim(NamedTuple):
    policy: Policy
    rule: Rule
    arms: int
    tolerance: float  # of an implementation's indices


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
    rule: Rule, wins: np.ndarray, losses: np.ndarray, sequences: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """A running mean of the same rewards in another order can differ in its last digit. So a tie
    is judged only between arms that have had the same rewards in the same order."""
    chances, doubtful = rule.floats(wins, losses)
    if doubtful.any() and not rule.trusted:  # a user's rule may have failed
        chances[:, doubtful] = settled(rule, wins[:, doubtful], losses[:, doubtful]).chances
    tied, unlike = rule.contenders(wins, losses, tolerance)
    return chances, tied & (unlike | differ(tied, sequences))


def replay(claim: Claim, runs: Runs) -> Iterator[Step]:
    """The arrays of a step are good until the next is asked for."""
    policy, rule, arms, tolerance = claim
    count, commitment = len(runs.seeds), policy.commitment
    everyone, options = np.arange(count), np.arange(arms)[:, None]
    wins, losses = np.zeros((2, arms, count), np.int64)
    sequences, history = np.zeros((arms, count), np.uint64), np.zeros(count, np.uint64)
    left, cap = np.zeros(count), np.full(count, commitment.cap if commitment else 0.0)
    pair = rule.recurrence(Floats())
    carry = [np.full(count, part) for part in pair.begin((0,) * 4, pair.params)] if pair else []
    for t, (arm, reward) in enumerate(zip(runs.arms, runs.rewards, strict=True)):
        counts = (wins[0], losses[0], wins[1], losses[1])
        if t % policy.batch == 0 and pair:
            first = pair.chance(carry, counts, t, pair.params).clip(0, 1)
            chances = np.stack([first, 1 - first])
            loose = np.zeros(chances.shape, bool)
        elif t % policy.batch == 0:
            chances, loose = _decisions(rule, wins, losses, sequences, tolerance)
        free, held = left == 0, options == runs.arms[t - 1]
        yield Step(t, wins, losses, history, np.where(free, chances, held), loose & free)

        if commitment:
            seen = np.stack([wins[arm, everyone], losses[arm, everyone]])[:, free]
            left[free] = commitment.allowances(cap[free], seen, t, Floats())
            with np.errstate(over="ignore"):  # a cap may outgrow floats
                left, cap = commitment.after(left, cap, reward == 1, commitment.terms)
        if pair:
            carry = pair.advance(carry, counts, arm == 1, reward, pair.params)
            carry = pair.tidy(carry, counts, pair.params)
        wins[arm, everyone] += reward
        losses[arm, everyone] += 1 - reward
        sequences[arm, everyone] = _extended(sequences[arm, everyone], reward)
        history = _extended(history, 2 * arm + reward)
