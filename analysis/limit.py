"""Regret as the horizon grows without end."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

from banditproof.analysis import engines
from banditproof.analysis.estimates import Curve, Estimate, estimate, warn_if_wide
from banditproof.analysis.question import Question
from banditproof.analysis.rows import PYTHON_ONLY, WorldRow
from banditproof.exact import cost, long_runs, one_zero
from banditproof.exact.sure_arm.variants import Variant, enclose, other_mean, variant_of
from banditproof.model import limits
from banditproof.model.errors import BanditError, warn
from banditproof.model.kinds import ExactValue
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise, Symbolic, outward
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans, World

_WORK = "the cap on the work spent on a limit"


@dataclass(frozen=True)
class LimitRow(WorldRow):
    policy: str
    regret: float | None
    low: float | None
    high: float | None
    exact: str | None
    value: ExactValue = field(metadata=PYTHON_ONLY, repr=False, compare=False)
    curve: Curve | None = field(
        metadata=PYTHON_ONLY, repr=False, compare=False
    )  # the approach to the limit
    # The policy itself, where its limit was enclosed without a curve: Thompson sampling on (1, q).
    enclosed: Policy | None = field(default=None, metadata=PYTHON_ONLY, repr=False, compare=False)


def _no_form(numbers: NumberSystem) -> BanditError:
    return BanditError(f"this limit has no {numbers.name} form here; use floats or precise numbers")


def _with_a_sure_arm(variant: Variant, q: Fraction, numbers: NumberSystem) -> Estimate:
    if isinstance(numbers, Floats):
        tolerance = Fraction(numbers.tolerance) * Fraction(99, 100)  # the ends get rounded outward
    elif isinstance(numbers, Precise):
        tolerance = Fraction(1, 10 ** (numbers.digits + 1))
    else:
        raise _no_form(numbers)
    found = enclose(variant, q, tolerance)
    balls = Precise()
    with balls.working():
        low, high = outward(balls.of(found.low))[0], outward(balls.of(found.high))[1]
    in_floats = Estimate(float((found.low + found.high) / 2), low, high)
    subject = f"the limit of {variant.value}"
    if isinstance(numbers, Floats):
        warn_if_wide(subject, high - low, numbers.tolerance, _WORK)
        return in_floats

    # The last digit shown is out by less than one unit.
    leading = math.floor(math.log10(low)) + 1
    decimals = math.floor(
        math.log10(found.width.denominator) - math.log10(2 * found.width.numerator)
    )
    digits = max(0, min(numbers.digits, leading + decimals))
    if digits < numbers.digits:
        warn(f"{subject} is known to {digits} of the {numbers.digits} digits, because of {_WORK}")
    if not digits:
        return in_floats
    with numbers.working():
        ball = numbers.of(found.low).union(numbers.of(found.high))
        text = ball.mid().str(digits, radius=False)
        return in_floats._replace(exact=text, value=estimate(ball, Precise(digits)).value)


def limit_row(label: str, policy: Policy, world: World, question: Question) -> LimitRow:
    numbers = question.numbers
    q = other_mean(world)
    variant = None if q is None else variant_of(policy)
    if q and variant:
        return LimitRow(world, label, *_with_a_sure_arm(variant, q, numbers), None, policy)
    if isinstance(numbers, Symbolic) and variant is Variant.PERSISTENT:
        form = one_zero.persistent_closed_form()[2]
        return LimitRow(world, label, *Estimate(None, None, None, str(form), form), None)
    if not world.largest_gap:
        return LimitRow(world, label, 0.0, 0.0, 0.0, "0", 0, None)
    known = long_runs.shortcut(policy, world, numbers)
    if not known:
        if (
            isinstance(world, FixedMeans)
            and not world.symbols
            and long_runs.shortcut(policy, world, Precise())
        ):
            raise _no_form(numbers)
        raise BanditError(
            f"no finite limit is known for {policy} on {world}; limits are known for thompson and "
            "persistent(thompson), with uniform priors, on two arms of which one has mean 1, and "
            "for binary_thompson where pulls of either arm favour the better one"
        )
    cost.require_memory(policy, world, known.reach, numbers)
    forever = limits.HORIZON + 1
    curve = engines.exact_curve(policy, world, [forever], numbers, question.threads, dense=False)
    return LimitRow(world, label, *curve.at(forever), curve.only(curve.pulls[: known.reach + 1]))
