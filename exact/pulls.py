"""What each pull does on average, and how to read that off the general chain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from banditproof.exact.allowance import Trace
from banditproof.exact.chain import Chain
from banditproof.exact.choices import Chooser
from banditproof.exact.prices import ASKING_MOVES, LAST_MOVE_SHARE
from banditproof.exact.stages import Stage
from banditproof.model.numbers.accuracy import Form
from banditproof.model.numbers.systems import Floats
from banditproof.model.world import FixedMeans

PULL_ROUNDINGS = 3  # the chain takes 1 - c and multiplies by two chances
_URN_ROUNDINGS = 5

Reached = Callable[[int], None]  # is told how many pulls are done


@dataclass(frozen=True)
class Pulls:
    """One entry for each pull from the start to the horizon."""

    arm_chances: np.ndarray  # (pulls, arms)
    rewards: np.ndarray  # needed only under a prior
    dropped: np.ndarray  # mass that is missing from this pull
    doubted: np.ndarray  # mass that may have been sent the wrong way by now
    work: float  # in moves of the chain, or in cells of a tuned path
    peak: float  # the most states in a stage, or on a tuned path the most bytes
    trace: Trace
    # If states were retired: from this pull on, the most pulls that those retired just before it
    # may take from each arm, beyond what `arm_chances` says. (pulls, arms)
    strayed: np.ndarray | None = None


def unheeded(pull: int) -> None:
    return


def observe(chain: Chain, reached: Reached = unheeded) -> Pulls:
    pulls, dtype = chain.horizon - chain.start.t, chain.numbers.dtype
    chances = np.zeros((pulls, chain.arms), dtype)
    rewards, doubted, dropped = np.zeros(pulls, dtype), np.zeros(pulls, dtype), np.zeros(pulls)
    work = widest = 0.0
    for pull, stage in zip(range(pulls), chain, strict=False):
        chances[pull] = [total(move.flow) for move in stage.moves]
        if not isinstance(chain.world, FixedMeans):
            rewards[pull] = sum(total(move.won) for move in stage.moves)
        dropped[pull], doubted[pull] = stage.dropped, stage.doubted
        work += moves_in(stage) * (LAST_MOVE_SHARE if pull == pulls - 1 else 1)
        widest = max(widest, len(stage.mass))
        reached(pull)
    trace = chain_trace(chain)
    if isinstance(chain.numbers, Floats) and chain.policy.shape and trace.batch == 1:
        trace = trace._replace(contested=contested_flow(trace.form, chances))
    return Pulls(chances, rewards, dropped, doubted, work, widest, trace)


def moves_in(stage: Stage) -> float:
    asking = ASKING_MOVES * len(stage.moves) * len(stage.mass)
    return asking + sum(len(move.flow) for move in stage.moves)


def chain_trace(chain: Chain) -> Trace:
    """Of a chain that has run. Regret does not need it to make the states after its last pull."""
    arrivals = np.zeros(chain.horizon - chain.start.t, int)
    arrivals[: len(chain.arrivals)] = chain.arrivals
    return trace_of(chain.chooser, arrivals)


def trace_of(chooser: Chooser, arrivals: np.ndarray) -> Trace:
    roundings = PULL_ROUNDINGS + (_URN_ROUNDINGS if chooser.urn else 0)
    batch = chooser.urn.size if chooser.urn else 1
    return Trace(chooser.form, roundings, arrivals=arrivals, batch=batch)


def contested_flow(form: Form, arm_chances: np.ndarray) -> np.ndarray:
    """In each state, the flow that avoids any one arm is at least the contested flow. For rows,
    that arm must be arm 0."""
    if form is Form.ROWS:
        return arm_chances[:, 1]
    return np.sort(arm_chances, axis=1)[:, :-1].sum(axis=1)


def total(terms: np.ndarray) -> Any:
    """A sum by pairs, which keeps the fractions and polynomials in between short."""
    while terms.dtype == object and len(terms) > 2:
        terms = np.append(terms[:-1:2] + terms[1::2], terms[len(terms) & ~1 :])
    return terms.sum()
