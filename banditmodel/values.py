"""Numbers and words as people type them, read exactly and checked."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from banditmodel import limits
from banditmodel.errors import BanditError, TooLargeError, unknown

Number = int | float | str | Fraction | Decimal
Numbers = Number | Iterable[Number]
BetaParameters = tuple[Fraction, Fraction]
Priors = str | Iterable[Number] | Iterable[Iterable[Number]]

_POWER = re.compile(r"(\d+)\s*(?:\^|\*\*)\s*([-+]?\d+)")
_EXPONENT = re.compile(r"(?:e|\^|\*\*)\s*([-+]?\d[\d_]*)", re.IGNORECASE)
_DECIMAL_COMMAS = re.compile(r"\d+,\d+(?:(?:\s*;\s*|,?\s+)\d+,\d+)+")
_GROUPED_DIGITS = re.compile(r"\d,0\d")


def number(name: str, value: Any) -> Fraction:
    """The exact value of `0.1`, `1/3`, `1e4`, `10_000` or `10^4`; a float means its decimal."""
    if isinstance(value, int) and abs(value) >= 10**limits.NUMBER_LENGTH:
        raise TooLargeError(f"{name} has more than {limits.NUMBER_LENGTH} digits; shorten it")
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    too_long = TooLargeError(f"{name} needs more than {limits.NUMBER_LENGTH} digits; shorten it")
    if len(text) > limits.NUMBER_LENGTH:
        raise too_long
    exponent = _EXPONENT.search(text)
    if exponent and abs(int(exponent[1].replace("_", ""))) > limits.NUMBER_LENGTH:
        raise too_long
    try:
        power = _POWER.fullmatch(text)
        exact = Fraction(power[1]) ** int(power[2]) if power else Fraction(text.replace(" / ", "/"))
    except (ValueError, ZeroDivisionError):
        raise BanditError(
            f"{name} must be a number such as 0.8, 1/3 or 1e4, not {text[:60]!r}"
        ) from None
    if max(abs(exact.numerator), exact.denominator) > 10**limits.NUMBER_LENGTH:
        raise too_long
    return exact


def within(name: str, value: Any, least: Fraction | int, most: Fraction | int | None) -> Fraction:
    """A number from `least` to `most`."""
    exact = number(name, value)
    if exact < least or (most is not None and exact > most):
        span = f"at least {show(least)}" if most is None else f"from {show(least)} to {show(most)}"
        raise BanditError(f"{name} must be {span}, not {show(exact)}")
    return exact


def probability(name: str, value: Any) -> Fraction:
    return within(name, value, 0, 1)


def whole(name: str, value: Any, least: int = 0, most: int = limits.HORIZON) -> int:
    exact = number(name, value)
    if exact.denominator != 1 or exact < least:
        raise BanditError(f"{name} must be a whole number, {least} or more, not {show(exact)}")
    if exact > most:
        raise TooLargeError(f"{name} can be at most {most:,}, not {show(exact)}")
    return int(exact)


def word(name: str, value: Any, choices: Sequence[str]) -> str:
    chosen = str(value).strip().lower()
    if chosen not in choices:
        raise unknown(name, str(value), choices)
    return chosen


def is_list(value: Any) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def _listed(name: str, members: Iterable[Any]) -> list[Any]:
    listed = list(islice(members, limits.CELLS + 1))
    if len(listed) > limits.CELLS:
        raise TooLargeError(f"{name} can list at most {limits.CELLS:,} values")
    return listed


def flattened(given: Iterable[Any]) -> list[Any]:
    """Arguments that are each one thing or a list of them."""
    return [
        one
        for member in given
        for one in (
            _listed("an argument", member)
            if is_list(member) and not hasattr(member, "as_policy")
            else [member]
        )
    ]


def items(name: str, value: Any) -> list[Any]:
    """The members of a list, of one value, or of text such as `0.8, 0.6` or `(0.8 0.6)`."""
    if not isinstance(value, str):
        return _listed(name, value) if is_list(value) else [value]
    if len(value) > limits.TEXT_LENGTH:
        raise TooLargeError(f"{name} can be at most {limits.TEXT_LENGTH:,} characters long")
    text = re.sub(r"\s*([/^])\s*", r"\1", " ".join(value.split()).strip("()[], "))
    if _DECIMAL_COMMAS.fullmatch(text) or _GROUPED_DIGITS.search(text) or " 000" in text:
        raise BanditError(
            f"{name} {text[:60]!r} seems to have decimal commas or grouped digits; "
            "write numbers like 0.8 or 10000, with commas only between them"
        )
    return re.split(r" ?[,;] ?| ", text)


def lists(name: str, value: Any) -> list[Any]:
    """One list or several, as a list of them."""
    members = items(name, value)
    several = any(is_list(x) or (isinstance(x, str) and "," in x) for x in members)
    return members if several else [members]


def beta_priors(value: Any) -> tuple[BetaParameters, ...]:
    """One `(alpha, beta)` for all arms, or one for each arm."""
    pairs = lists("prior", value)
    if len(pairs) > limits.ARMS:
        raise TooLargeError(f"there can be at most {limits.ARMS:,} priors, one for each arm")
    bound = 10**limits.PRIOR_EXPONENT
    priors = []
    for member in pairs:
        pair = items("prior", member)
        if len(pair) != 2:
            raise BanditError(
                f"a prior is two numbers, alpha and beta, such as 1,1 or 0.5,0.5; got {len(pair)}"
            )
        alpha, beta = (within("a prior's parameter", x, Fraction(1, bound), bound) for x in pair)
        priors.append((alpha, beta))
    return tuple(priors)


def for_each_arm(priors: tuple[BetaParameters, ...], arms: int) -> tuple[BetaParameters, ...]:
    if len(priors) not in (1, arms):
        raise BanditError(
            f"{len(priors)} priors were given for {arms} arms; give one for all, or one for each"
        )
    return priors * (arms // len(priors))


def show(value: Fraction | int) -> str:
    """The shortest text that `number` reads back as exactly `value`."""
    if value.denominator == 1:
        return str(value.numerator)
    decimal = repr(float(value))
    return decimal if Fraction(decimal) == value else str(value)
