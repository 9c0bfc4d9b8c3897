"""Every compiled path against the oracle, and further on against the general chain."""

from dataclasses import replace

import net
import numpy as np
import pytest
from cases import THOROUGH, fixed
from test_net_definitions import check_close, check_interval, check_simulation

import banditproof as bp
from banditproof.exact import planner, prices
from banditproof.exact.paths.path import ExactJob
from banditproof.model.numbers.systems import Floats
from banditproof.montecarlo import paths, standings
from banditproof.montecarlo.composed.sources import Source, source_for
from banditproof.montecarlo.skipping import can_skip, simulate_skipping

FURTHER = {2: 40, 3: 10}  # more than a tile or a vector holds, on two arms


def further(policy, arms):
    """By the general chain, whatever the policy declares."""
    world = {"means": net.MEANS[arms], "horizon": FURTHER[arms]}
    if policy.layer_plans and arms == 2:
        world["horizon"] = 21  # what the layers remember multiplies the states
    chain = bp.regret(replace(policy, shape=None), method="exact", tolerance=1e-10, **world)
    return world, chain.curve


@pytest.mark.parametrize(("text", "arms"), net.COMPILED)
@pytest.mark.heavy(keep_every=7)
def test_the_kernels(text, arms):
    policy = net.read(text)
    for world, truth in net.worlds(text, arms):
        check_interval(policy, world, truth)
        check_simulation(policy, world, truth)
    if policy.shape:
        world, chain = further(policy, arms)
        check_simulation(policy, world, chain.values)
        tuned = bp.regret(policy, method="exact", **world).curve
        assert (tuned.low <= chain.high).all() and (chain.low <= tuned.high).all()
        assert np.abs(tuned.arm_chances - chain.arm_chances).max() < 1e-9


@pytest.mark.parametrize(("text", "arms"), net.IN_BLOCKS)
@pytest.mark.heavy(keep_every=0)
def test_the_compiled_chain(text, arms, in_blocks):
    """Equal means let it merge arms."""
    policy, equal = net.read(text), [net.MEANS[arms][0], *net.MEANS[arms][: arms - 1]]
    for world, truth in [*net.worlds(text, arms), net.on_means(text, equal[::-1])]:
        check_interval(policy, world, truth)


@pytest.mark.parametrize(("text", "arms"), net.UNDECLARED)
@pytest.mark.heavy
def test_simulation_without_the_declared_shape(text, arms):
    for world, truth in net.worlds(text, arms):
        check_simulation(replace(net.read(text), shape=None), world, truth)


@pytest.mark.parametrize(
    ("text", "arms"), [case for case in net.COMPILED if can_skip(net.read(case[0]), case[1])]
)
@pytest.mark.heavy(keep_every=20)
def test_skipping(text, arms):
    policy = net.read(text)
    world, chain = further(policy, arms)
    pulls = np.array([net.HORIZON[arms], world["horizon"]])
    runs = 100_000 if THOROUGH else 20_000
    (found,) = simulate_skipping([policy], fixed(*world["means"]), pulls, runs).regrets
    check_close(found.mean, found.stderr, chain.values[pulls])


@pytest.mark.parametrize("text", ["thompson", "egreedy", "ucb1"])
@pytest.mark.heavy
def test_standings(text, monkeypatch):
    monkeypatch.setattr(standings, "pays", lambda *job: True)
    policy = net.read(text)
    for world, truth in net.worlds(text, 3):
        check_simulation(policy, world, truth)
    world, chain = further(policy, 3)
    check_simulation(policy, world, chain.values)


def test_the_net_reaches_every_path(monkeypatch):
    exact, simulated, sources = set(), set(), set()
    with monkeypatch.context() as patch:  # as in test_net_schemes.py
        patch.setattr(prices, "WORTH_COMPILING", 0)
        for policy in map(net.read, net.SCHEMED):
            exact.add(planner.path_for(ExactJob(policy, fixed(*net.MEANS[2]), 6, Floats())))
        long = ExactJob(net.read("clip(thompson, low=0.3)"), fixed(0.6, 0.8), 1000, Floats())
        exact.add(planner.path_for(long))
    for text, arms in net.COMPILED:
        policy, horizon = net.read(text), net.HORIZON[arms]
        exact.add(planner.path_for(ExactJob(policy, fixed(*net.MEANS[arms]), horizon, Floats())))
        simulated.add(path := paths.path_for(policy, arms, horizon))
        if path is paths.Path.COMPOSED:
            sources.add(source_for(policy.plan(arms, horizon), arms, policy.layers(arms, horizon)))
    # The path for long jobs is beyond the oracle, so tests/test_retiring.py holds it to the others.
    exact.add(planner.path_for(ExactJob(net.read("thompson"), fixed(0.8, 0.6), 1000, Floats())))
    # The compiled chain takes no job so short, unless it is made to.
    exact.add(planner.path_for(ExactJob(bp.thompson(), fixed(*net.MEANS[3]), 99, Floats())))
    simulated.add(paths.Path.STANDINGS)  # it pays only on more arms, so `test_standings` forces it
    assert (exact, simulated) == (set(planner.PATHS), set(paths.Path))
    assert sources >= set(Source) - (set() if THOROUGH else {Source.FIRST_CHANCES})
