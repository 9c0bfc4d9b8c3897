"""One run at a time, jumping over stretches of pulls while keeping the step-by-step law.

Before a stretch, limits are set on the leader's losses, the other arms' wins and the pulls. The
rule bounds its chance of leaving the leader in any state within them. A geometric number of
decisions then surely follow the leader, and the next is a candidate, which the rule settles.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.randomness import subkey
from banditproof.model.compiled.variates import failures_before, fraction, next_key
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Part
from banditproof.model.rules.ties import lowest_tie
from banditproof.montecarlo import rare_starts, stretches
from banditproof.montecarlo.stretches import Decider, Limits

# A run's state between calls. HELD is an arm or -1; SIZE is the next stretch's decisions; LEADER is
# the rule's last free choice; WAIT counts single steps to take before trying a stretch again.
# WEIGHT and SHARE are those of rare_starts.py, and BEST is the run's largest mean. BEGUN is the
# WORK at which the run began, and ALLOWED how much it may take before its next roulette.
RUN, POINT, T, HELD, SIZE, WAIT, WORK, LEADER, WEIGHT, SHARE, BEST, BEGUN, ALLOWED = range(13)
STATE = ALLOWED + 1
_SHORTEST = 6.0


class Run(NamedTuple):
    """The run in progress."""

    counts: np.ndarray  # (2, arms): wins and losses
    state: np.ndarray
    stream: np.ndarray
    space: np.ndarray  # three stretches, for `stretches.cut`
    plan: np.ndarray  # what the rule's bound leaves for its candidate


class Scoring(NamedTuple):
    """Room for the rule to score one run."""

    keys: np.ndarray
    scores: np.ndarray
    scratch: np.ndarray


class Found(NamedTuple):
    regrets: np.ndarray  # (checkpoints, runs)
    weights: np.ndarray  # likewise
    finals: np.ndarray  # (runs, 2, arms): the last counts


class Setting(NamedTuple):
    seed: np.uint64
    first_run: int
    explore: float
    stays_on_wins: bool
    depth: float  # of the tilt
    allowed: float  # steps before a run's first roulette
    budget: float  # steps in one call
    score_params: RuleParams
    leaving_params: RuleParams


@jitable
def _is_tilted(counts: np.ndarray, state: np.ndarray, arm: int, mean: float, depth: float) -> bool:
    return rare_starts.is_tilted(mean, state[BEST], counts[0, arm] + counts[1, arm], depth)


@outlined
def _pull(
    counts: np.ndarray, state: np.ndarray, arm: int, mean: float, tilted: bool, stream: np.ndarray
) -> bool:
    luck = 1 - fraction(stream)
    won = luck < mean
    if tilted:
        reward, state[WEIGHT], state[SHARE] = rare_starts.tilted_pull(
            luck, mean, counts[0, arm], counts[1, arm], state[WEIGHT], state[SHARE]
        )
        won = reward == 1
    counts[0 if won else 1, arm] += 1
    state[T] += 1
    return won


@outlined
def _roulette(state: np.ndarray, stream: np.ndarray) -> None:
    """A tilted run can be stuck between equal arms, where nothing can be skipped. So each time a
    light run's work doubles, it is dropped or its weight is doubled, on the toss of a coin."""
    state[ALLOWED] *= 2
    if state[WEIGHT] <= 0.5:
        state[WEIGHT] *= 2.0 if fraction(stream) <= 0.5 else 0.0
        # Later wins can raise the weight to weight / (1 - share), which has to stay in bounds.
        state[SHARE] = min(state[SHARE], 1 - state[WEIGHT] / rare_starts.HEAVIEST)


@jitable
def _limits(size: float, leader: int, model: Decider, room: float) -> Limits:
    """Limits that a stretch of `size` decisions rarely passes."""
    means, explore, stays_on_wins = model
    mean, rival = means[leader], 0.0
    if explore:
        for arm in range(len(means)):
            rival = max(rival, means[arm] if arm != leader else 0.0)
    losses, wins, pulls = size * (1 - mean), size * explore / len(means) * rival, size
    spread = 1.0
    if stays_on_wins:
        spread = 1 / (1 - min(rival, 0.999))
        losses, wins, pulls = (
            size,
            wins * spread,
            (size + 4 * math.sqrt(size) + 4) / (1 - max(mean, min(rival, 0.999))),
        )
    elif losses:
        losses = min(size, np.ceil(losses + 3 * math.sqrt(losses)))
    # Where exploring is rare the others may not win at all, or a near rival would stop every jump.
    return losses, np.floor(wins + 4 * math.sqrt(2 * wins * spread)), min(np.ceil(pulls), room)


