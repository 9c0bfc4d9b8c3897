"""Rules that pull the arm with the largest index, and perhaps explore uniformly."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq

from banditproof.model import limits
from banditproof.model.counts import Counts, distinct_counts
from banditproof.model.kinds import Scalar
from banditproof.model.numbers.accuracy import FEW_ROUNDINGS, UNIT, Accuracy, Form, even_shares
from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules import (
    ceilings,
    index_compiled,
    index_leaving,
    index_scores,
    index_settling,
    index_several,
    index_standings,
)
from banditproof.model.rules.classic import Classic
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.failure import evaluated
from banditproof.model.rules.index_compiled import Index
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
    Standings,
    converted,
    pulls_made,
)
from banditproof.model.rules.settling import Settling
from banditproof.model.rules.ties import differ, exact_ranks, first_only, lowest_tie
from banditproof.model.values import BetaParameters


@dataclass
class IndexRule(Rule):
    name: str
    index: Index
    beliefs: tuple[tuple[Scalar, ...], ...]  # exact parameters of each arm, at least one each
    params: tuple[Scalar, ...] = ()  # exact parameters shared by the arms
    known_as: Classic | None = None
    priors: tuple[BetaParameters, ...] = ()  # if its means are posterior means
    denominators_grow = False
    least_sure_chance = 0.0

    @property
    def classic(self) -> Classic | None:
        return self.known_as

    @property
    def symmetric(self) -> bool:
        return self.index.even_ties and not self._kinds.any()

    @property
    def splits_ties(self) -> bool:
        always_explores = self.index.schedule(float(limits.HORIZON), self._paired[2])[0] == 1
        return self.index.even_ties and not always_explores

    @property
    def recovers(self) -> bool:
        return self.index.recovers

    @property
    def effort(self) -> Effort:
        explore = self.index.schedule(1.0, converted(self.params, float))[0]
        return self.index.effort._replace(sparse=not explore)

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        return self._exact_among(wins, losses, real, np.ones(wins.shape, bool))

    def settled(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        """An exact index can be dear, so it is found only for the arms that floats leave tied."""
        near = self._tied(self._indices(wins, losses)[0])[0]
        with Floats().working():
            chances, doubtful = self._exact_among(wins, losses, LenientReal, near)
        return Decisions(chances.astype(float), doubtful)

    def _exact_among(
        self, wins: np.ndarray, losses: np.ndarray, real: type[Real], among: np.ndarray
    ) -> Decisions:
        t = pulls_made(wins, losses)
        explore, context = self.index.schedule(real(t), converted(self.params, real))
        beliefs = converted(self.beliefs, real)
        present, row_of = distinct_counts(self._kinds, wins, losses)
        summaries = [
            self.index.summary(real(s), real(f), beliefs[kind]) for kind, s, f in present.tolist()
        ]
        cases, case_of = self._cases(summaries, row_of, real)

        def value(case: int) -> Scalar:
            own, rival = cases[case]
            number = real(self.index.value(summaries[own], summaries[rival], context)).value
            if isinstance(number, float) and math.isnan(number):
                raise ArithmeticError("its index is NaN")
            return number

        def state(case: int) -> str:
            return str(Counts.column(wins, losses, int((case_of == case).any(axis=0).argmax())))

        needed = np.unique(case_of[among])
        ranks, vague = np.full(len(cases), -1), np.zeros(len(cases), bool)
        ranks[needed], vague[needed] = exact_ranks(
            [
                evaluated(self.name, lambda: state(case), lambda: value(case))  # noqa: B023
                for case in needed.tolist()
            ]
        )
        rank_of = np.where(among, ranks[case_of], -1)
        tied = rank_of == rank_of.max(axis=0)
        doubtful = (vague[case_of] & tied).any(axis=0) & differ(tied, case_of)
        arms, chance = len(wins), real(explore).value
        shares = [chance / arms + (1 - chance) * (fmpq(1, n) if n else 0) for n in range(arms + 1)]
        return Decisions(np.fromiter(shares, object)[np.multiply(*self._chosen(tied))], doubtful)

    def _cases(
        self, summaries: list[Scalar], row_of: np.ndarray, real: type[Real]
    ) -> tuple[list[Scalar], np.ndarray]:
        """The distinct (own, rival) rows on which the index is needed, and each arm's case."""
        if not self.index.needs_rival:
            firsts: dict[Hashable, int] = {}  # equal summaries have equal indices, rational or not
            for row, summary in enumerate(summaries):
                firsts.setdefault(_identity(summary, row), row)
            cases = {identity: case for case, identity in enumerate(firsts)}
            case_of = np.array(
                [cases[_identity(summary, row)] for row, summary in enumerate(summaries)]
            )
            return [(row, row) for row in firsts.values()], case_of[row_of]
        leads = exact_ranks([real(summary[0]).value for summary in summaries])[0][row_of]
        second, first = np.take_along_axis(row_of, np.argsort(leads, axis=0)[-2:], axis=0)
        keys = row_of * len(summaries) + np.where(row_of == first, second, first)
        present, case_of = np.unique(keys, return_inverse=True)
        return [divmod(key, len(summaries)) for key in present.tolist()], case_of

    def _indices(self, wins: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, float]:
        """In floats, with the chance of exploring."""
        scores = np.empty(wins.shape)
        explore = index_scores.scoring_kernel(self.index)(
            wins.astype(float, order="C"),
            losses.astype(float, order="C"),
            float(pulls_made(wins, losses)),
            scores,
            np.empty((index_scores.scratch_rows(self.index), wins.shape[1])),
            self._tabled,
        )
        return scores, explore

    def _tied(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The arms with the best index, and the states with NaN."""
        best = scores.max(axis=0)
        failed = np.isnan(best)
        return (scores >= lowest_tie(best, self.index.slack)) | failed, failed

    def _unlike(self, tied: np.ndarray, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        unlike, several = np.zeros(tied.shape[1], bool), np.flatnonzero(tied.sum(axis=0) > 1)
        for feature in (wins[:, several], losses[:, several], self._kinds[:, None]):
            unlike[several] |= differ(tied[:, several], feature)
        return unlike

    def contenders(
        self, wins: np.ndarray, losses: np.ndarray, tolerance: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        scores, explore = self._indices(wins, losses)
        indices = self.index.published(scores)
        near = self._tied(scores)[0] | (indices >= indices.max(axis=0) - tolerance)
        # No rounding breaks a tie at 0 between arms that have never won.
        near &= (near & ((scores != 0) | (wins > 0))).any(axis=0) & (explore < 1)
        return near, self._unlike(near, wins, losses)

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        scores, explore = self._indices(wins, losses)
        tied, doubtful = self._tied(scores)
        if self.index.slack:
            doubtful |= self._unlike(tied, wins, losses)
        chosen, sharers = self._chosen(tied)
        chances = np.multiply(chosen, (1 - explore) / sharers, out=scores)
        chances += explore / len(wins)
        return Decisions(chances, doubtful)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """Rounding an index changes no chance, except in a tie that is marked as doubtful."""
        explores = not self.effort.sparse
        return FEW_ROUNDINGS if explores else even_shares(form)

    def _chosen(self, tied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The arms that are chosen, and how many those are in each state."""
        chosen = tied if self.index.even_ties else first_only(tied)
        return chosen, chosen.sum(axis=0, dtype=np.min_scalar_type(len(tied)))

    def scores(self) -> Scores:
        index = self._simulated
        score, rows = index_scores.scorer(index), index_scores.scratch_rows(index)
        kept = index_scores.kept(index, alike=not self._kinds.any())
        return Scores(score, self._tabled, rows, index.even_ties, index.slack, kept, random=False)

    def several(self, start: Counts) -> Several | None:
        return index_several.form(self._simulated, self._tabled, alike=not self._kinds.any())

    def standings_cost(self) -> Nanoseconds | None:
        return index_standings.cost(self.index, len(self.beliefs))

    def standings(self) -> Standings | None:
        if not self.standings_cost():
            return None
        bounds = index_standings.bounds(self._simulated, alike=not self._kinds.any())
        return ceilings.standings(bounds, self._tabled, len(self.beliefs), self.index.effort.arm)

    def pair(self) -> Pair | None:
        return Pair(*index_compiled.pair_parts(self._simulated), self._paired)

    def fine_pair(self) -> Pair | None:
        return Pair(*index_compiled.fine_pair_parts(self._simulated), self._paired)

    def rows(self) -> Rows | None:
        return Rows(*index_compiled.row_parts(self.index), self._paired)

    def fine_rows(self) -> FineRows:
        open_block, fill = index_compiled.row_parts(self.index)[0], index_compiled.fine_filler
        return FineRows(Rows(open_block, fill(self.index), self._paired), self.rate_error)

    def rate_error(self, pulls: np.ndarray) -> np.ndarray | float:
        """The relative error of the chance of exploring, and of a share of it."""
        return 8 * UNIT

    def leaving(self) -> Leaving | None:
        if not self.index.monotone:
            return None
        first, last = (
            float(self.index.schedule(t, self._paired[2])[0]) for t in (0.0, float(limits.HORIZON))
        )
        steady = first == last
        return Leaving(*index_leaving.parts(self._simulated, steady), self._tabled, first * steady)

    def settling(self) -> Settling | None:
        if not self.index.line:
            return None
        params = self._paired[2]
        explores = bool(self.index.schedule(0.0, params)[0])  # the rate never rises
        priors = tuple((float(a), float(b)) for a, b in self.priors) or ((0.0, 0.0),) * 2
        bound = index_settling.bound_for(self.index.line, explores)
        if not explores:
            return Settling(bound, params, priors, sticks=True)

        def rate(t: np.ndarray) -> np.ndarray:
            return self.index.schedule(t, params)[0] / 2

        return Settling(bound, params, priors, rate)

    @property
    def _simulated(self) -> Index:
        return self.index if self.index.rounding_hides_ties else self.index._replace(slack=0.0)

    @cached_property
    def _kinds(self) -> np.ndarray:
        """For each arm, the first arm with the same beliefs."""
        firsts: dict[Hashable, int] = {}
        return np.array([firsts.setdefault(belief, k) for k, belief in enumerate(self.beliefs)])

    @cached_property
    def _paired(self) -> tuple[RuleParams, ...]:
        return converted((self.beliefs[0], self.beliefs[1], self.params), float)

    @cached_property
    def _tabled(self) -> tuple[RuleParams, ...]:
        like, _, params = self._paired
        return np.array(self.beliefs, dtype=float), like, params


def _identity(summary: tuple[Scalar, ...], row: int) -> Hashable:
    """A summary of fractions stands for itself. Any other is known only by its row."""
    parts = [getattr(part, "value", None) for part in summary]
    return tuple(map(str, parts)) if all(isinstance(part, fmpq) for part in parts) else row
