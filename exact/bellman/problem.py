"""The problem: Beta priors, a horizon and a discount.

    V(x, r) = max over arms of  p + D (p V(x + win, r - 1) + (1 - p) V(x + loss, r - 1)),

with r pulls left, p the arm's posterior mean and V(x, 0) = 0.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.kinds import Value
from banditproof.model.values import BetaParameters

UNIT = 2.0**-53
MEND = "shorten the horizon, or use fewer arms"


@dataclass(frozen=True)
class Problem:
    priors: tuple[BetaParameters, ...]
    horizon: int
    discount: Fraction = Fraction(1)

    @property
    def kinds(self) -> list[int]:
        """For each arm, the first arm with the same prior."""
        firsts: dict[BetaParameters, int] = {}
        return [firsts.setdefault(prior, arm) for arm, prior in enumerate(self.priors)]

    def shifts(self) -> np.ndarray:
        """Rows for each arm's class, and the whole parts of its alpha and beta. Two arms have the
        same posterior exactly when these, with their wins and losses added, agree."""
        parts = [(alpha % 1, beta % 1) for alpha, beta in self.priors]
        wholes = np.array([[int(x) for x in prior] for prior in self.priors]).T
        return np.vstack([[parts.index(part) for part in parts], wholes])

    def after(self, counts: Counts) -> "Problem":
        seen = zip(self.priors, counts.wins, counts.losses, strict=True)
        priors = tuple((alpha + s, beta + f) for (alpha, beta), s, f in seen)
        return replace(self, priors=priors, horizon=self.horizon - counts.t)

    def weight(self, left: Value) -> Value:
        """W(left) = 1 + D + ... + D^(left - 1), and 0 for no pulls left."""
        left = np.maximum(left, 0).astype(float)
        if self.discount in (0, 1):
            return left if self.discount else np.minimum(left, 1)
        shortfall = float(1 - self.discount)
        return -np.expm1(left * math.log1p(-min(shortfall, 1 - UNIT))) / shortfall

    def rounding(self, left: Value) -> Value:
        """The allowance for rounding: 2 units of a value's size, and 16 of a reward, for each
        discounted step. Discounting rounds twice more."""
        weight = self.weight(left)
        return UNIT * weight * ((1 if self.discount == 1 else 6) * weight + 16)