@cache
def skipping_kernel(
    score: Part, even_ties: bool, slack: float, bound: Part, candidate: Part
) -> Part:
    @outlined
    def decide(
        counts: np.ndarray, t: float, lane: Scoring, stream: np.ndarray, params: RuleParams
    ) -> int:
        """One decision by the rule itself."""
        keys, scores, scratch = lane
        arms, keys[0] = len(scores), next_key(stream)
        seen = counts.reshape(2, arms, 1)
        explore = score(seen[0], seen[1], t, keys, 1, scores, scratch, params)
        if explore and fraction(stream) <= explore:
            return math.ceil(fraction(stream) * arms) - 1
        best, chosen, ties = -math.inf, 0, 0
        for arm in range(arms):
            best = max(best, scores[arm, 0])
        for arm in range(arms):
            if scores[arm, 0] >= lowest_tie(best, slack):
                ties += 1
                chosen = (
                    arm if ties == 1 or (even_ties and fraction(stream) * ties <= 1) else chosen
                )
        return chosen

    @outlined
    def jump(run: Run, leader: int, room: float, model: Decider, params: RuleParams) -> int:
        """Take one stretch. Returns the arm that must be pulled next, or -1."""
        counts, state, stream, space, plan = run
        means, _, stays_on_wins = model
        while True:
            size = state[SIZE]
            if stays_on_wins:  # stay a few deviations short of the next checkpoint
                fit = room * (1 - means[leader])
                size = min(size, max(np.floor(fit - 2 * math.sqrt(fit)), 4.0))
            limits = _limits(min(size, room), leader, model, room)
            chance = bound(counts[0], counts[1], leader, limits, state[T], plan, params)
            # A bound above 1 cannot be thinned to the true chance, however short the stretch.
            if chance * max(min(size, room), 2.0) < 2 or (size <= _SHORTEST and chance < 0.3):
                break
            state[WORK] += 0.3
            if size <= _SHORTEST:
                state[WAIT] = 2
                return -1
            state[SIZE] = max(np.floor(min(size, room) * 0.6), _SHORTEST)
        if chance * size < 0.8 and size == state[SIZE] < room:
            state[SIZE] = np.ceil(size * 1.15)
        size, gap = min(size, room), failures_before(chance, stream)
        stretches.draw(space[1], min(size, gap), leader, model, stream)
        last = stretches.cut(space, leader, limits, stays_on_wins, stream)
        for arm in range(len(means)):
            counts[0, arm] += space[0, 0, arm]
            counts[1, arm] += space[0, 1, arm]
            room -= space[0, 0, arm] + space[0, 1, arm]
            state[T] += space[0, 0, arm] + space[0, 1, arm]
        if last >= 0 and room:
            wins = min(space[1, 0, last], room)
            losses = min(space[1, 1, last], room - wins)
            counts[0, last] += wins
            counts[1, last] += losses
            state[T] += wins + losses
            return last if stays_on_wins and not losses else -1
        if last < 0 and gap < size:
            return candidate(counts[0], counts[1], leader, chance, state[T], plan, stream, params)
        return last

    @kernel
    def simulate(
        run: Run,
        lane: Scoring,
        means: np.ndarray,
        checkpoints: np.ndarray,
        out: Found,
        setting: Setting,
    ) -> None:
        """Carry on for about `budget` steps."""
        seed, first_run, explore, stays_on_wins, depth, allowed, budget, _, _ = setting
        counts, state, stream = run.counts, run.state, run.stream
        regrets, weights, finals = out
        arms, budget = counts.shape[1], state[WORK] + budget
        while state[RUN] < regrets.shape[1] and state[WORK] < budget:
            at, point = int(state[RUN]), int(state[POINT])
            own = means[at % len(means)]
            if state[T] == 0:
                counts[:] = 0.0
                stream[0], stream[1] = subkey(seed, first_run + at), 0
                state[HELD], state[SIZE], state[WAIT] = -1, _SHORTEST, 2 * arms
                state[WEIGHT], state[SHARE], state[BEST] = 1.0, rare_starts.SHARE, max(own)
                state[BEGUN], state[ALLOWED] = state[WORK], allowed
            while state[T] < checkpoints[point] and state[WORK] < budget:
                if state[WORK] - state[BEGUN] > state[ALLOWED]:
                    _roulette(state, stream)
                if state[WEIGHT] == 0:
                    state[T] = checkpoints[point]
                    break
                room, arm, leader = (
                    checkpoints[point] - state[T],
                    int(state[HELD]),
                    int(state[LEADER]),
                )
                state[WORK] += 1
                if arm < 0:
                    if (
                        state[WAIT] <= 0
                        and not _is_tilted(counts, state, leader, own[leader], depth)
                        and not (stays_on_wins and own[leader] == 1)
                    ):
                        model = Decider(own, explore, stays_on_wins)
                        state[HELD] = jump(run, leader, room, model, setting.leaving_params)
                        state[WORK] += 2 + 4 * explore
                        continue
                    state[WAIT] -= 1
                    arm = decide(counts, state[T], lane, stream, setting.score_params)
                    state[LEADER] = arm
                tilted = _is_tilted(counts, state, arm, own[arm], depth)
                if stays_on_wins and not tilted:
                    wins = min(failures_before(1 - own[arm], stream), room)
                    counts[0, arm] += wins
                    counts[1, arm] += wins < room
                    state[T], state[HELD] = (
                        state[T] + wins + (wins < room),
                        -1 if wins < room else arm,
                    )
                else:
                    won = _pull(counts, state, arm, own[arm], tilted, stream)
                    state[HELD] = arm if won and stays_on_wins else -1
            if state[T] == checkpoints[point]:
                regrets[point, at], weights[point, at] = 0.0, state[WEIGHT]
                for arm in range(arms):
                    regrets[point, at] += (state[BEST] - own[arm]) * (
                        counts[0, arm] + counts[1, arm]
                    )
                    finals[at, 0, arm], finals[at, 1, arm] = counts[0, arm], counts[1, arm]
                state[POINT] += 1
                if state[POINT] == len(checkpoints):
                    state[RUN], state[POINT], state[T] = at + 1, 0, 0

    return simulate
