"""What each kind of user's rule means: exactly at one state, and as a program for all of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from flint import arb, ctx, fmpq

from banditproof.model.counts import Counts
from banditproof.model.kinds import Scalar, Unread
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import LenientReal, Real, TooNearError
from banditproof.model.numbers.systems import DECISION_BITS
from banditproof.model.rules.failure import evaluated
from banditproof.model.tracing import first_pass, programs, running
from banditproof.model.tracing.kinds import Held, Quantity, Truth
from banditproof.model.tracing.stand_ins.operators import objects
from banditproof.model.tracing.tape import GIVEN, TIME, Tape, Traced, select
from banditproof.model.tracing.walker import Walker
from banditproof.model.user.function import UserFunction

_SUM_SLACK = 1e-12
ABSOLUTE_ERROR, _LEAST_ERROR, _MOST_ERROR = 2.0**-50, 2.0**-48, 2.0**-36  # of float chances
_ENDLESS = 10**15  # a decision this long outlasts every horizon
_MORE_BITS = 8192  # for a second try at numbers that were too near to order
_MOST_STEPS, _MOST_STEPS_EACH_ARM, _FEWEST_ROUNDS = 40_000, 100, 8
_STATEMENT_NANOSECONDS, _STATE_NANOSECONDS = 2500, 50_000  # of exact arithmetic
_USUALLY_SETTLED = 0.9  # by estimates, at best: they fail where an arm has never won or never lost


class Answer(NamedTuple):
    numbers: list[Scalar]  # each arm's chance, or a length
    vague: bool = False  # indices were too near to order, and were taken as tied


class Record(NamedTuple):
    program: programs.Program
    nanoseconds: float  # for one column of counts, with the share left to exact arithmetic


class Definition(ABC):
    """A user's function with its parameters, for one number of arms and one horizon."""

    seen_arms = 1  # whose counts one call of the function sees
    even_ties = True

    @property
    def relative_error(self) -> float:
        return 0.0

    def __init__(
        self,
        name: str,
        user: UserFunction,
        parameters: dict[str, Fraction],
        arms: int,
        horizon: int,
    ) -> None:
        self.name, self.user, self.parameters = name, user, parameters
        self.arms, self.horizon = arms, horizon

    @abstractmethod
    def _answer(self, counts: Counts, t: int, real: type[Real]) -> Answer: ...

    def _results(self, returned: Held) -> list[Held]:
        """What the program should find, from what the function returned."""
        return [returned]

    def _state(self, counts: Counts, t: int) -> str:
        return str(counts)

    def answer(self, counts: Counts, t: int, real: type[Real]) -> Answer:
        def work() -> Answer:
            try:
                if not (found := self._answer(counts, t, real)).vague:
                    return found
            except TooNearError:
                pass
            with precision(max(_MORE_BITS, 2 * ctx.prec)):
                return self._answer(counts, t, real)

        return evaluated(self.name, partial(self._state, counts, t), work)

    def _run(
        self, walker: Walker, real: type[Real], wins: Held, losses: Held, pulls: Held, t: Quantity
    ) -> Held:
        fixed: dict[str, Held] = {"horizon": self.horizon, "arms": self.arms, **self.parameters}
        counts = {"wins": wins, "losses": losses, "pulls": pulls, "t": t}
        return self.user.run(walker, counts | {name: real(x) for name, x in fixed.items()})

    def _exactly(self, wins: Held, losses: Held, t: int, real: type[Real]) -> Held:
        walker = Walker(self.user.is_own, floats_allowed=real is LenientReal)
        return self._run(walker, real, wins, losses, wins + losses, real(t))

    def _shaped(self, counts: list[Traced]) -> Held:
        return counts[0]

    def _traced(self, most_rounds: int, varying: frozenset[int]) -> tuple[Walker, Tape, list[Held]]:
        tape, arms = Tape(_MOST_STEPS + _MOST_STEPS_EACH_ARM * self.seen_arms), self.seen_arms
        given = [tape.leaf(GIVEN, row) for row in range(2 * arms)]
        wins, losses = given[:arms], given[arms:]
        pulls = [tape.step("add_counts", *pair) for pair in zip(wins, losses, strict=True)]
        walker = Walker(self.user.is_own, tape=tape, most_rounds=most_rounds, varying=varying)
        try:
            counts = [*map(self._shaped, (wins, losses, pulls)), tape.leaf(TIME)]
            results = self._results(self._run(walker, LenientReal, *counts))
            return walker, tape, [tape.number(select(walker.lost, math.nan, x)) for x in results]
        except Exception:  # exact arithmetic will run the rule, or say what is wrong
            walker.lost = True
            return walker, tape, [tape.number(math.nan)] * arms

    @cached_property
    def record(self) -> Record:
        """Loops are followed for as many rounds as some trial states need."""
        rounds, varying = _FEWEST_ROUNDS, frozenset[int]()
        with precision(DECISION_BITS):
            while True:
                walker, tape, results = self._traced(rounds, varying)
                if not walker.paths.varying <= varying:
                    varying |= walker.paths.varying
                elif not tape.full and self._share(walker.cut_short):
                    rounds += rounds // 2
                else:
                    break
            program, lost = programs.assembled(results), self._share(walker.lost)
            exactly = lost * self._exact_nanoseconds() if lost else 0
        return Record(program, programs.nanoseconds(program) + exactly)

    def _trials(self, evenness: float = 0.3) -> list[tuple[np.ndarray, int]]:
        """Counts with the shape (wins then losses of each arm seen, states), and their t. By
        default many are extreme."""
        draws, trials = np.random.default_rng(0), []
        for t in np.linspace(0, self.horizon, 9)[1:].astype(int).tolist():
            shares = draws.dirichlet([evenness] * self.arms, 32)
            pulls = draws.multinomial(t, shares).T[: self.seen_arms]
            wins = draws.binomial(pulls, draws.beta(evenness, evenness, pulls.shape))
            trials.append((np.concatenate([wins, pulls - wins]).astype(float, order="C"), t))
        return trials

    def _share(self, condition: Truth) -> float:
        """Of the trial states, those that surely meet `condition`."""
        if not isinstance(condition, Traced):
            return float(condition)
        program, shares = programs.assembled([condition]), []
        for given, t in self._trials():
            found = np.empty((4, given.shape[1]))
            running.run(program, given, float(t), found)
            shares.append(found[0].mean())
        return float(np.mean(shares))

    def _exact_nanoseconds(self) -> float:
        """From the statements that one trial state takes."""
        (given, t), walker = self._trials()[4], Walker(self.user.is_own)
        rows = [[LenientReal(int(x)) for x in row] for row in given[:, 0].reshape(2, -1)]
        wins, losses = map(self._shaped, rows)  # type: ignore[arg-type]
        try:
            self._run(walker, LenientReal, wins, losses, wins + losses, LenientReal(t))
        except Exception:  # a state that cannot arise, or a fault that a real run will report
            return _STATE_NANOSECONDS
        return _STATE_NANOSECONDS + _STATEMENT_NANOSECONDS * walker.statements


