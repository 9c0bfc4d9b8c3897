"""The chance of an event after each decision, observed on the forward chain."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from banditproof.exact.chain import Chain
from banditproof.exact.pulls import total
from banditproof.exact.state_table import state_bytes
from banditproof.model.kinds import Value
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans

Event = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of wins and losses


def pulls_needed(policy: Policy, world: FixedMeans, decisions: int) -> int:
    """Enough for the decisions to end, but for a chance below e^-30 (Chernoff's bound)."""
    if not policy.stays_until_loss:
        return decisions
    slowest = max(mean for mean in world.means if mean < 1)
    return math.ceil((decisions + math.sqrt(60 * decisions) + 60) / (1 - slowest))


def work(policy: Policy, world: FixedMeans, decisions: int) -> tuple[float, float]:
    """A rough count of two arms' states, from the spread of their wins; and the bytes needed."""
    pulls, root = pulls_needed(policy, world, decisions), decisions**0.5
    if policy.stays_until_loss:
        spreads = (1 + (4 * root + 10) * float(m / (1 - m)) for m in world.means if m < 1)
        states = decisions**2 / 2 * math.prod(spreads) + 1000 * pulls
    else:
        states = decisions**2 / 2 * min(decisions / 3, 7 * root) ** 2
    return states, 4 * states / max(pulls, 1) * state_bytes(2, Floats(), pulls, False)


def event_chances(
    policy: Policy,
    world: FixedMeans,
    limits: tuple[int, int],
    numbers: NumberSystem,
    events: Sequence[Event],
) -> tuple[np.ndarray, Value]:
    """For each event and d, the chance that decision d ends with the event true; and the mass
    left unaccounted for, by which each chance may be larger. `limits` is (decisions, pulls).

    A plain policy decides at every pull. Under persistence with no cap each decision ends with
    one loss, so the losses count the decisions.
    """
    assert policy.is_bare or policy.stays_until_loss, "its counts do not tell its decisions"
    decisions, pulls = limits
    stays_on_wins = policy.stays_until_loss
    endless = [arm for arm in range(world.arms) if stays_on_wins and world.means[arm] == 1]

    def made(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        return losses.sum(axis=0, dtype=int) + (0 if stays_on_wins else wins.sum(axis=0, dtype=int))

    with numbers.working():
        chain = Chain(policy, world, pulls, numbers)
        chances = np.full((len(events), decisions + 1), numbers.of(0), numbers.dtype)
        for stage in chain:
            done = made(stage.wins, stage.losses)
            counts = stage.wins.astype(np.int64), stage.losses.astype(np.int64)
            for event, row in zip(events, chances, strict=True):
                counted = chain.deciding(stage.t) & event(*counts)
                np.add.at(row, done[counted], stage.mass[counted])
            going = (done < decisions) & ~stage.wins[endless].any(axis=0)
            if not going.any():
                break
            chain.stop(~going)
        return chances, total(stage.mass[going]) + (stage.dropped or 0)
