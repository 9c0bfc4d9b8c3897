"""Numbers and words as people type them, read exactly and checked."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction

from banditproof.model import containers, limits
from banditproof.model.containers import is_list as is_list
from banditproof.model.errors import BanditError, TooLargeError, unknown
from banditproof.model.kinds import Unread

Number = int | float | str | Fraction | Decimal
Numbers = Number | Iterable[Number]
BetaParameters = tuple[Fraction, Fraction]
Priors = str | Iterable[Number] | Iterable[Iterable[Number]] | Mapping[Hashable, Numbers]

_POWER = re.compile(r"(\d+)\s*(?:\^|\*\*)\s*([-+]?\d+)")
_EXPONENT = re.compile(r"(?:e|\^|\*\*)\s*([-+]?\d[\d_]*)", re.IGNORECASE)
_DECIMAL_COMMAS = re.compile(r"\d+,\d+(?:(?:\s*;\s*|,?\s+)\d+,\d+)+")
_DECIMAL_COMMA_PERCENT = re.compile(r"(?<![\d./])\d+,\d+%")
_NO_COMMA_BETWEEN = re.compile(r"[\d%][\s;]+[\d.]")
_GROUPED_DIGITS = re.compile(r"\d,0\d")


def number(name: str, value: object) -> Fraction:
    """The exact value of `0.1`, `1/3`, `1e4`, `10_000`, `10^4` or `4%`. A float means its
    shortest decimal."""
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
        plain = text.removesuffix("%").replace(" / ", "/")
        power = _POWER.fullmatch(plain)
        exact = Fraction(power[1]) ** int(power[2]) if power else Fraction(plain)
        if text.endswith("%"):
            exact /= 100
    except (ValueError, ZeroDivisionError):
        raise BanditError(
            f"{name} must be a number such as 0.8, 1/3 or 1e4, not {text[:60]!r}"
        ) from None
    if max(abs(exact.numerator), exact.denominator) > 10**limits.NUMBER_LENGTH:
        raise too_long
    return exact


def within(
    name: str, value: object, least: Fraction | int, most: Fraction | int | None
) -> Fraction:
    """A number from `least` to `most`."""
    exact = number(name, value)
    if exact < least or (most is not None and exact > most):
        span = f"at least {show(least)}" if most is None else f"from {show(least)} to {show(most)}"
        raise BanditError(f"{name} must be {span}, not {show(exact)}")
    return exact


def probability(name: str, value: object) -> Fraction:
    return within(name, value, 0, 1)


def whole(name: str, value: object, least: int = 0, most: int = limits.HORIZON) -> int:
    exact = number(name, value)
    if isinstance(value, str) and "%" in value:
        raise BanditError(f"{name} must be a whole number, not a percentage")
    if exact.denominator != 1 or exact < least:
        raise BanditError(f"{name} must be a whole number, {least} or more, not {show(exact)}")
    if exact > most:
        raise TooLargeError(f"{name} can be at most {most:,}, not {show(exact)}")
    return int(exact)


def truth(name: str, value: object) -> bool:
    return word(f"value of {name}", value, ("false", "true")) == "true"


def word(name: str, value: object, choices: Sequence[str]) -> str:
    chosen = str(value).strip().lower()
    if chosen not in choices:
        raise unknown(name, str(value), choices)
    return chosen


def is_several(value: object) -> bool:
    """Whether an argument that takes one thing or a list of them was given a list."""
    return is_list(value) and not hasattr(value, "as_policy")


def flattened(given: Iterable[Unread], name: str = "an argument") -> list[Unread]:
    """Arguments that are each one thing or a list of them."""
    return [
        one
        for member in given
        for one in (containers.members(name, member) if is_several(member) else [member])
    ]


def items(name: str, value: Unread) -> list[Unread]:
    """The members of a list, of one value, or of text such as `0.8, 0.6` or `(0.8 0.6)`."""
    if not isinstance(value, str):
        return containers.members(name, value) if is_list(value) else [value]
    if len(value) > limits.TEXT_LENGTH:
        raise TooLargeError(f"{name} can be at most {limits.TEXT_LENGTH:,} characters long")
    text = " ".join(value.split())
    if "=" in text:
        return _named_items(name, text)
    return re.split(r" ?[,;] ?| ", _tidied(name, text.strip("()[], ")))


def _tidied(name: str, numbers: str) -> str:
    text = re.sub(r" ?([/^*]) ?", r"\1", numbers).replace(" %", "%")
    if (
        _DECIMAL_COMMAS.fullmatch(text)
        or _DECIMAL_COMMA_PERCENT.search(text)
        or _GROUPED_DIGITS.search(text)
        or " 000" in text
    ):
        raise BanditError(
            f"{name} {text[:60]!r} seems to have decimal commas or grouped digits; "
            "write numbers like 0.8, 4.5% or 10000, with commas only between them"
        )
    return text


def _named_items(name: str, text: str) -> list[str]:
    """Of `control=0.04, new page=0.05`. Spaces separate them only if no comma does."""
    if text[0] + text[-1] in ("()", "[]", "{}"):
        text = text[1:-1]
    text = re.sub(r" ?([=*]) ?", r"\1", text.strip(", ")).replace(" %", "%")
    members = re.split(r" ?[,;] ?" if re.search("[,;]", text) else " ", text)
    if any(member.count("=") > 1 for member in members):
        raise BanditError(f"cannot read {name} {text[:60]!r}; write it like control=0.04,new=0.05")
    if re.search(r"(?:^|[=,; ])\d+,(?:0\d[\d%]*|\d+%)(?:$|[,;])", text):
        raise BanditError(f"{name} {text[:60]!r} seems to have decimal commas; write a point")
    return members


def lists(name: str, value: Unread) -> list[Unread]:
    """One list or several, as a list of them. A frame's rows are several; a mapping is one."""
    if containers.is_frame(value):
        return containers.at_most_cells(name, containers.rows(value)) or [[]]
    if keyed := containers.keyed(value):
        if not any(_is_whole_list(member) for _, member in keyed):
            return [value]
        if not hasattr(value, "iloc"):
            raise BanditError(
                f"{name} cannot be a mapping of lists here; give a list of lists, in order"
            )
    members = items(name, value)
    if isinstance(value, str) and _is_in_groups(value):
        raise BanditError(
            f"{name} {value[:60]!r} could be one list or several; put commas between all its "
            f"numbers, or give each list apart, as with a second --{name}"
        )
    if any(map(_is_whole_list, members)):
        return members
    containers.in_order(name, value)
    return [members]


