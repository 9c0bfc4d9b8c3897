"""Thompson sampling over two hypotheses: the means are (high, low), or (low, high).

The log odds of the first are L = (s0 - s1) ln(high/low) + (f0 - f1) ln((1 - high)/(1 - low)).
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from banditproof.model import values
from banditproof.model.compiled.double_floats import Double, split_log
from banditproof.model.compiled.functions import fast_exp
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Value
from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form
from banditproof.model.numbers.maths import IMPOSSIBLE
from banditproof.model.numbers.real import Real, rational
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules import stateless
from banditproof.model.rules.contracts import PairCounts, RuleParams
from banditproof.model.rules.rule import (
    Decisions,
    Effort,
    Pair,
    Rows,
    Rule,
    SmallChances,
    pulls_made,
)
from banditproof.model.values import Number
from banditproof.model.world import FixedMeans, World


@jitable
def _log_odds(win_lead: Value, loss_lead: Value, steps: RuleParams) -> Value:
    """The heads' sum is exact, so long leads that cancel lose nothing."""
    win, loss = steps
    return (win_lead * win[0] + loss_lead * loss[0]) + (win_lead * win[1] + loss_lead * loss[1])


@jitable
def _first(counts: PairCounts, t: Value, steps: RuleParams) -> Value:
    log_odds = _log_odds(counts[0] - counts[2], counts[1] - counts[3], steps)
    smaller = 1 / (1 + fast_exp(abs(log_odds)))
    return where(log_odds > 0, 1 - smaller, smaller)


def first_hypothesis(high: Value, low: Value, win_lead: int, loss_lead: int) -> Value:
    """The posterior chance of (high, low), for numbers or symbols."""
    first = second = 1
    for lead, (likely, unlikely) in ((win_lead, (high, low)), (loss_lead, (1 - high, 1 - low))):
        first *= likely ** max(lead, 0) * unlikely ** max(-lead, 0)
        second *= unlikely ** max(lead, 0) * likely ** max(-lead, 0)
    return first / (first + second)


@dataclass
class _BinaryThompson(Rule):
    name: str
    high: Fraction
    low: Fraction
    differences_only = True
    least_sure_chance = 1e-250  # its chances come from logarithms, and no sum cancels

    @cached_property
    def _steps(self) -> tuple[Double, Double]:
        """What a win and a loss on arm 0 add to L."""
        high, low = self.high, self.low
        return (
            split_log(high / low) if low else (-IMPOSSIBLE, 0.0),
            split_log((1 - high) / (1 - low)) if high < 1 else (IMPOSSIBLE, 0.0),
        )

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def effort(self) -> Effort:
        return Effort(cell=1.6, pair=1.1)

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        high, low = rational(self.high), rational(self.low)
        leads = zip(
            *(np.subtract(*x, dtype=np.int64).tolist() for x in (wins, losses)), strict=True
        )
        first = np.fromiter((first_hypothesis(high, low, *lead) for lead in leads), object)
        return Decisions(np.stack([first, 1 - first]), np.zeros(len(first), bool))

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        win_lead, loss_lead = (np.subtract(*counts, dtype=float) for counts in (wins, losses))
        log_odds = _log_odds(win_lead, loss_lead, self._steps)
        odds = np.exp(-np.abs(log_odds))
        smaller = odds / (1 + odds)
        chances = np.where([log_odds > 0, log_odds <= 0], 1 - smaller, smaller)
        return Decisions(chances, np.zeros(wins.shape[1], bool))

    def small_chances(self, wins: np.ndarray, losses: np.ndarray) -> SmallChances:
        error = UNIT * (600 + pulls_made(wins, losses) * 2.0**-18)
        return SmallChances(self.floats(wins, losses).chances, error)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """The smaller chance is good to |L| + 7 units, and |L| > 12 makes it very small. The
        steps' tails are below 2^-21, and their multiples are rounded too."""
        return Accuracy(UNIT * (0.501 + pulls * 2.0**-20), 20 * UNIT)

    def pair(self) -> Pair:
        return Pair(*stateless.pair_parts(_first), self._steps)

    def rows(self) -> Rows:
        return Rows(*stateless.row_parts(_first), self._steps)

    def check(self, world: World, horizon: int, batched: bool) -> None:
        """One outcome can rule out a hypothesis; then only the other's best arm is pulled."""
        wins, losses = zip(*(world.can_happen(arm) for arm in range(2)), strict=True)
        one_arm_does_both = any(win and loss for win, loss in zip(wins, losses, strict=True))
        if horizon > 2 and (
            (self.high == 1 and all(losses))
            or (self.high == 1 and self.low == 0 and one_arm_does_both)
            or (self.low == 0 and all(wins) and batched)
        ):
            raise BanditError(
                f"on {world}, {self.name} can meet a history with zero likelihood under both "
                "its hypotheses; give it a high below 1 and a low above 0"
            )

    def mistake_rate(self, world: FixedMeans) -> float | None:
        """Orient L towards the truth. The wrong arm has chance at most e^(-theta L), and each
        pull multiplies the mean of that by at most rho(theta), whichever arm it is on."""
        best, worse = sorted(map(float, world.means), reverse=True)
        theta = np.geomspace(1e-7, 1, 4000)[:, None]
        steps = theta * np.sum(self._steps, axis=1)
        towards, away = np.exp(np.clip([-steps, steps], -700, 700))
        rho = np.maximum(towards @ [best, 1 - best], away @ [worse, 1 - worse]).min() + 1e-15
        return float(rho) if rho < 1 else None


def binary_thompson(high: Number, low: Number) -> Policy:
    """Two arms: pull arm 0 with the posterior chance that the means are (high, low)."""
    better, worse = values.probability("high", high), values.probability("low", low)
    if better <= worse:
        raise BanditError("binary_thompson needs high above low, as in binary_thompson(0.8, 0.6)")
    text = call_text(binary_thompson, high=better, low=worse)

    def plan(arms: int, horizon: int) -> Rule:
        if arms != 2:
            raise BanditError(
                f"binary_thompson is for two arms, not {arms}; "
                "try discrete_thompson(support=[low, high])"
            )
        return _BinaryThompson(text, better, worse)

    return Policy(text, plan)
