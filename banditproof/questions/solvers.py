"""`optimal` and `gittins`, each of which names both a command and a policy."""

from typing import overload

import numpy as np

from banditproof.analysis.estimates import ROUNDING, warn_if_wide
from banditproof.analysis.optimal import GittinsRow, optimal_row, read_state
from banditproof.analysis.options import OPTIONS
from banditproof.analysis.question import SIMULATION, read_question, read_threads
from banditproof.exact import gittins as indices
from banditproof.exact.bellman import policy as bellman
from banditproof.model import values
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import Number, Numbers, Priors
from banditproof.model.world import BetaPrior
from banditproof.progress import shown
from banditproof.results.optimum import Indices, Optimum


@overload
def optimal(
    prior: Priors | None = ..., discount: Number | None = ..., ties: str = ...
) -> Policy: ...
@overload
def optimal(
    prior: Priors | None = ...,
    discount: Number | None = ...,
    *,
    horizon: Numbers,
    arms: Number | None = ...,
    wins: Numbers | None = ...,
    losses: Numbers | None = ...,
    numbers: str | None = ...,
    digits: Number | None = ...,
    tolerance: Number | None = ...,
    threads: Number | None = ...,
) -> Optimum: ...
@shown()
def optimal(
    prior: Priors | None = None,
    discount: Number | None = None,
    ties: str = "even",
    *,
    horizon: Numbers | None = None,
    wins: Numbers | None = None,
    losses: Numbers | None = None,
    **options: Unread,
) -> Optimum | Policy:
    """The Bayes-optimal reward and regret at `horizon`. With no horizon, the policy itself.

    Pull t, from 0, weighs discount^t. With `wins` and `losses`, the rows also give each arm's
    value at that state.
    """
    prior = (1, 1) if prior is None else prior
    factor = values.probability("the discount", 1 if discount is None else discount)
    if horizon is None:
        if any(value is not None for value in (wins, losses, *options.values())):
            raise BanditError("give a horizon, such as horizon=100")
        return bellman.optimal(prior, factor, ties)
    if options.get("means") is not None:
        raise BanditError(
            "the optimum is under a prior, not means; for its regret on given means, "
            'use regret("optimal", means=...)'
        )
    question = read_question(horizon, {**options, "prior": prior})  # type: ignore[typeddict-item]
    question.refuse("optimal", *SIMULATION, "label", "load")
    if read_ties(ties) != "even":
        raise BanditError("ties do not change the optimum; leave out ties, or the horizon")
    (world,) = question.worlds
    assert isinstance(world, BetaPrior)
    problems = [
        bellman.read_problem(world.priors, world.arms, h, factor) for h in question.horizons
    ]
    state = None
    if wins is not None or losses is not None:
        shortest = min(problems, key=lambda problem: problem.horizon)
        state = read_state(wins, losses, shortest, world.names)
    # The largest goes first, so that a refusal comes at once.
    ordered = sorted(set(problems), key=lambda problem: -problem.horizon)
    rows = {
        p: optimal_row(p, question.numbers, question.threads, state, world.names) for p in ordered
    }
    kept = ("prior", "horizon", "numbers", "digits", "tolerance")
    settings = {key: value for key, value in question.settings([]).items() if key in kept}
    if state:
        settings |= {"wins": state.wins, "losses": state.losses}
    return Optimum(
        [rows[p] for p in problems],
        {"command": "optimal", **settings, "discount": values.show(factor)},
        question.threads,
    )


@shown()
def gittins(
    discount: Number,
    prior: Priors | None = None,
    *,
    table: Number | None = None,
    tolerance: Number | None = None,
    threads: Number | None = None,
) -> Indices:
    """The Gittins index of each prior; with `table`, of every later state too, up to that
    alpha + beta. The result also serves as the index policy."""
    factor, priors = (
        indices.read_discount(discount),
        values.beta_priors((1, 1) if prior is None else prior),
    )
    numbers = Floats(OPTIONS["tolerance"].value(tolerance))
    most = (
        None
        if table is None
        else values.within("the table's size", table, max(map(sum, priors)), 2000)
    )
    states = np.concatenate(
        [indices.states_up_to(p, 0 if most is None else int(most - sum(p))) for p in priors]
    )
    ends = indices.enclosures(states, factor, numbers.tolerance, read_threads(threads))
    warn_if_wide("an index", float(np.diff(ends).max()), numbers.tolerance, ROUNDING)
    rows = [
        GittinsRow(alpha, beta, low + indices.rounding(float(factor)), low, high)
        for (alpha, beta), (low, high) in zip(states.tolist(), ends.tolist(), strict=True)
    ]
    settings = {
        "command": "gittins",
        "discount": values.show(factor),
        "prior": [[values.show(x) for x in pair] for pair in priors],
        "table": None if most is None else values.show(most),
        "tolerance": numbers.tolerance,
    }
    return Indices(rows, settings)
