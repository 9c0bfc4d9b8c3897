"""What the general chain costs: its moves and its widest stage, counted or bounded, and priced."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from banditproof.exact import prices, urns
from banditproof.exact.chain import Chain
from banditproof.exact.paths.path import ExactJob
from banditproof.exact.paths.watching import Meter, Work
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import moves_in
from banditproof.exact.state_counts import COUNTLESS, StateCounts, state_counts
from banditproof.exact.state_table import state_bytes
from banditproof.model.machines.layer import Kind, Layer, Use
from banditproof.model.numbers.systems import Floats
from banditproof.model.world import FixedMeans


def move_seconds(job: ExactJob) -> float:
    layers = job.policy.layers(job.world.arms, job.horizon)
    each_move = job.outline.effort.move + len(layers) * prices.LAYER_MOVES
    if not job.policy.shape:
        reals = sum(field.kind is Kind.REAL for layer in layers for field in layer.fields)
        each_move += reals * prices.REAL_FIELD_MOVES
    return prices.MOVE_SECONDS * each_move


def priced(job: ExactJob, work: Work) -> Cost:
    arms, rule, depth = job.world.arms, job.outline, len(job.policy.layer_plans)
    each_pull = prices.PULL_SECONDS + arms * prices.PULL_SECONDS_AN_ARM
    each_state = state_bytes(arms, job.numbers, job.horizon, rule.denominators_grow)
    if not job.policy.shape:
        layers = job.policy.layers(arms, job.horizon)
        kinds = [field.kind for layer in layers for field in layer.fields]
        reals = kinds.count(Kind.REAL)
        each_pull += depth * arms * prices.ENCLOSED_PULL_SECONDS
        each_state += (arms + reals) * prices.ENCLOSURE_BYTES
        each_state += kinds.count(Kind.WHOLE) * prices.WHOLE_FIELD_BYTES
    seconds = work.moves * move_seconds(job) + job.horizon * each_pull
    return Cost(seconds, work.widest * each_state)


def most_work(job: ExactJob) -> Work:
    arms, horizon = job.world.arms, job.horizon
    step, states = most_states(job, state_counts(job.world, max(horizon - 1, 0), job.in_floats))
    times, choices = step * np.arange(len(states)), np.full(len(states), arms)
    if urn := urns.in_place_of_held_chances(job.policy.layers(arms, horizon), horizon)[1]:
        choices = np.minimum(urn.size - times % urn.size, (horizon - times).clip(1, arms))
    moves = states * (choices + prices.ASKING_MOVES * arms)
    in_all = step * moves.sum() - (1 - prices.LAST_MOVE_SHARE) * moves[-1]
    return Work(float(in_all), float(states.max()))


def most_states(job: ExactJob, vectors: StateCounts) -> StateCounts:
    """Each vector of the rule's counts comes with every value that the layers' states can have."""
    arms, horizon, (step, states) = job.world.arms, job.horizon, vectors
    layers, urn = urns.in_place_of_held_chances(job.policy.layers(arms, horizon), horizon)
    clock = times = step * np.arange(len(states))
    states = states[(times - sum(layer.lag for layer in layers)).clip(0) // step]
    for layer in layers:
        kinds = [float(min(_variety(layer, arms, t, step), 10**50)) for t in clock.tolist()]
        states, clock = np.minimum(states * kinds, COUNTLESS), (clock - layer.lag).clip(0)
    # However many values the layers could hold, a history fixes all but the urn's.
    histories = np.exp(np.minimum(times * math.log(2 * arms), math.log(COUNTLESS)))
    states = np.minimum(states, histories * (min(urns.count(arms, urn.size), 1e50) if urn else 1))
    return StateCounts(step, states)


def _variety(layer: Layer, arms: int, t: int, step: int) -> float:
    """As the layer declares, or else all that its fields can hold and its histories can bring."""
    if layer.use is Use.HOLDS and step == 1:  # a longer step might meet only the batches' starts
        t = t % layer.period if t >= layer.period else 0  # the first chances are the same for all
    if layer.variety:
        return layer.variety(t)
    histories = (2 * arms) ** min(t, 200)
    if any(field.kind is Kind.REAL for field in layer.fields):
        return histories
    return min(math.prod(field.most + 1 for field in layer.fields), histories)


def in_floats(job: ExactJob) -> Chain:
    """The job's chain in floats, which reach the same states sooner."""
    world, floats = job.world, job.floats if job.in_floats else Floats(0)
    if isinstance(world, FixedMeans) and world.symbols:
        world = replace(world, means=(0.5,) * world.arms)
    return Chain(job.policy, world, job.horizon, floats)


def _work_by_each_pull(job: ExactJob) -> Iterator[Work]:
    chain = in_floats(job)
    arms, urn, floats = job.world.arms, chain.chooser.urn, replace(job, numbers=chain.numbers)
    stages, moves, widest, coming = iter(chain), 0.0, 0.0, 1.0
    with chain.numbers.working():
        for t in range(job.horizon):
            if urn and t % urn.size == 0:
                coming *= min(urns.count(arms, min(urn.size, job.horizon - t)), 10**50)
            at_worst = Work(moves + prices.ASKING_MOVES * arms * coming, coming)
            if not priced(replace(floats, horizon=t), at_worst).within(prices.DEAREST_WATCH):
                return
            stage = next(stages)
            made, widest = moves_in(stage), max(widest, len(stage.mass))
            yield Work(moves + prices.LAST_MOVE_SHARE * made, widest)
            moves += made
            coming = sum(len(move.won) + len(move.lost) for move in stage.moves)


METER = Meter(most_work, priced, _work_by_each_pull)
