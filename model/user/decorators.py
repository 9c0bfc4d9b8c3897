"""Decorators that turn a user's function into a policy, or into a rule for a decision's length.

A function names the arguments that it wants. Any others are its parameters.
"""

import inspect
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial

from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.ties import read_ties
from banditproof.model.user.definitions import (
    ChoiceDefinition,
    Definition,
    IndexDefinition,
    LengthDefinition,
)
from banditproof.model.user.function import Maker, UserFunction
from banditproof.model.user.rules import (
    USUAL_HORIZON,
    Compiled,
    UserChoice,
    UserIndex,
    UserLength,
    UserRule,
)
from banditproof.model.wrappers.commitment import Length

_COUNTS = ("wins", "losses", "pulls", "t")
_SETTING = (*_COUNTS, "horizon", "arms")
_TIES = inspect.Parameter("ties", inspect.Parameter.KEYWORD_ONLY, default="even")


Define = Callable[[int, int], Definition]  # from (arms, horizon)


def _compiler(user: UserFunction, define: Define) -> Callable[[int, int], Compiled]:
    """A program is used again only if all that the function reads is seen to be as it was."""

    def fresh(arms: int, horizon: int) -> Compiled:
        return Compiled(define(arms, horizon), arms)

    kept = lru_cache(4)(fresh)
    return lambda arms, horizon: (kept if user.require_unchanged() else fresh)(arms, horizon)


def _policy(text: str, user: UserFunction, define: Define, kind: type[UserRule]) -> Policy:
    compiled = _compiler(user, define)

    def plan(arms: int, horizon: int) -> UserRule:
        user.require_usable()
        return kind(define(arms, horizon), partial(compiled, arms))

    return Policy(text, plan, "horizon" in user.wanted, users=(user,))


def index_rule(function: Callable[..., object]) -> Callable[..., Policy]:
    """A policy that pulls the arm on which `function` is largest.

    It may ask for one arm's `wins`, `losses` and `pulls`, and for `t`, `horizon` and `arms`.
    """
    user = UserFunction(function, _SETTING, index_rule)

    def make(parameters: dict[str, Fraction], ties: str) -> Policy:
        ties = read_ties(ties)
        text = call_text(maker, **parameters, ties=ties)
        define = partial(IndexDefinition, text, user, parameters, even_ties=ties == "even")
        return _policy(text, user, define, UserIndex)

    maker = Maker(user, make, _TIES)
    return maker


def choice_rule(function: Callable[..., object]) -> Callable[..., Policy]:
    """A policy for which `function` returns the chance of each arm, as a list or an array.

    It may ask for arrays `wins`, `losses` and `pulls`, and for `t`, `horizon` and `arms`.
    """
    user = UserFunction(function, _SETTING, choice_rule)

    def make(parameters: dict[str, Fraction]) -> Policy:
        text = call_text(maker, **parameters)
        return _policy(text, user, partial(ChoiceDefinition, text, user, parameters), UserChoice)

    maker = Maker(user, make)
    return maker


def length_rule(function: Callable[..., object]) -> Callable[..., Length]:
    """A `cap` for `persistent` or a `length` for `open_loop`, worked out at each decision.

    It may ask for the chosen arm's `wins`, `losses` and `pulls`, and for `t`.
    """
    user = UserFunction(function, _COUNTS, length_rule)

    def make(parameters: dict[str, Fraction]) -> Length:
        text = call_text(maker, **parameters)
        define = partial(LengthDefinition, text, user, parameters)
        compiled = partial(_compiler(user, define), 1)
        return UserLength(define(1, USUAL_HORIZON), compiled, text.recipe)

    maker = Maker(user, make)
    return maker
