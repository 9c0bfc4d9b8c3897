"""Decorators that turn a user's function into a policy, or into a rule for a decision's length.

A function names the arguments that it wants. Any others are its parameters.
"""

import inspect
from collections.abc import Callable
from typing import Any

from numba import types

from banditmodel.compiled.jit import jitable
from banditmodel.policy import Policy, as_made, call_text
from banditmodel.rules.choice import ChoiceRule
from banditmodel.rules.index import IndexRule
from banditmodel.rules.index_compiled import Index
from banditmodel.rules.rule import Effort
from banditmodel.rules.ties import read_ties
from banditmodel.user.function import UserFunction
from banditmodel.wrappers.commitment import Length

_COUNTS = ("wins", "losses", "pulls", "t")
_SETTING = (*_COUNTS, "horizon", "arms")
_NUMBER = (types.Number, types.Boolean)
_GUESS = Effort(cell=1.5, pair=4, arm=2)  # for an index with a logarithm and a root
_TIES = inspect.Parameter("ties", inspect.Parameter.KEYWORD_ONLY, default="even")


@jitable
def _counts(wins: Any, losses: Any, beliefs: Any) -> tuple[Any, Any]:
    return wins, losses


def _uses_horizon(user: UserFunction) -> bool:
    return _SETTING.index("horizon") in user.places


def index_rule(function: Callable[..., Any]) -> Callable[..., Policy]:
    """A policy that pulls the arm on which `function` is largest.

    It may ask for one arm's `wins`, `losses` and `pulls`, and for `t`, `horizon` and `arms`.
    """
    user = UserFunction(function, _SETTING, index_rule)
    call = user.call

    @jitable
    def value(own: Any, rival: Any, context: Any) -> Any:
        return call((own[0], own[1], own[0] + own[1], context[0]) + context[1])

    def prepare() -> None:
        user.check_compiles([types.float64] * 6, _NUMBER, "a number")

    def make(parameters: dict[str, Any], ties: str) -> Policy:
        ties = read_ties(ties)
        text = call_text(maker, **parameters, ties=ties)
        index = Index(_counts, 2, value=value, even_ties=ties == "even", effort=_GUESS)

        def plan(arms: int, horizon: int) -> IndexRule:
            params = (horizon, arms, *parameters.values())
            return IndexRule(text, index, ((0,),) * arms, params, prepare)

        return Policy(text, plan, _uses_horizon(user), users=(user,))

    maker = user.maker(make, _TIES)
    return maker


def choice_rule(function: Callable[..., Any]) -> Callable[..., Policy]:
    """A policy for which `function` returns the chance of each arm, as a list or an array.

    It may ask for arrays `wins`, `losses` and `pulls`, and for `t`, `horizon` and `arms`.
    """
    user = UserFunction(function, _SETTING, choice_rule)
    kinds = [types.float64[::1]] * 3 + [types.float64] * 2 + [types.int64]

    def prepare() -> None:
        user.check_compiles(kinds, (types.List, types.Array, types.UniTuple), "a list of chances")

    def make(parameters: dict[str, Any]) -> Policy:
        text, params = call_text(maker, **parameters), tuple(parameters.values())
        return Policy(
            text,
            lambda arms, horizon: ChoiceRule(text, user.call, (horizon, *params), prepare),
            _uses_horizon(user),
            users=(user,),
        )

    maker = user.maker(make)
    return maker


def length_rule(function: Callable[..., Any]) -> Callable[..., Length]:
    """A `cap` for `persistent` or a `length` for `open_loop`, worked out at each decision.

    It may ask for the chosen arm's `wins`, `losses` and `pulls`, and for `t`.
    """
    user = UserFunction(function, _COUNTS, length_rule)
    call = user.call

    @jitable
    def pulls(wins: Any, losses: Any, t: Any, params: Any) -> Any:
        return call((wins, losses, wins + losses, t) + params)  # noqa: RUF005

    def prepare() -> None:
        user.check_compiles([types.float64] * 4, _NUMBER, "a number")

    def make(parameters: dict[str, Any]) -> Length:
        return Length(
            call_text(maker, **parameters), pulls, tuple(parameters.values()), prepare, (user,)
        )

    maker = user.maker(make)
    return maker


def as_length(given: Any) -> Length | None:
    """`given` as a rule, if it is one: made, decorated, or a plain function."""
    if callable(given):
        given = as_made(given if hasattr(given, "user_rule") else length_rule(given))
    return given if isinstance(given, Length) else None
