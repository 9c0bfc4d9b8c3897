"""The value of a bound, rigorously or for many horizons at once, by walking its expression."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy
from flint import arb

from banditproof.model.errors import BanditError
from banditproof.model.kinds import Value
from banditproof.model.numbers import maths
from banditproof.model.numbers.precision import precision
from banditproof.model.numbers.real import InexactError, Real
from banditproof.model.numbers.systems import outward
from banditproof.model.world import FixedMeans

_BITS = 2560  # gaps are typed with up to 300 digits, and get squared
_FUNCTIONS: dict[str, Any] = {
    "Add": lambda *terms: reduce(lambda x, y: x + y, terms),
    "Mul": lambda *factors: reduce(lambda x, y: x * y, factors),
    "Pow": lambda base, power: base**power,
    "log": lambda x, base=None: maths.log(x) if base is None else maths.log(x) / maths.log(base),
    "exp": maths.exp,
    "Abs": abs,
    "Min": lambda *members: reduce(np.minimum, members),
    "Max": lambda *members: reduce(np.maximum, members),
}


def check_supported(expression: sympy.Expr) -> None:
    for part in sympy.preorder_traversal(expression):
        known = part.is_Symbol or part.is_Rational or part.is_Float or part in (sympy.pi, sympy.E)
        if not known and part.func.__name__ not in {*_FUNCTIONS, "sum"}:
            raise BanditError(
                f"a bound cannot use {part.func.__name__}; use log, exp, sqrt, min and max"
            )


def _walk(
    part: sympy.Expr, names: Mapping[str, Value], arms: list[dict[str, Value]], number: Any
) -> Value:
    if part.is_Symbol:
        return names[part.name]
    if part.is_Number:
        return number(Fraction(str(part)))
    if part.is_NumberSymbol:
        return number(arb.pi() if part is sympy.pi else arb.const_e())
    if part.func.__name__ == "sum":
        return sum((_walk(part.args[0], {**names, **arm}, arms, number) for arm in arms), number(0))
    return _FUNCTIONS[part.func.__name__](*(_walk(x, names, arms, number) for x in part.args))


class Instance:
    """A world, as the names that bounds use."""

    def __init__(self, world: FixedMeans, epsilon: Fraction = Fraction(0)) -> None:
        self.world = world
        best = max(world.means)
        with precision(_BITS):
            self.arms = [
                {
                    "mu": Real(mean),
                    "gap": Real(best - mean),
                    "kl": Real(maths.kl(Real(mean), Real(best))),
                }
                for mean in world.means
                if mean < best
            ]
        plain = {
            "K": world.arms,
            "best": best,
            "epsilon": epsilon,
            "mu_1": best,
            "mu_2": min(world.means),
        }
        self.names = {name: Real(value) for name, value in plain.items()}

    def enclose(
        self, expression: sympy.Expr, horizon: int = 0, constant: float = 0
    ) -> tuple[float, float]:
        """Floats around the value. They are NaN where it is undefined."""
        names = {**self.names, "T": Real(horizon), "C": Real(Fraction(constant))}
        with precision(_BITS), np.errstate(all="ignore"):
            try:
                value = Real(_walk(expression, names, self.arms, Real)).value
            except (InexactError, OverflowError, TypeError):
                value = math.nan
            return (value, value) if isinstance(value, float) else outward(arb(value))

    def value(self, expression: sympy.Expr, horizon: int = 0, constant: float = 0) -> float:
        return sum(self.enclose(expression, horizon, constant)) / 2

    def along(
        self, expression: sympy.Expr, horizons: np.ndarray, constant: float = 0
    ) -> np.ndarray:
        """In plain floats, to find the horizons that deserve a rigorous look."""

        def floats(names: Mapping[str, Real]) -> dict[str, Value]:
            return {name: np.float64(float(x.value)) for name, x in names.items()}

        names = {**floats(self.names), "T": horizons.astype(float), "C": np.float64(constant)}
        with np.errstate(all="ignore"):
            value = _walk(
                expression, names, [*map(floats, self.arms)], lambda x: np.float64(float(x))
            )
        return np.broadcast_to(value, horizons.shape)

    def least_constant(
        self, expression: sympy.Expr, horizons: np.ndarray, regrets: np.ndarray
    ) -> float | None:
        """The least C at which the bound covers `regrets`, wherever it grows with C, by
        bisection."""

        def fits(constant: float) -> bool:
            values = self.along(expression, horizons, constant)
            return bool((values >= regrets)[defined].all())

        high = 1e30
        defined = self.along(expression, horizons, high) > self.along(expression, horizons, 1.0)
        if not defined.any() or not fits(high):
            return None
        low = 0.0 if not fits(0.0) else -high
        if fits(low):
            return None
        for _ in range(200):
            middle = (low + high) / 2
            low, high = (low, middle) if fits(middle) else (middle, high)
        return high + 1e-11 * max(abs(high), 1e-3)  # a margin for the rounding of floats
