"""The cases of the net: every kind of rule under every wrapper, and what the oracle says of each.

They come from the registry. A case costs seconds for each kernel that it compiles, so the rules of
one kind share the wrappers out in turn. Without THOROUGH, so do the kinds.
"""

from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from itertools import permutations
from math import factorial, prod

import naive
import outsiders
from cases import PLAIN, THOROUGH

import banditproof as bp
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.registry import WRAPPED

HORIZON = {2: 6, 3: 5}
MEANS = {2: [Fraction(3, 10), Fraction(4, 5)], 3: [Fraction(1, 2), Fraction(9, 10), Fraction(1, 5)]}


@cache
def read(text):
    return read_policy(text, outsiders.NAMES)


def accepts(text, arms):
    with suppress(bp.BanditError):
        return bool(read(text).plan(arms, 0))
    return False


def kind(text):
    """Rules of one kind reach the engines through the same code."""
    return type(read(text).plan(2, 0)) if read(text).shape else None


def in_turn(members, turn):
    return members[turn % len(members)]


def with_arms(texts):
    return [(text, arms) for text in dict.fromkeys(texts) for arms in MEANS if accepts(text, arms)]


# By default elimination drops no arm in so few pulls, and the oracle is slow on a fine grid.
_INSTEAD = {
    "elimination": "elimination(c=0.2)",
    "discrete_thompson(points=11)": "discrete_thompson(points=4)",
}
RULES = [*(_INSTEAD.get(text, text) for text in PLAIN), "hopeful", "matching"]
KINDS = [[text for text in RULES if kind(text) is one] for one in dict.fromkeys(map(kind, RULES))]
FORMS = [*WRAPPED, "stay_after_loss({})"]
# Other arguments, which reach no new kernel.
VARIANTS = [
    "egreedy(epsilon=1/4, unpulled=zero, ties=first)",
    "edecay(c=3, power=2, ratio=1/2)",
    "kg(remaining=including)",
    "discrete_thompson(support=[0, 1/3, 3/4])",
    "discrete_thompson(support=[1/3, 3/4], ties=first)",
    "exp3(eta=1)",
    "elimination",
    "elimination(c=0)",
    "persistent(thompson, cap=1, multiply=3)",
    "persistent(thompson, cap=growing)",
    "open_loop(ucb1, length=growing)",
    "open_loop(thompson, length=doubling)",
    "delay(thompson, 1)",
    "delay(thompson, 9)",
    "burn_in(thompson, 1)",
    "clip(thompson, 0.3)",
    "clip(thompson, 1/3)",
    "mix(greedy, 1)",
    "temper(thompson, 0.5)",
    "temper(egreedy, 1.5, ramp=true)",
    "temper(greedy, 0)",
]
# One form of each wrapper, which acts and also lets the others act within a few pulls.
BRIEF = [
    *{
        **{form.partition("(")[0]: form for form in reversed(FORMS)},
        "persistent": "persistent({}, cap=2)",
        "batch": "batch({}, size=2)",
        "delay": "delay({}, pulls=1)",
        "burn_in": "burn_in({}, pulls=1)",
        "clip": "clip({}, low=0.3)",
    }.values()
]


def nested(forms, rule):
    return forms[0].format(nested(forms[1:], rule)) if forms else rule


def nestings(stacks):
    rules = ["thompson", "egreedy(epsilon=1/4)", "exp3", "thompson", "elimination(c=0.2)", "kg"]
    return [nested(stack, in_turn(rules, turn)) for turn, stack in enumerate(stacks)]


def pairs(forms, kinds, share):
    """Each form around one rule of every `share`th kind."""
    return [
        form.format(in_turn(members, place))
        for place, form in enumerate(forms)
        for turn, members in enumerate(kinds)
        if (turn - place) % share == 0
    ]


TWICE = nestings([*permutations(BRIEF, 2), *zip(BRIEF, BRIEF, strict=True)])
THRICE = nestings([x for y in [*permutations(BRIEF, 3)][::23] for x in (y, y[::-1])])


_DEEP = [
    "persistent(mix(exp3, 0.25), cap=2)",
    "mix(batch(egreedy, 2), 0.25)",
    "delay(open_loop(ucb1), 1)",
    "batch(temper(thompson, 0.5, ramp=true), 2)",
    "stay_after_loss(batch(elimination(c=0.2), 2))",
    "mix(persistent(egreedy, cap=growing), 0.25)",
]


def _in_python():
    if THOROUGH:
        return with_arms([*RULES, *VARIANTS, *pairs(FORMS, KINDS, 1), *TWICE, *THRICE])
    some = with_arms([*VARIANTS, *pairs(FORMS, KINDS, 4), *TWICE, *THRICE])
    return with_arms(RULES) + some[::3]