class IndexDefinition(Definition):
    def __init__(self, *definition: Unread, even_ties: bool) -> None:
        super().__init__(*definition)
        self.even_ties = even_ties
        self._index: Callable[..., Real] = lru_cache(2**16)(self._fresh_index)

    def _fresh_index(self, wins: int, losses: int, t: int, real: type[Real], bits: int) -> Real:
        index = real(self._exactly(real(wins), real(losses), t, real))
        if isinstance(index.value, float) and math.isnan(index.value):
            raise ArithmeticError("its index is NaN; return math.inf for an unpulled arm")
        return index

    def nearest_float(self, wins: int, losses: int, t: int) -> float:
        with precision(DECISION_BITS):
            index = partial(self._index, wins, losses, t, LenientReal, DECISION_BITS)
            value = evaluated(self.name, lambda: f"wins {wins}, losses {losses}", index).value
            return float(arb(value))

    def _answer(self, counts: Counts, t: int, real: type[Real]) -> Answer:
        t = t if "t" in self.user.wanted else 0
        arms = zip(counts.wins, counts.losses, strict=True)
        indices = [self._index(wins, losses, t, real, ctx.prec) for wins, losses in arms]
        best, vague = _largest(indices)
        best = best if self.even_ties else best[:1]
        return Answer([fmpq(int(arm in best), len(best)) for arm in range(len(indices))], vague)


