"""Reading policy text such as `persistent(egreedy(epsilon=1/20), cap=3)`. Nothing is evaluated."""

import inspect
import re
from collections import ChainMap
from collections.abc import Mapping

from banditproof.analysis.registry import BUILT_IN
from banditproof.model import limits
from banditproof.model.errors import BanditError, TooLargeError, unknown
from banditproof.model.kinds import Unread
from banditproof.model.policy import Policy, as_policy

_QUOTES = "\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}\u2018\u2019"
_TOKEN = re.compile(r"[()\[\],=]|[^()\[\],=]+")
_CLOSERS = {"(": ")", "[": "]"}
_MARKS = {*"()[],=", ""}


def read_policy(given: Unread, names: Mapping[str, Unread] | None = None) -> Policy:
    """A policy from an object or from text. `names` holds the user's own policies and rules."""
    if not isinstance(given, str):
        return as_policy(given)
    if len(given) > limits.TEXT_LENGTH:
        raise TooLargeError(f"policy text can be at most {limits.TEXT_LENGTH:,} characters long")
    parser = _Parser(given, names or {})
    policy = parser.value(0, named=True)
    parser.expect("")
    return as_policy(policy)


def may_plan(text: str) -> bool:
    """Whether the policy of this text may plan for the horizon, as a user's absent rule may."""
    try:
        return read_policy(text).uses_horizon
    except BanditError:
        return True


class _Parser:
    def __init__(self, text: str, names: Mapping[str, Unread]) -> None:
        self.shown = " ".join(text.split())[:80]
        self.names = ChainMap({name.lower(): meaning for name, meaning in names.items()}, BUILT_IN)
        tokens = (token.strip() for token in _TOKEN.findall(text))
        self.tokens = ["", "", *reversed([token for token in tokens if token])]

    def expect(self, mark: str) -> None:
        if self.tokens[-1] != mark:
            raise self.misplaced(repr(mark) if mark else "the end")
        self.tokens.pop()

    def misplaced(self, wanted: str) -> BanditError:
        found = repr(self.tokens[-1][:40]) if self.tokens[-1] else "the end"
        return BanditError(
            f"cannot read the policy {self.shown!r}: expected {wanted} but found {found}; "
            "write it like persistent(egreedy(epsilon=0.1))"
        )

    def value(self, depth: int, named: bool = False) -> Unread:
        """A list, a call, a known name, or text for the policy's function to read."""
        if depth > limits.NESTING:
            raise TooLargeError(f"policy text can nest at most {limits.NESTING} brackets deep")
        if self.tokens[-1] in _CLOSERS and not named:
            members, keywords = self.arguments(depth)
            if keywords:
                raise BanditError(f"a list in {self.shown!r} cannot have named members")
            return members
        if self.tokens[-1] in _MARKS:
            raise self.misplaced("a policy's name" if named else "a value")
        word = self.tokens.pop().strip(_QUOTES)
        meaning = self.names.get(word.lower())
        if meaning is None and (named or self.tokens[-1] == "("):
            raise unknown("policy", word, self.names)
        if self.tokens[-1] == "(":
            return self.call(word, meaning, depth)
        return None if word.lower() == "none" else meaning or word

    def arguments(self, depth: int, wraps: bool = False) -> tuple[list[Unread], dict[str, Unread]]:
        closer = _CLOSERS[self.tokens.pop()]
        members: list[Unread] = []
        keywords: dict[str, Unread] = {}
        while self.tokens[-1] != closer:
            if self.tokens[-2] == "=" and self.tokens[-1] not in _MARKS:
                name, _ = self.tokens.pop(), self.tokens.pop()
                if name.lower() in map(str.lower, keywords):
                    raise BanditError(f"{name[:40]!r} is given twice in {self.shown!r}; keep one")
                keywords[name] = self.value(depth + 1, wraps and name.lower() == "policy")
            elif keywords and self.tokens[-1]:
                raise BanditError(
                    f"{self.tokens[-1][:40]!r} in {self.shown!r} needs a name; write decimals "
                    "with a point, as epsilon=0.1, and pairs in brackets, as prior=(1,1)"
                )
            else:
                members.append(self.value(depth + 1, wraps and not members))
            if self.tokens[-1] != closer:
                if self.tokens[-1] != ",":
                    raise self.misplaced(repr(closer))
                self.tokens.pop()
        self.tokens.pop()
        return members, keywords

    def call(self, name: str, maker: Unread, depth: int) -> Unread:
        if not callable(maker):
            raise BanditError(f"{name} takes no arguments; leave out its brackets")
        signature = inspect.signature(maker)
        members, given = self.arguments(depth, wraps="policy" in signature.parameters)
        spellings = {parameter.lower(): parameter for parameter in signature.parameters}
        keywords = {}
        for key, value in given.items():
            if key not in signature.parameters and key.lower() not in spellings:
                raise unknown(f"argument of {name}", key, signature.parameters)
            keywords[key if key in signature.parameters else spellings[key.lower()]] = value
        try:
            signature.bind(*members, **keywords)
        except TypeError as error:
            raise BanditError(
                f"{name} takes ({', '.join(signature.parameters)}): {error}"
            ) from None
        return maker(*members, **keywords)
