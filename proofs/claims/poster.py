"""The poster's mathematics."""

from fractions import Fraction
from itertools import pairwise, product
from math import comb, factorial

import sympy

from banditproof.exact.bellman.problem import Problem
from banditproof.exact.bellman.solve import optimal_value
from banditproof.model.numbers.systems import Floats
from banditproof.model.policies import kg
from banditproof.model.world import BetaPrior
from banditproof.proofs import cases
from banditproof.proofs.algebra import Ordered, same, x, y, z
from banditproof.proofs.verdicts import (
    POSTER,
    Finding,
    Rigour,
    claim,
    proved_if,
    refuted,
    supported,
    undecided,
)


@claim(
    "kg-closed-form",
    POSTER,
    '"We can then substitute in our values for these and come up with a decision determined by '
    'just the values of alpha and beta." (Knowledge Gradient)',
    "The decision also uses the pulls left, H - t, as the poster's own rule does.",
)
def kg_closed_form(rigour: Rigour) -> Finding:
    alpha, size, left = x, x + y, sympy.Symbol("left", positive=True)
    down, mean, up = alpha / (size + 1), alpha / size, (alpha + 1) / (size + 1)
    steps = {}
    edges = {
        "0": 0,
        "its mean after a loss": down,
        "its mean": mean,
        "its mean after a win": up,
        "1": 1,
    }
    for (lower, low), (upper, high) in pairwise(edges.items()):
        rival = Ordered(low + (high - low) * z / (1 + z))
        after_win, after_loss, now = (max(Ordered(p), rival).expression for p in (up, down, mean))
        gradient = mean * after_win + (1 - mean) * after_loss - now
        own = (Ordered(mean), Ordered(alpha), Ordered(size))
        step = (
            f"our formula equals the definition when the best other mean lies between {lower} and "
            f"{upper}"
        )
        try:
            index = kg.index_with_gradient(
                own, (rival, rival, Ordered(1)), (Ordered(left), Ordered(1))
            )
            steps[step] = same(index.expression, mean + left * gradient)
        except ArithmeticError:
            steps[step] = False
    return proved_if(
        "The policy's own code was run on symbols, for all alpha, beta > 0.",
        derived=steps,
        written={"Edges": "the formula also holds where two of those ranges meet"},
    )


UNIFORM_PRIORS = ((Fraction(1), Fraction(1)),) * 2
HEURISTICS = ("greedy", "edecay", "edecay(c=3.5)", "thompson", "kg", "kg(remaining=including)")


@claim(
    "optimal-beats-heuristics",
    POSTER,
    '"As we would expect dynamic programming is significantly better than all the heuristics." '
    "(Results)",
    "The setting is figure 4's: two arms with uniform means, at horizon 450. Significantly means "
    "that its exact reward is surely higher; the evidence gives the margin. We chose the "
    "schedules of edecay.",
)
def optimal_beats_heuristics(rigour: Rigour) -> Finding:
    world, horizon = BetaPrior(UNIFORM_PRIORS), 450
    most = horizon * world.best_mean(Floats())
    reward, low, high = optimal_value(Problem(UNIFORM_PRIORS, horizon), 1e-9, rigour.threads)
    others = (*HEURISTICS, *(("egreedy", "ucb1", "klucb") if rigour.thorough else ()))
    regrets = {text: cases.ends(cases.curve(text, world, horizon, rigour)) for text in others}
    closest = min(others, key=lambda text: regrets[text][0][-1])
    evidence = "\n".join(
        [
            f"Exactly, the optimal reward is {reward:.6f} and its regret {most - reward:.6f}. The "
            f"closest, {closest}, earns {(regrets[closest][0][-1] + reward - most) / reward:.2%} "
            "less. Regrets:",
            *(f"{text}: {ends[0][-1]:.6f}" for text, ends in regrets.items()),
        ]
    )
    if regrets[closest][0][-1] > most - low:
        return supported(evidence)
    if regrets[closest][1][-1] < most - high:
        return refuted(evidence, f"regret optimal '{closest}' --prior 1,1 --horizon {horizon}")
    return undecided(evidence)


def _states(arms: int, pulls: int) -> int:
    """The ways to share `pulls` among each arm's wins and losses."""
    return comb(pulls + 2 * arms - 1, 2 * arms - 1)


@claim(
    "bellman-impossible",
    POSTER,
    '"Although this is the optimal solution, by design it is highly time and memory consuming '
    'meaning it is physically impossible to use for large horizons." (Dynamic Programming)',
    "The poster does not say what is large. We chose the largest setting that it uses, five arms "
    "at horizon 1000 (figure 2), and take impossible to mean over an exabyte for one step of "
    "the recursion as printed.",
)
def bellman_impossible(rigour: Rigour) -> Finding:
    counted = all(
        _states(arms, pulls)
        == sum(sum(counts) == pulls for counts in product(range(pulls + 1), repeat=2 * arms))
        for arms in (2, 3)
        for pulls in range(5)
    )
    arms, horizon, solved = 5, 1000, rigour.either(450, 1000)
    layer = _states(arms, horizon - 1)
    exabytes = 8 * layer // (factorial(arms) * 10**18)
    reward = optimal_value(Problem(UNIFORM_PRIORS, solved), 1e-9, rigour.threads)[0]
    return (supported if counted and exabytes > 1 else undecided)(
        f"With K arms there are C(t + 2K - 1, 2K - 1) states after t pulls (checked by listing "
        f"them, for 2 and 3 arms up to t = 4). On {arms} arms at horizon {horizon} the last "
        f"decision has {layer:.1e} states, whose values take at least {exabytes} exabytes even "
        "if the order of the arms is ignored. That counts this recursion, and rules out no other "
        f"method.\nBeyond the claim, two arms are within reach: at horizon {solved} the optimal "
        f"reward is {reward:.6f}."
    )
