"""A policy: a rule of the counts, and the layers around it."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

from banditproof.model import limits, values
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Unread
from banditproof.model.machines.layer import Layer, LayerPlan
from banditproof.model.machines.scheme import Filter, Scheme
from banditproof.model.machines.shape import Shape
from banditproof.model.rules.rule import Rule
from banditproof.model.world import World
from banditproof.model.wrappers.commitment import Commitment


class CallText(str):
    """Policy text, with the call that makes the same thing again."""

    recipe: Callable[[], Any]

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)


@dataclass(frozen=True)
class Policy:
    """Made by functions such as `thompson()` and `persistent(...)`. Its text identifies it."""

    text: str
    plan: Callable[[int, int], Rule] = field(compare=False)  # (arms, horizon) to its rule
    uses_horizon: bool = False
    layer_plans: tuple[LayerPlan, ...] = field(default=(), compare=False)  # outermost first
    shape: Shape | None = field(default=Shape(), compare=False)
    reducible: bool = True  # false when every state is wanted, so none may merge or be skipped
    users: tuple[Any, ...] = ()  # the user's functions in it, which may share a built-in's name
    wrappers: int = 0
    wider: Scheme | None = field(default=None, compare=False)  # declared in place of a shape

    def __reduce__(self) -> tuple[object, ...]:
        """Compiled code does not travel, so another process makes the policy again."""
        assert isinstance(self.text, CallText)
        return _remade, (self.text.recipe, self.reducible)

    def check(self, world: World, horizon: int) -> None:
        """Refuse, before any work, a world in which the policy has no meaning."""
        self.layers(world.arms, 0)
        sees_every_pull = self.shape is not None and self.shape.batch == 1
        self.plan(world.arms, 0).check(world, horizon, not sees_every_pull)

    @property
    def scheme(self) -> Scheme | None:
        return self.wider if self.shape is None else Scheme(shape=self.shape)

    @property
    def is_bare(self) -> bool:
        """Whether it declares that every pull is its rule's own choice, from all the counts."""
        return self.shape == Shape() or self._cap_after_wins == 1

    @property
    def stays_until_loss(self) -> bool:
        """Whether it declares that it repeats every win, and otherwise is just its rule."""
        return self._cap_after_wins == math.inf

    @property
    def _cap_after_wins(self) -> float | None:
        """The pulls that a decision covers unless one loses, if that is all that its layers do."""
        if not self.shape or self.shape.batch > 1 or not (held := self.shape.commitment):
            return None
        return held.cap if held.ends_on_loss and not (held.length or held.grows) else None

    def layers(self, arms: int, horizon: int) -> list[Layer]:
        return [plan(arms, horizon) for plan in self.layer_plans]

    def wrapped(
        self,
        text: str,
        layer: LayerPlan | None = None,
        shape: Shape | None = None,
        uses_horizon: bool = False,
        users: tuple[Any, ...] = (),
        scheme: Scheme | None = None,
    ) -> "Policy":
        """This policy inside one more layer. The whole declares only what is given here."""
        if self.wrappers == limits.WRAPPERS:
            raise TooLargeError(f"a policy can have at most {limits.WRAPPERS} wrappers")
        return replace(
            self,
            text=text,
            uses_horizon=self.uses_horizon or uses_horizon,
            layer_plans=(layer, *self.layer_plans) if layer else self.layer_plans,
            shape=shape,
            users=self.users + users,
            wrappers=self.wrappers + 1,
            wider=scheme if shape is None else None,
        )

    def filtered(
        self, text: str, layer: LayerPlan, declared: Filter, uses_horizon: bool = False
    ) -> "Policy":
        """This policy inside a layer that remembers nothing."""
        scheme = self.scheme and self.scheme.filtered(len(self.layer_plans), declared)
        return self.wrapped(text, layer, uses_horizon=uses_horizon, scheme=scheme)

    def committed(self, text: str, commitment: Commitment) -> "Policy":
        """This policy with decisions that cover several pulls."""
        if self.shape and self.shape.commitment:
            raise BanditError(
                f"{text.partition('(')[0]} cannot wrap {self}: both would say how long a decision "
                "lasts; use one"
            )
        shape = self.shape._replace(commitment=commitment) if self.shape else None
        users = commitment.length.users if commitment.length else ()
        scheme = self.scheme and self.scheme.committed(commitment)
        return self.wrapped(text, commitment.layer, shape, users=users, scheme=scheme)

    def __repr__(self) -> str:
        return str(self.text)


def _remade(recipe: Callable[[], Policy], reducible: bool) -> Policy:
    return replace(recipe(), reducible=reducible)


PolicyLike = Policy | Callable[..., Policy]


def _hint(maker: Unread) -> str:
    if hasattr(maker, "user_rule"):
        return f"; only {', '.join(maker.user_rule.supplied)} are filled in for a rule"
    ours = str(getattr(maker, "__module__", "")).startswith("banditproof.")
    return "" if ours else "; if it is a rule, mark it with @banditproof.index_rule or choice_rule"


def as_made(maker: Callable[..., Any]) -> Any:
    """What `maker` gives with its defaults: brackets are optional."""
    for parameter in inspect.signature(maker).parameters.values():
        if parameter.default is parameter.empty:
            name = getattr(maker, "__name__", "the function")
            raise BanditError(
                f"{name} needs a value for {parameter.name}, in brackets{_hint(maker)}"
            )
    return maker()


def as_policy(given: Unread) -> Policy:
    given = as_made(given) if callable(given) else given
    given = given.as_policy() if hasattr(given, "as_policy") else given
    if not isinstance(given, Policy):
        raise BanditError(f"expected a policy, such as thompson, not {str(given)[:60]!r}")
    return given


def call_text(maker: Callable[..., Any], /, *inner: Policy, **arguments: Unread) -> CallText:
    """The policy text for a call of `maker`, without the arguments that have their default."""
    parameters = inspect.signature(maker).parameters
    parts = [policy.text for policy in inner] + [
        f"{name}={_text(value)}"
        for name, value in arguments.items()
        if _text(value) != _text(parameters[name].default)
    ]
    text = CallText(f"{maker.__name__}({', '.join(parts)})" if parts else maker.__name__)
    text.recipe = partial(maker, *inner, **arguments)
    return text


def _text(value: Unread) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | Fraction):
        return values.show(value)
    if isinstance(value, tuple) and value and isinstance(value[0], tuple):  # priors
        return _text(value[0]) if len(value) == 1 else _text(list(value))
    if isinstance(value, tuple | list):
        members = ", ".join(map(_text, value))
        return f"({members})" if isinstance(value, tuple) else f"[{members}]"
    return str(value)
