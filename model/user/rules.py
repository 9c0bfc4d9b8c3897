"""Users' rules, as the engines see them."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from banditproof.model.counts import Counts, distinct_counts
from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form, even_shares
from banditproof.model.numbers.real import Real
from banditproof.model.rules import ceilings
from banditproof.model.rules.rule import (
    Decisions,
    Effort,
    FirstChances,
    Nanoseconds,
    Part,
    Rows,
    Rule,
    Scores,
    Standings,
    pulls_made,
)
from banditproof.model.rules.ties import SLACK, differ, lowest_tie
from banditproof.model.tracing import first_pass, running, windows
from banditproof.model.tracing.programs import Program
from banditproof.model.user import deciding, forms, standings
from banditproof.model.user.definitions import (
    ABSOLUTE_ERROR,
    ChoiceDefinition,
    Definition,
    IndexDefinition,
)
from banditproof.model.user.settling import Setting, Settler
from banditproof.model.wrappers.commitment import Length, Measure

_STATES_AT_ONCE = 2**16  # times arms
USUAL_HORIZON = 1000  # stands in where the real one is not known


class Compiled:
    """A definition with what kernels need of it, all made on first use."""

    def __init__(self, definition: Definition, arms: int) -> None:
        self.definition, self.settler = definition, Settler(definition, arms)

    def setting(self, certain: bool, estimator: Part | None = None) -> Setting:
        rule, address = self.definition, self.settler.address
        program = running.linked(rule.record.program, estimator)
        return Setting(program, address, rule.even_ties, rule.relative_error, certain)


class UserRule(Rule):
    """`compiled(horizon)` is for floats. It refuses a rule that has changed since its first use."""

    def __init__(self, definition: Definition, compiled: Callable[[int], Compiled]) -> None:
        self.name, self.definition, self._compiled_for = definition.name, definition, compiled

    @cached_property
    def compiled(self) -> Compiled:
        return self._compiled_for(self.definition.horizon)

    @property
    def _program(self) -> Program:
        return self.compiled.definition.record.program

    @property
    @abstractmethod
    def _decide(self) -> Part: ...

    @abstractmethod
    def _estimator(self, certain: bool) -> Part | None: ...

    def _setting(self, certain: bool) -> Setting:
        setting = self.compiled.setting(certain, self._estimator(certain))
        return deciding.decided_by(self._decide, setting)

    @property
    def has_rows(self) -> bool:
        return True  # making them would run the user's code at a horizon of 0

    @property
    def trusted(self) -> bool:
        return False

    @property
    def _usual(self) -> Definition:
        """For its effort. That is counted from its steps, so every machine finds the same."""
        return self._compiled_for(self.definition.horizon or USUAL_HORIZON).definition

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        chances, vague = np.empty(wins.shape, object), np.zeros(wins.shape[1], bool)
        for state in range(wins.shape[1]):
            counts = Counts.column(wins, losses, state)
            chances[:, state], vague[state] = self.definition.answer(counts, counts.t, real)
        return Decisions(chances, vague)

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        decide, setting = self._decide, self._setting(certain=True)
        chances, t = np.empty(wins.shape), float(pulls_made(wins, losses))
        step = max(_STATES_AT_ONCE // len(wins), 1)
        for first in range(0, wins.shape[1], step):
            some = slice(first, first + step)
            given = np.concatenate([wins[:, some], losses[:, some]]).astype(float, order="C")
            out = np.empty((len(wins), given.shape[1]))
            decide(given, t, out, setting)
            chances[:, some] = out
        return Decisions(chances, np.isnan(chances[0]))

    def first_chances(self) -> FirstChances:
        setting = self._setting(certain=False)
        return FirstChances(forms.first_chances, setting)


class UserIndex(UserRule):
    denominators_grow = False

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        return even_shares(form)

    @property
    def _decide(self) -> Part:
        return deciding.by_index

    def _estimator(self, certain: bool) -> Part | None:
        return first_pass.of_index(self._program)

    def first_chances(self) -> FirstChances:
        if index := first_pass.one_arm(self._program):
            setting = self.compiled.setting(certain=False)
            setting = deciding.decided_by(deciding.by_index_in_doubt, setting)
            return FirstChances(forms.first_chances_by_index(index), setting)
        return super().first_chances()

    def standings_cost(self) -> Nanoseconds | None:
        program, each = self._usual.record.program, self.effort.arm
        if not first_pass.one_arm(program):
            return None
        looks = 90 if windows.reads_t(program) else 40  # a lone estimate costs several in a vector
        return Nanoseconds(1 + each, looks * each + self.definition.arms / 50, opening=40 * each)

    def standings(self) -> Standings | None:
        if not (index := first_pass.one_arm(self._program)):
            return None
        setting, steady = self._setting(certain=False), not windows.reads_t(self._program)
        estimate = windows.estimator(self._program)
        bounds = standings.bounds(index.constants, estimate, steady, setting.even_ties)
        return ceilings.standings(bounds, setting, self.definition.arms, self.effort.arm)

    @property
    def symmetric(self) -> bool:
        return self.definition.even_ties

    @property
    def splits_ties(self) -> bool:
        return self.definition.even_ties

    @property
    def effort(self) -> Effort:
        each = self._usual.record.nanoseconds
        return Effort(1.5 + each / 20, 1 + each / 200, 1 + 2 * each, 0.5 + each, sparse=True)

    def scores(self) -> Scores:
        setting = self._setting(certain=False)
        return Scores(
            forms.scorer(False),
            setting,
            even_ties=setting.even_ties,
            random=False,
        )

    def rows(self) -> Rows:
        setting = self.compiled.setting(certain=True)
        return Rows(forms.tabulate_indices, forms.fill_by_index, setting)

    def contenders(
        self, wins: np.ndarray, losses: np.ndarray, tolerance: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        given, found = np.stack([wins, losses]).astype(float, order="C"), np.empty((4, wins.size))
        program, t = self._program, float(pulls_made(wins, losses))
        running.run(program, given.reshape(2, -1), t, found)
        low, high = found[:2].reshape(2, *wins.shape)
        if np.isnan(low).any():
            low, high = self._filled(low, wins, losses), self._filled(high, wins, losses)
        near = high >= lowest_tie(low.max(axis=0), SLACK) - tolerance
        # No rounding breaks a tie at 0 between arms that have never won.
        near &= (near & ((low != 0) | (high != 0) | (wins > 0))).any(axis=0)
        return near, differ(near, wins) | differ(near, losses)

    def _filled(self, indices: np.ndarray, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """`indices`, with exact ones in place of NaN."""
        assert isinstance(self.definition, IndexDefinition)
        t, unknown = pulls_made(wins, losses), np.isnan(indices)
        present, (row_of,) = distinct_counts(
            np.zeros(1, int), wins[unknown][None], losses[unknown][None]
        )
        exact = [self.definition.nearest_float(s, f, t) for _, s, f in present.tolist()]
        indices[unknown] = np.array(exact)[row_of]
        return indices


class UserChoice(UserRule):
    @property
    def _decide(self) -> Part:
        return deciding.by_chances

    def _estimator(self, certain: bool) -> Part | None:
        return first_pass.of_chances(self._program, certain)

    def accuracy(self, form: Form, pulls: np.ndarray) -> Accuracy:
        """`by_chances` holds every state to this, and then rounds a sum over the arms."""
        rule = self.compiled.definition
        return Accuracy(2 * ABSOLUTE_ERROR + (rule.arms + 4) * UNIT, rule.relative_error)

    @property
    def effort(self) -> Effort:
        rule = self._usual
        assert isinstance(rule, ChoiceDefinition)
        exactly, simulated = (
            rule.record.nanoseconds
            - (rule.saved_nanoseconds if first_pass.serves_chances(rule.record.program, x) else 0)
            for x in (True, False)
        )
        each_arm = 2 + simulated / rule.arms
        return Effort(4 + 0.6 * exactly, 1 + exactly / 400, 4 + simulated, each_arm)

    def scores(self) -> Scores:
        setting = self._setting(certain=False)
        return Scores(forms.scorer(True), setting, even_ties=False)

    def rows(self) -> Rows:
        setting = self.compiled.setting(True, first_pass.of_rows(self._program))
        setting = deciding.decided_by(self._decide, setting)
        return Rows(forms.note_rows, forms.fill_by_chances, setting, forms.CHOICE_SCRATCH)


class UserLength(Length):
    def __init__(
        self,
        definition: Definition,
        compiled: Callable[[int], Compiled],
        recipe: Callable[[], Length],
    ) -> None:
        self.recipe = recipe
        self.name, self.users = definition.name, (definition.user,)
        self.definition, self._compiled_for = definition, compiled

    def exact(self, wins: int, losses: int, t: int, real: type[Real]) -> float:
        return float(self.definition.answer(Counts((wins,), (losses,)), t, real).numbers[0])

    def measure(self) -> Measure:
        compiled = self._compiled_for(USUAL_HORIZON)
        return Measure(deciding.by_length, compiled.setting(certain=True), compiled)

    def __reduce__(self) -> tuple[object, ...]:
        return self.recipe, ()
