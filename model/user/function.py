"""A user's function: which of its arguments we supply, and whether it is still as it was."""

import inspect
import sys
import uuid
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from fractions import Fraction
from types import FunctionType
from typing import Any, TypeAlias

from banditproof.model import values
from banditproof.model.compiled.bytecode import plain
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread
from banditproof.model.tracing.kinds import Held
from banditproof.model.tracing.walker import Walker
from banditproof.model.user.reach import Reach, defined_anew, draws_at_random, is_users

LOADING = ContextVar("loading a file", default=False)  # then a rule is refused only when used
LOADED = "banditproof_user_"  # begins the name of a loaded file's module


Made: TypeAlias = Any  # a `Policy`, or for a length rule a `Length`


class UserFunction:
    """Arguments with a name in `supplied` are filled in. The others are the rule's parameters."""

    def __init__(
        self,
        function: Callable[..., Held],
        supplied: Sequence[str],
        decorator: Callable[..., object],
    ) -> None:
        self.decorator, self.supplied, self.token = decorator, list(supplied), uuid.uuid4()
        self.function: Held = plain(function)
        self.name = getattr(self.function, "__name__", "rule")
        self.refusal = self._refusal()
        if not LOADING.get():
            self.require_usable()
        arguments = {} if self.refusal else inspect.signature(self.function).parameters
        self.wanted = list(arguments)
        self.parameters = [x for x in arguments.values() if x.name not in supplied]
        self._contents: list[tuple[str, str]] | None = None

    def _refusal(self) -> str | None:
        if not isinstance(self.function, FunctionType):
            return f"a rule must be a plain Python function, not {self.function!r}"
        defined_anew(self.function)
        for argument in inspect.signature(self.function).parameters.values():
            if argument.kind != argument.POSITIONAL_OR_KEYWORD:
                return f"the rule {self.name} may have only plain arguments: no * or /"
            if argument.name not in self.supplied and argument.default is not argument.empty:
                try:
                    values.number(argument.name, argument.default)
                except BanditError as error:
                    return f"in the rule {self.name}, {error}"
        if draws_at_random(Reach(self.function).read):
            return (
                f"the rule {self.name} draws random numbers, so nothing exact can be said of it; "
                "return each arm's chance from a choice_rule instead"
            )
        return None

    def require_usable(self) -> None:
        if self.refusal:
            raise BanditError(self.refusal)

    def require_unchanged(self) -> bool:
        """Refuse to go on from a record of other data. False if not all of it can be seen."""
        reach = Reach(self.function)
        self._contents = self._contents or reach.contents
        for then, now in zip(self._contents, reach.contents, strict=False):
            if then != now:
                raise BanditError(
                    f"{then[0]} has changed since the rule {self.name} was compiled; "
                    f"define the rule again, or make {then[0]} its parameter"
                )
        return reach.complete

    def is_own(self, function: Held) -> bool:
        """Whether it is the user's code, which may be installed in a package like a library."""
        package = str(self.function.__module__).partition(".")[0]
        return is_users(function) or str(function.__module__).partition(".")[0] == package

    def run(self, walker: Walker, given: dict[str, Held]) -> Held:
        """`given` holds what we supply, and the parameters."""
        self.require_usable()
        return walker.call(self.function, *(given[name] for name in self.wanted))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self.token == other.token

    def __hash__(self) -> int:
        return hash(self.token)


class Maker:
    """What a decorator gives: a function of the rule's parameters, which it reads exactly."""

    def __init__(
        self, user: UserFunction, make: Callable[..., Made], *extra: inspect.Parameter
    ) -> None:
        self.user_rule, self._make, self._extra = user, make, extra
        self.__name__, self.__doc__ = user.name, user.function.__doc__
        listed = [*map(_with_exact_default, user.parameters), *extra]
        self.__signature__ = inspect.Signature(listed, __validate_parameters__=False)

    def __call__(self, *members: Unread, **keywords: Unread) -> Made:
        if self.user_rule.refusal:  # it is used, unless the file only gives the policy a name
            if not LOADING.get():
                self.user_rule.require_usable()
            members, keywords = (), {}
        bound = self.__signature__.bind(*members, **keywords)
        bound.apply_defaults()
        given = dict(bound.arguments)
        others = {parameter.name: given.pop(parameter.name) for parameter in self._extra}
        return self._make({name: values.number(name, x) for name, x in given.items()}, **others)

    def __repr__(self) -> str:
        return self.__name__

    def __reduce__(self) -> tuple[Callable[..., "Maker"], tuple[object, ...]]:
        """The function travels as code, since its own name now means this object."""
        import cloudpickle

        user = self.user_rule
        for function in Reach(user.function).functions:
            if str(function.__module__).startswith(LOADED) and function.__module__ in sys.modules:
                cloudpickle.register_pickle_by_value(sys.modules[function.__module__])
        return _decorated, (user.decorator, cloudpickle.dumps(user.function), user.token)


def _decorated(decorator: Callable[..., Maker], code: bytes, token: uuid.UUID) -> Maker:
    import cloudpickle

    maker = decorator(cloudpickle.loads(code))
    maker.user_rule.token = token
    return maker


def _with_exact_default(parameter: inspect.Parameter) -> inspect.Parameter:
    if parameter.default is parameter.empty:
        return parameter
    return parameter.replace(default=Fraction(values.number(parameter.name, parameter.default)))