def _largest(indices: Sequence[Real]) -> tuple[list[int], bool]:
    """The places of the largest, and whether they are only too near to order."""
    best, vague = [0], False
    for arm in range(1, len(indices)):
        try:
            if indices[arm] > indices[best[0]]:
                best, vague = [arm], False
            elif indices[arm] == indices[best[0]]:
                best.append(arm)
        except TooNearError:
            best, vague = [*best, arm], True
    return best, vague


class ChoiceDefinition(Definition):
    def __init__(self, *definition: Unread) -> None:
        super().__init__(*definition)
        self.seen_arms = self.arms

    @cached_property
    def relative_error(self) -> float:
        """What to allow its float chances, as a share of the contested chance: a little more than
        the trial states need. Any state that needs still more is settled exactly."""
        needs = [_LEAST_ERROR]
        for given, t in self._trials():
            found = np.empty((4 * self.arms, given.shape[1]))
            running.run(self.record.program, given, float(t), found)
            with np.errstate(all="ignore"):
                low, high = found[0::4], found[1::4]
                contested = np.arange(self.arms)[:, None] != high.argmax(axis=0)
                error = ((high - low) / 2 * contested).sum(axis=0) - ABSOLUTE_ERROR
                shares = 1.5 * error / (high * contested).sum(axis=0)
            needs += shares[shares <= _MOST_ERROR].tolist()
        return max(needs)

    @cached_property
    def saved_nanoseconds(self) -> float:
        """Of its record's, by a first pass that settles as many states as it does usual ones."""
        program, (given, t) = self.record.program, self._trials(evenness=2)[4]
        low, high = first_pass.in_python(program, given, t).swapaxes(0, 1)
        settled = _USUALLY_SETTLED * np.isfinite(high - low).all(axis=0).mean()
        return settled * programs.nanoseconds(program) - programs.nanoseconds(program, True)

    def _shaped(self, counts: Sequence[Held]) -> np.ndarray:
        return objects(counts)

    def _results(self, returned: Held) -> list[Held]:
        if not isinstance(returned, list | tuple | np.ndarray):
            raise TypeError(f"it must return a list of chances, not {returned}")
        if len(returned) != self.arms:
            raise ValueError(f"it gave {len(returned)} chances for {self.arms} arms")
        return list(returned)

    def _answer(self, counts: Counts, t: int, real: type[Real]) -> Answer:
        wins, losses = (objects([*map(real, x)]) for x in (counts.wins, counts.losses))
        chances = [real(x).value for x in self._results(self._exactly(wins, losses, t, real))]
        if any(isinstance(chance, float) or chance < 0 for chance in chances):
            raise ValueError(f"its chances ({_shown(chances)}) must each be from 0 to 1")
        total = sum(chances)
        excess = arb(total - 1)
        if not (abs(excess) < _SUM_SLACK if real is LenientReal else excess.contains(0)):
            raise ValueError(f"its chances ({_shown(chances)}) do not sum to 1")
        if any(isinstance(chance, arb) and chance.rad() > 2.0**-128 for chance in chances):
            raise TooNearError("its chances lose too many digits to cancellation")
        return Answer([chance / total for chance in chances] if real is LenientReal else chances)


def _shown(chances: list[Scalar]) -> str:
    return ", ".join(f"{float(chance):.6g}" for chance in chances)


class LengthDefinition(Definition):
    """Its counts are those of the chosen arm alone."""

    def _results(self, returned: Held) -> list[Held]:
        length = returned if isinstance(returned, Traced) else LenientReal(returned)
        return [select(length < _ENDLESS, length // 1, math.inf)]

    def _state(self, counts: Counts, t: int) -> str:
        return f"wins {counts.wins[0]}, losses {counts.losses[0]}, t = {t}"

    def _answer(self, counts: Counts, t: int, real: type[Real]) -> Answer:
        length = real(self._exactly(real(counts.wins[0]), real(counts.losses[0]), t, real))
        if not length >= 1:
            raise ArithmeticError(f"it gave {length}, and a decision covers 1 pull or more")
        return Answer([math.floor(length) if length < _ENDLESS else math.inf])
