"""The optimal value, by whichever solver suits the problem."""

import numpy as np

from banditproof.exact.bellman.band import Band
from banditproof.exact.bellman.in_floats import solve_in_floats
from banditproof.exact.bellman.problem import Problem


def optimal_value(problem: Problem, tolerance: float, threads: int) -> tuple[float, float, float]:
    """The value in floats, and an interval that holds it."""
    rounding = float(problem.rounding(np.array(problem.horizon)))
    if len(problem.priors) > 2:
        value, rounding, cut = solve_in_floats(problem, threads), 3 * rounding, 0.0
    else:
        cut = max(0.9 * (tolerance - 2 * rounding), tolerance / 10) if problem.horizon else 0.0
        value = Band(problem, cut or 1).solve(threads)
    return value, value - rounding, value + rounding + cut
