"""Reading a user's bound, such as `mine=sum(4*log(T)/gap) + C`. Nothing is evaluated as code."""

import ast
import warnings
from collections.abc import Mapping

import sympy

from banditproof.model import limits, values
from banditproof.model.errors import BanditError, TooLargeError, unknown
from banditproof.model.kinds import Unread
from banditproof.proofs import formulas
from banditproof.proofs.evaluation import check_supported

_OUTER, _INNER = ("T", "K", "best", "C"), ("mu", "gap", "kl")
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "E": sympy.E}
_FUNCTIONS = {
    "log": sympy.log,
    "ln": sympy.log,
    "exp": sympy.exp,
    "sqrt": sympy.sqrt,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "sum": formulas.arm_sum,
}
_OPERATORS = {
    ast.Add: lambda x, y: x + y,
    ast.Sub: lambda x, y: x - y,
    ast.Mult: lambda x, y: x * y,
    ast.Div: lambda x, y: x / y,
    ast.Pow: lambda x, y: x**y,
}
_SIGNS = str.maketrans({"^": "**", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*"})


def read_bounds(given: Unread) -> dict[str, sympy.Expr]:
    """From text, a sympy expression, a list of either, or a mapping from names to either."""
    if given is None:
        return {}
    listed = (
        given.items()
        if isinstance(given, Mapping)
        else map(_named, given if values.is_list(given) else [given])
    )
    bounds = {}
    for name, formula in listed:
        if name in bounds:
            raise BanditError(f"two bounds are called {name!r}; name each, as in mine=2*log(T)")
        bounds[name] = (
            _parse(formula) if isinstance(formula, str) else sympy.sympify(formula, strict=True)
        )
        check_supported(bounds[name])
        _check_names(bounds[name], _OUTER)
    return bounds


def _named(given: Unread) -> tuple[str, Unread]:
    if not isinstance(given, str):
        return str(given), given
    name, _, formula = given.rpartition("=")
    return name.strip() or formula.strip(), formula


def _parse(text: str) -> sympy.Expr:
    if len(text) > limits.BOUND_LENGTH:
        raise TooLargeError(f"a bound can be at most {limits.BOUND_LENGTH} characters long")
    source = " ".join(text.translate(_SIGNS).split())
    unreadable = BanditError(
        f"cannot read the bound {text[:80]!r}; write it like sum(4*log(T)/gap) + C"
    )

    def build(node: ast.AST) -> sympy.Expr:
        match node:
            case ast.Constant(value=int() | float()):
                number = values.number("a number in a bound", ast.get_source_segment(source, node))
                return sympy.Rational(number.numerator, number.denominator)
            case ast.Name(id=name):
                return _CONSTANTS.get(name) or sympy.Symbol(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return -build(operand) if isinstance(sign, ast.USub) else build(operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](build(left), build(right))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                name = name.lower()
                if name not in _FUNCTIONS:
                    raise unknown("function", name, _FUNCTIONS)
                if len(arguments) == 1 or (len(arguments) > 1 and name in ("min", "max")):
                    return _FUNCTIONS[name](*map(build, arguments))
        raise unreadable

    # Left unevaluated, since sympy would try to work out 9^9^9 in full.
    with sympy.evaluate(False), warnings.catch_warnings(action="ignore"):
        try:
            return build(ast.parse(source, mode="eval").body)
        except BanditError:
            raise
        except (SyntaxError, ValueError, RecursionError):
            raise unreadable from None


def _check_names(part: sympy.Expr, allowed: tuple[str, ...]) -> None:
    if part.is_Symbol and part.name not in allowed:
        if part.name in _INNER:
            raise BanditError(f"{part.name} belongs to one arm; put it inside sum(...)")
        raise BanditError(
            f"a bound cannot use {part.name[:40]!r}; use {', '.join(_OUTER + _INNER)}"
        )
    if part.func.__name__ == "sum" and _INNER[0] in allowed:
        raise BanditError("a bound cannot have one sum inside another")
    for member in part.args:
        _check_names(member, _OUTER + _INNER if part.func.__name__ == "sum" else allowed)
