"""A user's function: which of its arguments we supply, and how it gets compiled."""

import inspect
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.extending import register_jitable

from banditmodel import values
from banditmodel.compiled.jit import allocating, jitable
from banditmodel.errors import BanditError
from banditmodel.rules.rule import Part
from banditmodel.user.comparisons import USERS_FUNCTIONS
from banditmodel.user.reach import draws_at_random, reached, snapshot

_OPTIONS = {"error_model": "numpy", "_nrt": True, "boundscheck": True}


@jitable
def _no_arguments(given: Any) -> tuple[()]:
    return ()


@cache
def _picker(places: tuple[int, ...]) -> Part:
    """Picks members of a tuple, by places that are constants to the compiler."""
    if not places:
        return _no_arguments
    place, rest = places[0], _picker(places[1:])

    @allocating
    def pick(given: Any) -> Any:
        return (given[place],) + rest(given)  # noqa: RUF005

    return pick


class UserFunction:
    """Arguments with a name in `supplied` are filled in. The others are the rule's parameters."""

    def __init__(
        self, function: Callable[..., Any], supplied: Sequence[str], decorator: Callable[..., Any]
    ) -> None:
        self.decorator = decorator
        function = getattr(function, "py_func", function)
        if not isinstance(function, FunctionType):
            raise BanditError(f"a rule must be a plain Python function, not {function!r}")
        self.function, self.name, self.supplied = function, function.__name__, list(supplied)
        arguments = list(inspect.signature(function).parameters.values())
        if any(argument.kind != argument.POSITIONAL_OR_KEYWORD for argument in arguments):
            raise BanditError(f"the rule {self.name} may have only plain arguments: no * or /")
        self.parameters = [argument for argument in arguments if argument.name not in supplied]
        order = self.supplied + [parameter.name for parameter in self.parameters]
        self.places = tuple(order.index(argument.name) for argument in arguments)
        self.compiled_with: list[tuple[str, Any]] | None = None
        pick = _picker(self.places)
        if draws_at_random(reached(function)[1]):
            raise BanditError(
                f"the rule {self.name} draws random numbers, so nothing exact can be said of it; "
                "return each arm's chance from a choice_rule instead"
            )

        @allocating
        def call(given: Any) -> Any:
            """`given` is what we supply, then the parameters."""
            return function(*pick(given))

        self.call = call

    def maker(self, make: Callable[..., Any], *extra: inspect.Parameter) -> Callable[..., Any]:
        """A function of the rule's parameters, which passes them to `make` as exact numbers."""
        signature = inspect.Signature(
            [p.replace(default=self._default(p)) for p in self.parameters] + list(extra),
            __validate_parameters__=False,
        )

        def made(*members: Any, **keywords: Any) -> Any:
            bound = signature.bind(*members, **keywords)
            bound.apply_defaults()
            given = dict(bound.arguments)
            others = {parameter.name: given.pop(parameter.name) for parameter in extra}
            return make({name: values.number(name, x) for name, x in given.items()}, **others)

        made.__dict__.update(__signature__=signature, user_rule=self)
        made.__name__, made.__doc__ = self.name, self.function.__doc__
        return made

    def _default(self, parameter: inspect.Parameter) -> Any:
        if parameter.default is parameter.empty:
            return parameter.empty
        return Fraction(values.number(parameter.name, parameter.default))

    def check_compiles(
        self, kinds: Sequence[Any], returns: type | tuple[type, ...], wanted: str
    ) -> None:
        """Compile the function alone, so that a failure is told in the user's terms."""
        functions, read = reached(self.function)
        if self.compiled_with is not None:
            for (name, then), (_, now) in zip(self.compiled_with, snapshot(read), strict=False):
                if then != now:
                    raise BanditError(
                        f"{name} has changed since the rule {self.name} was compiled; "
                        f"define the rule again, or make {name} its parameter"
                    )
            return
        for function in functions:
            _register(function)
        every = [*kinds, *[numba.float64] * len(self.parameters)]
        alone = numba.njit(**_OPTIONS)(self.function)
        try:
            alone.compile(tuple(every[place] for place in self.places))
        except Exception as error:
            raise BanditError(
                f"numba cannot compile the rule {self.name} ({self._explained(str(error))}); "
                "keep to arithmetic, loops and banditproof.log, sqrt and exp, and index with int(t)"
            ) from error
        returned = alone.nopython_signatures[0].return_type
        if not isinstance(returned, returns):
            raise BanditError(f"the rule {self.name} must always return {wanted}, not {returned}")
        self.compiled_with = snapshot(read)

    def _explained(self, message: str) -> str:
        code = self.function.__code__
        lines = re.sub(r"\x1b\[\d*m", "", message).splitlines()
        reason = next((x for x in lines if x.strip() and not x.startswith("Failed in")), "")
        name = Path(code.co_filename).name
        place = re.search(rf'{re.escape(name)}(?:", line | \(|:)(\d+)', message)
        return (
            f"{name}, line {place[1] if place else code.co_firstlineno}: "
            f"{reason.strip()[:160] or 'a value changes type'}"
        )


def _register(function: FunctionType) -> None:
    """Let kernels call `function`."""
    if function not in USERS_FUNCTIONS:
        USERS_FUNCTIONS.add(function)
        register_jitable(forceinline=True, **_OPTIONS)(function)
