"""Exact answers on single cases, for the checks."""

from fractions import Fraction
from functools import lru_cache
from itertools import product

import numpy as np
import sympy

from banditproof.analysis import engines
from banditproof.analysis.compare import Span, worse_spans
from banditproof.analysis.estimates import Curve
from banditproof.analysis.policy_text import read_policy
from banditproof.model import values
from banditproof.model.counts import Counts
from banditproof.model.kinds import Value
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans, World
from banditproof.proofs.verdicts import Rigour

REPORTED_EGREEDY = ("0.3,0.1", "0.8,0.6", "0.99,0.98")  # the report's tables 1 to 3
REPORTED_MODERATE = ("0.7,0.2", "0.8,0.6")  # tables 4 and 5
REPORTED_SLUMPING = ("0.99,0.79", "0.99,0.89")  # tables 6 to 8
REPORTED = tuple(dict.fromkeys(REPORTED_EGREEDY + REPORTED_MODERATE + REPORTED_SLUMPING))
PLAIN, PERSISTENT = "thompson", "persistent(thompson)"
REPORTED_HORIZON = 10_000  # where tables 1 to 7 end
_NARROW_PULLS, _LONG_TOLERANCE = 1000, 1e-3


def means(text: str) -> FixedMeans:
    return FixedMeans(tuple(Fraction(mean) for mean in text.split(",")))


def typed(world: FixedMeans) -> str:
    return ",".join(map(values.show, world.means))


def curve(
    policy: str, world: World, horizon: int, rigour: Rigour, numbers: NumberSystem | None = None
) -> Curve:
    if numbers or horizon < REPORTED_HORIZON:
        return _curve(read_policy(policy), world, horizon, numbers or Floats(), rigour.threads)
    # Early differences can be far smaller than a long curve's tolerance.
    early = curve(policy, world, _NARROW_PULLS, rigour)
    return curve(policy, world, horizon, rigour, Floats(_LONG_TOLERANCE)).sharpened(early)


@lru_cache(maxsize=256)  # several claims rest on the same curves
def _curve(
    policy: Policy, world: World, horizon: int, numbers: NumberSystem, threads: int
) -> Curve:
    return engines.exact_curve(policy, world, [horizon], numbers, threads)


def persistence_is_worse(policy: str, world: World, horizon: int, rigour: Rigour) -> list[Span]:
    plain, persistent = (
        curve(text, world, horizon, rigour) for text in (policy, f"persistent({policy})")
    )
    return worse_spans(plain, persistent.less(plain))


def repeat(policy: str, means: str, horizon: int) -> str:
    """The command that compares a policy with its persistent version."""
    return f"compare '{policy}' 'persistent({policy})' --means {means} {exactly_to(horizon)}"


def exactly_to(horizon: int) -> str:
    """The options that give the exact curve which a check used."""
    if horizon < REPORTED_HORIZON:
        return f"--horizon {horizon}"
    return f"--horizon {horizon} --method exact --tolerance {_LONG_TOLERANCE}"


def spans_text(spans: list[Span]) -> str:
    return " and ".join(f"from {first} to {last}" for first, last in spans) or "nowhere"


def first_chance(
    policy: str, s1: int, f1: int, s2: int, f2: int, horizon: int = 1000
) -> sympy.Rational:
    """The exact chance that the policy's own rule gives the first of two arms."""
    with Floats().working():
        chances = (
            read_policy(policy).plan(2, horizon).exact(*Counts((s1, s2), (f1, f2)).arrays())[0]
        )
    return sympy.Rational(str(chances[0, 0]))


def small_states(most: int) -> list[tuple[int, ...]]:
    """(s1, f1, s2, f2), each up to `most`."""
    return list(product(range(most + 1), repeat=4))


def ends(found: Curve) -> tuple[np.ndarray, Value]:
    assert found.low is not None
    return found.low, found.high
