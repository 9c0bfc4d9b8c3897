"""Thompson sampling with Beta posteriors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from banditproof.model import values
from banditproof.model.compiled import beta_draws
from banditproof.model.compiled.jit import jitable
from banditproof.model.counts import Counts
from banditproof.model.numbers.accuracy import TINY, Accuracy, Form
from banditproof.model.numbers.beta_exact import chance_largest
from banditproof.model.numbers.beta_float import BetaQuadrature, fine_error, quadrature_error
from banditproof.model.numbers.beta_tables import KeptTables
from banditproof.model.numbers.real import Real
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policies.thompson import (
    fine,
    fine_sums,
    leaving,
    levels,
    recurrence,
    settling,
    subsets,
    sums,
    tracking,
)
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.classic import Classic, Family
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import (
    Decisions,
    Effort,
    FineRows,
    Leaving,
    Nanoseconds,
    Pair,
    Rows,
    Rule,
    Scores,
    Several,
    SmallChances,
    Standings,
    Tracker,
    pulls_made,
)
from banditproof.model.rules.settling import Settling
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import BetaParameters, Priors


@jitable
def _draw(
    wins: np.ndarray,
    losses: np.ndarray,
    t: float,
    keys: np.ndarray,
    runs: int,
    scores: np.ndarray,
    scratch: np.ndarray,
    params: RuleParams,
) -> float:
    shapes, small = params
    for arm in range(len(wins)):
        counts, prior = (wins[arm], losses[arm]), (shapes[arm, 0], shapes[arm, 1])
        counter = arm * beta_draws.COUNTERS
        beta_draws.draw_odds(counts, prior, keys[:runs], counter, small, scores[arm], scratch)
    return 0.0


@dataclass
class _Thompson(Rule):
    name: str
    priors: tuple[BetaParameters, ...]
    horizon: int

    @property
    def effort(self) -> Effort:
        return Effort(cell=1.4, move=1.3, pair=0.65, arm=7, integrates=True)

    @property
    def classic(self) -> Classic | None:
        return Classic(Family.THOMPSON) if set(self.priors) == {(1, 1)} else None

    @property
    def symmetric(self) -> bool:
        return len(set(self.priors)) == 1

    @property
    def recovers(self) -> bool:
        """A strong or uneven prior can shut out an arm whatever its record. With beta above 1, a
        near-sure arm keeps unpulled ones out for 1 / (1 - mean)^beta pulls."""
        alpha, beta = self.priors[0]
        return self.symmetric and 0.5 <= alpha <= 2 and 0.5 <= beta <= 1

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        chances = np.empty(wins.shape, object)
        for state, seen in enumerate(zip(wins.T.tolist(), losses.T.tolist(), strict=True)):
            posteriors = [(a + s, b + f) for (a, b), s, f in zip(self.priors, *seen, strict=True)]
            for arm, own in enumerate(posteriors):
                twin = posteriors.index(own)
                chances[arm, state] = (
                    chances[twin, state] if twin < arm else chance_largest(posteriors, arm)
                )
        return Decisions(chances, np.zeros(wins.shape[1], bool))

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        chances = BetaQuadrature(self.priors, pulls_made(wins, losses)).chances(wins, losses)
        return Decisions(chances, np.zeros(wins.shape[1], bool))

    def bulk_floats(self) -> Callable[[np.ndarray, np.ndarray], Decisions]:
        tables = KeptTables(self.priors)

        def decide(wins: np.ndarray, losses: np.ndarray) -> Decisions:
            chances = tables.chances(wins, losses, pulls_made(wins, losses))
            return Decisions(chances, np.zeros(wins.shape[1], bool))

        return decide

    def fine_floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        chances, doubtful = self.floats(wins, losses)
        unsure = np.flatnonzero(chances.min(axis=0) < self.least_sure_chance)
        if len(unsure):
            quadrature = BetaQuadrature(self.priors, pulls_made(wins, losses))
            chances[:, unsure] = quadrature.fine_chances(wins[:, unsure], losses[:, unsure])
        return Decisions(chances.clip(TINY), doubtful)

    def small_chances(self, wins: np.ndarray, losses: np.ndarray) -> SmallChances:
        pulls = pulls_made(wins, losses)
        chances = BetaQuadrature(self.priors, pulls).fine_chances(wins, losses)
        return SmallChances(chances, fine_error(self.priors, pulls))

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        if form is Form.FLOATS:
            return Accuracy(quadrature_error(self.priors, pulls))
        return sums.ACCURACY if form is Form.ROWS else recurrence.accuracy(self.priors, pulls)

    def scores(self) -> Scores:
        shapes = np.array(self.priors, dtype=float)
        params = (shapes, bool(shapes.min() < 1))
        return Scores(_draw, params, beta_draws.SCRATCH_ROWS, even_ties=False)

    def several(self, start: Counts) -> Several | None:
        seen = zip(self.priors, start.wins, start.losses, strict=True)
        return subsets.form(tuple((a + s, b + f) for (a, b), s, f in seen))

    def standings_cost(self) -> Nanoseconds | None:
        return levels.cost(self.priors)

    def standings(self) -> Standings | None:
        return levels.standings(np.array(self.priors, float)) if self.standings_cost() else None

    def pair(self) -> Pair | None:
        return self._in_floats

    def fine_pair(self) -> Pair | None:
        return fine.pair(self._in_floats) if self._in_floats else None

    def tracker(self, fine: bool) -> Tracker | None:
        return (
            tracking.tracker(self.priors, fine) if len(self.priors) <= tracking.MOST_ARMS else None
        )

    def rows(self) -> Rows | None:
        return sums.rows(self.priors, self.horizon)

    def fine_rows(self) -> FineRows:
        return fine_sums.rows(self.priors, self.horizon)

    def leaving(self) -> Leaving:
        return Leaving(leaving.bound, leaving.candidate, np.array(self.priors, dtype=float))

    def settling(self) -> Settling:
        return Settling(settling.bound, (), tuple((float(a), float(b)) for a, b in self.priors))

    def recurrence(self, numbers: NumberSystem) -> Pair | None:
        return recurrence.pair(self.priors, numbers) if len(self.priors) == 2 else None

    @cached_property
    def _in_floats(self) -> RuleParams:
        return self.recurrence(Floats())


def thompson(prior: Priors = (1, 1), ties: str = "even") -> Policy:
    """Draw from each arm's Beta posterior and pull the largest.

    `prior` is one (alpha, beta) for all arms, or a list with one for each. Draws tie with
    chance 0, so `ties` changes nothing.
    """
    priors = values.beta_priors(prior)
    text = call_text(thompson, prior=priors, ties=read_ties(ties))
    return Policy(
        text, lambda arms, horizon: _Thompson(text, values.for_each_arm(priors, arms), horizon)
    )