def _is_in_groups(text: str) -> bool:
    """As in `0.8,0.6; 0.5,0.4`, where commas part some numbers and something else parts others."""
    return "=" not in text and "," in text.strip(", \n") and bool(_NO_COMMA_BETWEEN.search(text))


def _is_whole_list(member: object) -> bool:
    return is_list(member) or (isinstance(member, str) and "," in member)


def beta_priors(value: Unread) -> tuple[BetaParameters, ...]:
    """One `(alpha, beta)` for all arms, or one for each arm."""
    if any(_is_whole_list(pair) for _, pair in containers.keyed(value) or ()):
        raise BanditError(
            "only a world's arms have names, so this prior cannot be a mapping; "
            "give a list, in the arms' order"
        )
    pairs = lists("prior", containers.in_order("prior", value))
    if len(pairs) > limits.ARMS:
        raise TooLargeError(f"there can be at most {limits.ARMS:,} priors, one for each arm")
    return tuple(map(_beta_prior, pairs))


def _beta_prior(given: Unread) -> BetaParameters:
    if keyed := containers.keyed(given):
        named = {str(key).strip().lower(): number for key, number in keyed}
        if len(keyed) != 2 or named.keys() != {"alpha", "beta"}:
            raise BanditError(
                f"a prior's two numbers are called alpha and beta, not {', '.join(named)[:60]}"
            )
        given = [named["alpha"], named["beta"]]
    pair = items("prior", containers.in_order("a prior", given))
    if len(pair) != 2:
        raise BanditError(
            f"a prior is two numbers, alpha and beta, such as 1,1 or 0.5,0.5; got {len(pair)}"
        )
    bound = 10**limits.PRIOR_EXPONENT
    alpha, beta = (within("a prior's parameter", x, Fraction(1, bound), bound) for x in pair)
    return alpha, beta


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
