"""Deciding identities and signs for all parameters."""

from collections.abc import Mapping

import sympy

from banditproof.model.kinds import Scalar
from banditproof.proofs.formulas import epsilon, mu1, mu2

x, y, z = sympy.symbols("x y z", positive=True)
# As x, y and z range over the positive numbers, these cover 0 < mu_2 < mu_1 < 1 and 0 < eps < 1.
INTERIOR = {mu2: x / (1 + x + y), mu1: (x + y) / (1 + x + y), epsilon: z / (1 + z)}


def same(left: sympy.Expr, right: sympy.Expr) -> bool:
    difference = sympy.sympify(left - right)
    return sympy.cancel(sympy.together(difference)) == 0 or sympy.simplify(difference) == 0


def sign(
    expression: sympy.Expr, positive: Mapping[sympy.Expr, sympy.Expr] | None = None
) -> int | None:
    """The sign of a rational function of positive symbols, if its coefficients all agree."""
    ratio = sympy.cancel(
        sympy.together(sympy.sympify(expression).subs(positive or {}, simultaneous=True))
    )
    if ratio == 0:
        return 0
    result = 1
    for part in sympy.fraction(ratio):
        if not all(symbol.is_positive for symbol in part.free_symbols):
            return None
        signs = {sympy.sign(c) for c in sympy.expand(part).as_coefficients_dict().values()}
        if len(signs) > 1:
            return None
        result *= int(signs.pop())
    return result


class Ordered:
    """An expression whose comparisons are proved, so that a rule's own code can run on symbols."""

    def __init__(self, expression: sympy.Expr) -> None:
        self.expression = sympy.sympify(getattr(expression, "expression", expression))

    def __add__(self, other: Scalar) -> "Ordered":
        return Ordered(self.expression + Ordered(other).expression)

    def __sub__(self, other: Scalar) -> "Ordered":
        return Ordered(self.expression - Ordered(other).expression)

    def __mul__(self, other: Scalar) -> "Ordered":
        return Ordered(self.expression * Ordered(other).expression)

    def __truediv__(self, other: Scalar) -> "Ordered":
        return Ordered(self.expression / Ordered(other).expression)

    def __lt__(self, other: Scalar) -> bool:
        found = sign((self - other).expression)
        if found is None:
            raise ArithmeticError("the order is not the same for all parameters")
        return found < 0

    def __gt__(self, other: Scalar) -> bool:
        return Ordered(other) < self