def _compiled():
    """A layer's code is the same around every rule, but a shape is built into each kernel."""
    shaped = [form for form in FORMS if read(form.format("thompson")).shape]
    layered = [form for form in FORMS if form not in shaped]
    built_in = [text for text in RULES if not read(text).users]
    cases = with_arms([*built_in, "persistent(thompson)", "batch(greedy, size=3)"])
    cases += [
        ("persistent(egreedy)", 2),
        ("temper(thompson, 0.5)", 2),  # a power below 1 needs the smallest chances
        ("burn_in(delay(clip(thompson, 0.3), 1), 1)", 2),
        # On three arms Thompson gives draws, which only some layers can take for chances.
        ("delay(batch(thompson, 2), 1)", 3),
        ("mix(thompson, 0.25)", 3),
        ("clip(thompson, 0.3)", 3),
        ("mix(persistent(egreedy, cap=growing), 0.25)", 2),  # a layer that runs only in Python
    ]
    if not THOROUGH:
        some = [form.format(in_turn(PLAIN[:2], turn)) for turn, form in enumerate(FORMS)]
        return cases + with_arms(some)[::3]
    with_shape = [members for members in KINDS if kind(members[0])]
    cases += with_arms([*RULES, *pairs(shaped, with_shape, 1), "persistent(thompson, cap=growing)"])
    cases += [("clip(matching, 0.3)", 2)]
    return cases + with_arms(pairs(layered, KINDS, 1))[::5] + with_arms(_DEEP)[::3]


IN_PYTHON, COMPILED = list(dict.fromkeys(_in_python())), list(dict.fromkeys(_compiled()))
# For the tuned paths that read a scheme. Many share their kernels.
SCHEMED = [
    "burn_in(delay(thompson, 1), 2)",
    "burn_in(delay(thompson, 3), 1)",
    "delay(thompson, 1)",
    "delay(thompson, 4)",
    "delay(delay(thompson, 1), 1)",
    "delay(greedy, 2)",
    "clip(thompson, low=0.3)",
    "burn_in(thompson, 2)",
    "mix(greedy, 0.25)",
    "temper(thompson, 0.5)",
    "temper(thompson, 0.5, ramp=true)",
    "temper(egreedy, 1.5, ramp=true)",
    "persistent(clip(thompson, low=0.3))",
    "clip(delay(thompson, 2), low=0.3)",
    "batch(clip(thompson, low=0.3), size=3)",
    "clip(batch(thompson, size=3), low=0.3)",
    "burn_in(batch(clip(thompson, low=0.3), size=2), 2)",
    "burn_in(batch(thompson, size=3), 2)",  # its balanced pulls end inside a batch
    "burn_in(batch(thompson, size=5), 1)",
]
# On two arms the compiled chain has a kernel for each rule, and layers compile nothing.
IN_BLOCKS = [
    (text, arms)
    for text, arms in dict.fromkeys([*with_arms([*RULES, *_DEEP]), *IN_PYTHON[::3]])
    if arms > 2 or ("thompson" in text and "_thompson" not in text)
]
UNDECLARED = with_arms(["persistent(batch(egreedy, size=2))"])
if THOROUGH:
    UNDECLARED += with_arms(["thompson", *(form.format("greedy") for form in FORMS[:6])])[::3]


@lru_cache(4)
def tree(text, arms):
    return naive.Tree(text, arms, HORIZON[arms])


def on_means(text, means):
    """The world as options, and the oracle's regret after each number of pulls."""
    curve = tree(text, len(means)).regrets(
        lambda seen: prod(m**s * (1 - m) ** f for m, (s, f) in zip(means, seen, strict=True)),
        lambda seen, arm: max(means) - means[arm],
    )
    return {"means": means, "horizon": HORIZON[len(means)]}, curve


def on_priors(text, arms):
    """Likewise, where the mean of arm k is the largest of k + 1 uniform numbers."""
    uniforms = arms * (arms + 1) // 2

    def likelihood(seen):
        return prod(
            Fraction((k + 1) * factorial(k + s) * factorial(f), factorial(k + s + f + 1))
            for k, (s, f) in enumerate(seen)
        )

    def gap(seen, arm):
        posterior_mean = Fraction(seen[arm][0] + arm + 1, sum(seen[arm]) + arm + 2)
        return Fraction(uniforms, uniforms + 1) - posterior_mean

    world = {"prior": [(k + 1, 1) for k in range(arms)], "horizon": HORIZON[arms]}
    return world, tree(text, arms).regrets(likelihood, gap)


def worlds(text, arms):
    return [on_means(text, MEANS[arms]), on_priors(text, arms)]
