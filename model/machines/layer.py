"""One layer of a machine: a wrapper, or a policy that remembers more than the counts.

Before each pull, chances pass outwards from the rule through every layer's `act`. After it, the arm
and its reward pass inwards through every layer's `observe`.

The three functions of a layer are its only definition. Python runs them on arrays with an entry for
each of many states, in any number system, and kernels run them on one run's floats. So they must be
`@jitable`, choose with `where`, and get any fraction from their params, since `1 / 3` is a float.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeAlias

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Value

# An int stays whole, and a Fraction or a ball becomes a number. A function is first called with the
# number system, at its precision.
Params: TypeAlias = tuple[Value, ...]

ONE = Fraction(1)  # as a param, it lets a layer divide whole numbers exactly


class Column(Protocol):
    """A value for each arm, or for each field of a layer's state."""

    def __len__(self) -> int: ...
    def __getitem__(self, at: int, /) -> Value: ...
    def __setitem__(self, at: int, value: Value, /) -> None: ...


class Seen(NamedTuple):
    """The pulls that the layers outside have let through, before the present one."""

    wins: Column
    losses: Column
    t: int


class Kind(Enum):
    """States are the same if their counts and all their WHOLE and REAL fields are."""

    WHOLE = "a whole number, from 0 to the field's `most`"
    REAL = "a number of the number system"
    SCRATCH = "a number that lasts only for one call"


class Field(NamedTuple):
    kind: Kind
    start: int = 0
    most: int = 0


class Asks(Protocol):
    def __call__(self, asked: Value, state: Column, seen: Seen, params: Params, /) -> Value:
        """Whether the machine inside must give its chances now, given whether this layer must.
        Where nothing asks the rule, it is not run, and its chances are even."""


class Act(Hashable, Protocol):
    def __call__(self, chances: Column, state: Column, seen: Seen, params: Params, /) -> None:
        """Turn the inner machine's chances into this layer's, in place. It may also bring its
        state up to date, so long as a second call with the same `seen` changes nothing."""


class Observe(Protocol):
    def __call__(
        self, arm: Value, reward: Value, state: Column, seen: Seen, params: Params, /
    ) -> tuple[Value, Value]:
        """Update the state. Returns the arm and the reward that the inner machine is shown.
        Without a `lag` the two share their counts, so these must be the ones that it was given."""


@jitable
def asks_if_asked(asked: Value, state: Column, seen: Seen, params: Params) -> Value:
    return asked


@jitable
def never_asks(asked: Value, state: Column, seen: Seen, params: Params) -> Value:
    return asked & False


@jitable
def keeps_chances(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    return


@jitable
def passes_on(
    arm: Value, reward: Value, state: Column, seen: Seen, params: Params
) -> tuple[Value, Value]:
    return arm, reward


class Blind(Protocol):
    def __call__(self, state: Column, seen: Seen, params: Params, /) -> Value:
        """Whether, throughout this pull, the layer reads no more of `seen` than t and each arm's
        pulls, and keeps nothing of the inner chances in its state. This reads no more either."""


def always_blind(state: Column, seen: Seen, params: Params) -> Value:
    return True


def never_blind(state: Column, seen: Seen, params: Params) -> Value:
    return False


class Rename(Protocol):
    def __call__(self, places: Column, state: Column, /) -> None:
        """Make the state what it would be if each arm k had always been arm `places[k]`."""


def names_no_arm(places: Column, state: Column) -> None:
    return


def fields_follow_arms(places: Column, state: Column) -> None:
    """For a layer whose first fields are one for each arm."""
    before = [state[arm] for arm in range(len(places))]
    for place in range(len(places)):
        arrived = before[0]
        for arm in range(1, len(places)):
            arrived = where(places[arm] == place, before[arm], arrived)
        state[place] = arrived


class Use(Enum):
    """What a layer declares that it does with the inner chances. Engines may save work by it."""

    OVERRIDES = "where it asks it passes them on, and elsewhere it ignores them"
    MIXES = "its own are an affine function of them, so one draw from them can stand in for them"
    HOLDS = "it asks at each multiple of `period`, and passes those chances on until the next"
    MAGNIFIES = "even the tiniest matter"
    ANYTHING = "nothing is declared"


class Layer(NamedTuple):
    """A layer as planned for given arms and a horizon."""

    act: Act = keeps_chances
    observe: Observe = passes_on
    asks: Asks = asks_if_asked
    params: Params = ()
    fields: tuple[Field, ...] = ()
    lag: int = 0  # the inner machine is shown nothing for this many pulls at first
    use: Use = Use.ANYTHING
    period: int = 1
    # For estimates: about how many values its state can have for given counts, after t pulls.
    variety: Callable[[int], float] | None = None
    compiles: bool = True  # false if its functions are for Python alone
    blind: Blind = never_blind  # where it is, one call serves states that differ only in wins
    rename: Rename | None = None  # given only if it treats all arms alike
    # True if it makes a distribution of any, keeps its fields in range and shows only possible
    # pulls, so that kernels need not check. Python always checks.
    trusted: bool = False


class LayerPlan(Protocol):
    def __call__(self, arms: int, horizon: int, /) -> Layer: ...


def magnify(layers: Iterable[Layer]) -> bool:
    """Whether they need the rule's `fine_floats`."""
    return any(layer.use is Use.MAGNIFIES for layer in layers)
