"""What the compiled chain costs. Its work is in cells, and the layers' work on a group of cells
counts as some cells more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from banditproof.exact import pilots, prices, urns
from banditproof.exact.compiled.chain import FLOWS_A_TASK, TASKS_A_ROUND, CompiledChain
from banditproof.exact.compiled.choosing import computes
from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.exact.paths.chain_cost import most_states
from banditproof.exact.paths.general import GeneralChain
from banditproof.exact.paths.path import ExactJob, Wanted
from banditproof.exact.paths.watching import Meter, Work, from_its_start
from banditproof.exact.prices import Cost
from banditproof.exact.state_counts import state_counts
from banditproof.model.machines.layer import Kind, Layer, always_blind, never_asks
from banditproof.model.world import FixedMeans


def chain_for(job: ExactJob) -> CompiledChain:
    return CompiledChain(job.merging, job.world, job.horizon, job.floats, job.start)


def _layers(job: ExactJob) -> list[Layer]:
    layers = job.policy.layers(job.world.arms, job.horizon)
    return urns.in_place_of_held_chances(layers, job.horizon)[0]


def _cell_moves(job: ExactJob) -> float:
    """For each arm of a cell, where a simple rule alone has 1."""
    layers = _layers(job)
    if any(layer.asks is never_asks for layer in layers):  # then all a group's cells choose alike
        return 1
    in_layers = sum(map(computes, layers)) * prices.ENCLOSED_CELL_MOVES
    if job.world.arms == 2 and job.outline.has_rows:  # whose chances serve many blocks
        return 1 + in_layers
    effort = job.outline.effort
    in_nodes = job.horizon / prices.PULLS_A_QUADRATURE_MOVE if effort.integrates else 0
    return effort.move + in_nodes + in_layers


def _work(job: ExactJob, cells: np.ndarray, groups: np.ndarray, step: int = 1) -> Work:
    """From the counts at each multiple of `step` pulls."""
    arms, layers = job.world.arms, _layers(job)
    reals = sum(field.kind is Kind.REAL for layer in layers for field in layer.fields)
    weight = prices.GROUP_CELLS + arms * prices.GROUP_CELLS_AN_ARM
    weight += (len(layers) + 3 * reals) * prices.GROUP_CELLS_A_LAYER
    moves = arms * (cells * _cell_moves(job) + groups * weight)
    widest = cells + groups * (2 + 2 * arms + 2 * reals)
    in_all = step * moves.sum() - (1 - prices.LAST_MOVE_SHARE) * moves[-1:].sum()
    return Work(float(in_all), float(widest.max(initial=0)))


def work_done(job: ExactJob, chain: CompiledChain) -> Work:
    return _work(job, *np.array(chain.sizes, float).reshape(-1, 2).T)


def most_work(job: ExactJob) -> Work:
    """A block has one cell where each arm's wins are sure, so such a world counts the blocks."""
    last, symmetry = max(job.horizon - 1, 0), Symmetry.of(job.merging, job.world, job.start)
    step, cells = most_states(job, state_counts(job.world, last, True, (), symmetry))
    if not all(layer.blind is always_blind for layer in _layers(job)):
        return _work(job, cells, cells, step)
    sure = FixedMeans((Fraction(1),) * job.world.arms)
    blocks = most_states(job, state_counts(sure, last, True, (), symmetry)).after
    return _work(job, cells, np.minimum(blocks, cells), step)


def priced(job: ExactJob, work: Work) -> Cost:
    """The flows of a round wait at once, and those of about two numbers of pulls of arm 0."""
    arms, layers = job.world.arms, len(job.policy.layer_plans)
    each_pull = (
        prices.COMPILED_PULL_SECONDS * (1 + layers) + arms * prices.COMPILED_PULL_SECONDS_AN_ARM
    )
    seconds = work.moves * prices.CELL_MOVE_SECONDS + job.horizon * each_pull
    nearby = work.widest * 4 * arms / max(job.horizon, 1)
    waiting = min(work.widest, FLOWS_A_TASK * TASKS_A_ROUND / arms + nearby)
    size = work.widest * prices.CELL_BYTES + waiting * arms * prices.FLOW_BYTES
    if job.wanted is Wanted.FINAL:
        endings = arms * min(work.widest, state_counts(job.world, job.horizon, True).at_last)
        seconds += endings * prices.ENDING_SECONDS
        size = max(size, endings * prices.ENDING_BYTES)
    return Cost(seconds, size + 1)  # never 0, since pilots divide


def _work_by_each_pull(job: ExactJob) -> Iterator[Work]:
    chain, arms = chain_for(job), job.world.arms
    urn, pulls, work = chain.chooser.urn, chain.pulls(lambda part: None, 1), Work(1, 1)
    with chain.numbers.working():
        for t in range(job.horizon):
            blocks, growth = sum(len(x.keys) for x in chain.stored), 2.0 * arms
            if urn and t % urn.size == 0:
                growth *= min(urns.count(arms, min(urn.size, job.horizon - t)), 10**50)
            cells = sum(len(x.mass) for x in chain.stored)
            coming = _work(job, np.array([cells * growth]), np.array([blocks * growth]))
            at_worst = Work(work.moves + coming.moves, coming.widest)
            if not priced(replace(job, horizon=t), at_worst).within(prices.DEAREST_WATCH):
                return
            next(pulls)
            yield (work := work_done(job, chain))


METER = Meter(most_work, priced, _work_by_each_pull)


@dataclass(frozen=True)
class _Pilots:
    """Their size is in proportion to the widest stage, as it is in small jobs, so that a share of
    the ceiling means the same at any horizon."""

    def ceiling(self, job: ExactJob) -> Cost:
        return self._cost(job, most_work(job))

    def pilot(self, job: ExactJob) -> Cost:
        chain = chain_for(job)
        for _ in chain.pulls(lambda part: None, 1):
            pass
        return self._cost(job, work_done(job, chain))

    def _cost(self, job: ExactJob, work: Work) -> Cost:
        return Cost(priced(job, work).seconds, work.widest * _small_job_bytes(job) + 1)


def _small_job_bytes(job: ExactJob) -> float:
    return prices.CELL_BYTES + job.world.arms * prices.FLOW_BYTES


def estimate(job: ExactJob) -> Cost:
    most, of_pulls = most_work(job), replace(job, policy=job.merging, wanted=Wanted.PULLS)
    if priced(job, most).seconds > prices.HOPELESS_SECONDS:
        general = GeneralChain()
        shares = np.divide(general.estimate(of_pulls), general.ceiling(of_pulls))
        if (rough := priced(job, Work(*(shares * most)))).seconds > prices.HOPELESS_SECONDS:
            return rough
    if not job.policy.shape:
        return from_its_start(METER, job)
    each_pull = priced(replace(of_pulls, horizon=1), Work(0, 0)).seconds
    seconds, size = pilots.scaled_up(_Pilots(), of_pulls, each_pull)
    in_moves = max(seconds - priced(of_pulls, Work(0, 0)).seconds, 0)
    return priced(job, Work(in_moves / prices.CELL_MOVE_SECONDS, size / _small_job_bytes(job)))
