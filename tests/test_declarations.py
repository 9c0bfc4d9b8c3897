"""What a policy declares, against its definition. Engines trust declarations without looking."""

import math
from dataclasses import replace
from itertools import product

import net
import numpy as np
import oracle
import pytest

from banditproof.analysis.audit.replay import Hypothesis, replay
from banditproof.analysis.audit.subject import Runs
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.machines.layer import Field, Kind, Layer, Use, always_blind, names_no_arm
from banditproof.model.machines.machine import Machine
from banditproof.model.machines.shape import Shape
from banditproof.model.numbers.real import Real
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.classic import Family

PULLS, HORIZON = 24, 1000
WRAPPED = [form.format("thompson") for form in net.FORMS]
TEXTS = [*net.RULES, *WRAPPED, *net.VARIANTS, *net.TWICE]
SHAPED = net.with_arms(text for text in TEXTS if "thompson" in text or "batch" in text)


def as_declared(policy, history, arms):
    """The next chances, as the fast paths read the shape."""
    shape, rule = policy.shape, policy.plan(arms, HORIZON)
    if commitment := shape.commitment:
        left, cap = 0, commitment.cap
        for t, (arm, reward) in enumerate(history):
            own = oracle.counts(history[:t], arms)[arm]
            left = left or (commitment.length.exact(*own, t, Real) if commitment.length else cap)
            if reward and left == 1:
                cap = cap * commitment.terms[1] + commitment.terms[0]
            left = 0 if commitment.ends_on_loss and not reward else left - 1
        if left:
            return oracle.only(history[-1][0], arms)
    seen = oracle.counts(history[: len(history) // shape.batch * shape.batch], arms)
    return rule.floats(*Counts(*zip(*seen, strict=True)).arrays()).chances[:, 0]


def shape_holds(policy, arms):
    return follows(as_declared, policy, arms)


def follows(declaration, policy, arms):
    draw, runs = np.random.default_rng(0), 3
    pulled, rewards = draw.integers(arms, size=(PULLS, runs)), draw.random((PULLS, runs)) < 0.7
    played = Runs(pulled, rewards.astype(int), [0] * runs)
    for step in replay(Hypothesis(policy, policy.plan(arms, HORIZON), arms, 0, HORIZON), played):
        for run in range(runs):
            declared = declaration(policy, tuple(map(tuple, played.history(run, step.t))), arms)
            if np.abs(step.chances[:, run] - np.array(declared, float)).max() > 1e-11:
                return False
    return True


@pytest.mark.parametrize(("text", "arms"), [x for x in SHAPED if net.read(x[0]).shape])
def test_a_shape_says_what_the_layers_do(text, arms):
    assert shape_holds(net.read(text), arms)


def test_a_policy_without_layers_has_the_plain_shape():
    for policy in map(net.read, net.RULES):
        assert policy.shape == (None if policy.layer_plans else Shape())


def test_false_shapes_are_caught():
    persistent = net.read("persistent(thompson, cap=3)").shape
    never_ends_early = replace(persistent.commitment, ends_on_loss=False)
    for text, shape in [
        ("stay_after_loss(thompson)", net.read("persistent(thompson)").shape),
        ("persistent(thompson, cap=3)", Shape(commitment=never_ends_early)),
        ("persistent(thompson, cap=4)", persistent),
        ("delay(thompson, 2)", Shape(batch=2)),
    ]:
        assert not shape_holds(replace(net.read(text), shape=shape), 2)


def use_holds(layer, arms):
    """On random histories, with random chances from inside."""
    draw, runs = np.random.default_rng(0), 40
    machine = Machine([layer], Counts.none(arms), HORIZON, Floats())
    states = machine.start(runs)

    def outside(inner, t):
        return np.array(machine.act(states.take(np.arange(runs)), t, inner), float)

    for t in range(PULLS):
        one, other = draw.dirichlet(np.ones(arms), (2, runs)).transpose(0, 2, 1)
        never = np.vstack([np.zeros(runs), one[1:] / one[1:].sum(axis=0)])
        asked, given = machine.asked(states, t), outside(one, t)
        if t % layer.period == 0:
            held = one
        checks = [
            np.allclose(given.sum(axis=0), 1) and (given >= 0).all(),
            np.allclose(given[:, ~asked], outside(other, t)[:, ~asked]),
            layer.use is Use.MAGNIFIES or np.allclose(outside(never, t), outside(never + 1e-30, t)),
        ]
        if layer.use is Use.OVERRIDES:
            checks.append(np.allclose(given[:, asked], one[:, asked]))
        if layer.use is Use.MIXES:
            between = (given + 2 * outside(other, t)) / 3
            checks.append(np.allclose(outside((one + 2 * other) / 3, t), between))
        if layer.use is Use.HOLDS:
            checks += [(asked == (t % layer.period == 0)).all(), np.allclose(given, held)]
        machine.act(states, t, one)
        checks.append(np.allclose(outside(one, t), given))  # acting twice changes nothing
        if not all(checks):
            return False
        machine.observe(states, t, draw.integers(arms, size=runs), draw.integers(2, size=runs))
    return True


@pytest.mark.parametrize(("text", "arms"), net.with_arms([*net.RULES, *WRAPPED, *net.VARIANTS]))
def test_each_layer_uses_the_inner_chances_as_it_declares(text, arms):
    policy = net.read(text)
    assert all(use_holds(layer, arms) for layer in policy.layers(arms, HORIZON))


@pytest.mark.parametrize(
    ("text", "use"),
    [
        ("mix(thompson, 0.1)", Use.OVERRIDES),
        ("clip(thompson, 0.1)", Use.MIXES),
        ("delay(thompson, 2)", Use.HOLDS),
        ("temper(thompson, 0.1)", Use.ANYTHING),
    ],
)
def test_false_uses_are_caught(text, use):
    (layer,) = net.read(text).layers(3, HORIZON)
    assert not use_holds(layer._replace(use=use, period=2), 3)


def played(layer, arms, pulled, rewards, inner):
    """The machine, its states and its chances before each pull of these runs."""
    machine = Machine([layer], Counts.none(arms), HORIZON, Floats())
    states = machine.start(pulled.shape[1])
    for t in range(len(pulled)):
        before = states.take(np.arange(len(states)))
        machine.asked(states, t)
        yield machine, before, np.array(machine.act(states, t, inner), float)
        machine.observe(states, t, pulled[t], rewards[t])


def same_states(one, other, where=slice(None)):
    reals = zip(one.real, other.real, strict=True)
    same_reals = all(np.allclose(x[where], y[where]) for x, y in reals)
    return same_reals and np.array_equal(one.whole[where], other.whole[where])


def blindness_holds(layer, arms):
    """With other wins and other inner chances, a pull must leave the same fields."""
    draw, runs = np.random.default_rng(0), 60
    pulled, rewards = draw.integers(arms, size=(PULLS, runs)), draw.integers(2, size=(PULLS, runs))
    inner, other = draw.dirichlet(np.ones(arms), (2, runs)).transpose(0, 2, 1)
    for t, (machine, before, chances) in enumerate(played(layer, arms, pulled, rewards, inner)):
        blind, twin = machine.blind(before, t), before.take(np.arange(runs))
        machine.set_wins(twin, draw.integers(np.add(*machine.counts(twin)) + 1))
        alike = np.array_equal(machine.blind(twin, t), blind)
        alike &= np.array_equal(*(machine.asked(x, t)[blind] for x in (before, twin)))
        found = np.array(machine.act(twin.take(np.arange(runs)), t, inner), float)
        for states, given in ((before, inner), (twin, other)):
            machine.act(states, t, given)
            machine.observe(states, t, pulled[t], rewards[t])
            machine.set_wins(states, 0)
        alike &= np.allclose(found[:, blind], chances[:, blind])
        if not (alike and same_states(before, twin, blind)):
            return False
    return True


def renaming_holds(layer, arms):
    """Renaming the arms after some pulls must give the chances that renaming them first does."""
    draw, runs = np.random.default_rng(0), 60
    pulled, rewards = draw.integers(arms, size=(PULLS, runs)), draw.integers(2, size=(PULLS, runs))
    inner, order = draw.dirichlet(np.ones(arms), runs).T, np.roll(np.arange(arms), 1)
    plain = played(layer, arms, pulled, rewards, inner)
    renamed = played(layer, arms, np.argsort(order)[pulled], rewards, inner[order])
    for t, ((machine, states, chances), (_, wanted, theirs)) in enumerate(
        zip(plain, renamed, strict=True)
    ):
        machine.rename(states, np.repeat(order[:, None], runs, axis=1))
        filled = t >= layer.lag  # until then a queue holds arms that mean nothing
        if not np.allclose(chances[order], theirs) or (filled and not same_states(states, wanted)):
            return False
    return True


@pytest.mark.parametrize("text", [*net.RULES, *WRAPPED, *net.VARIANTS])
def test_what_a_layer_declares_that_it_ignores(text):
    for layer in net.read(text).layers(3, HORIZON):
        assert blindness_holds(layer, 3)
        assert not layer.rename or renaming_holds(layer, 3)


@pytest.mark.parametrize("text", ["open_loop(thompson)", "elimination(c=0)", "batch(thompson, 3)"])
def test_false_claims_to_ignore_wins_or_arms_are_caught(text):
    (layer,) = net.read(text).layers(3, HORIZON)
    assert not blindness_holds(layer._replace(blind=always_blind), 3)
    assert not renaming_holds(layer._replace(rename=names_no_arm), 3)


def sees_only_differences(rule):
    for wins, losses in product([(0, 0), (2, 0), (0, 1)], repeat=2):
        shifted = (
            Counts(tuple(x + more for x in wins), tuple(x + fewer for x in losses))
            for more, fewer in ((0, 0), (1, 0), (0, 1), (5, 3))
        )
        if len({tuple(rule.exact(*state.arrays()).chances[:, 0]) for state in shifted}) > 1:
            return False
    return True


def test_rules_that_declare_it_see_only_differences():
    rules = [net.read(text).plan(2, 30) for text in net.RULES]
    declaring = [rule for rule in rules if rule.differences_only]
    assert declaring and all(map(sees_only_differences, declaring))
    assert not sees_only_differences(net.read("thompson").plan(2, 30))


@pytest.mark.parametrize("text", [*net.RULES, *net.VARIANTS, "greedy([(1, 1), (2, 1)])"])
def test_what_a_rule_declares_of_its_symmetry_and_its_family(text):
    rule = net.read(text).plan(2, 30)
    families = {
        Family.THOMPSON: lambda classic: oracle.thompson(),
        Family.UCB1: lambda classic: oracle.ucb1,
        Family.EPSILON_GREEDY: lambda classic: oracle.egreedy(classic.epsilon),
    }
    for wins, losses in product([(0, 0), (1, 1), (2, 0), (1, 4)], repeat=2):
        chances = rule.floats(*Counts(wins, losses).arrays()).chances[:, 0]
        if rule.symmetric:
            swapped = rule.floats(*Counts(wins[::-1], losses[::-1]).arrays()).chances[:, 0]
            assert swapped[::-1] == pytest.approx(chances)
        if rule.classic:
            history = [(k, r) for k in (0, 1) for r in [1] * wins[k] + [0] * losses[k]]
            wanted = families[rule.classic.family](rule.classic)(history, 2)
            is_tie = wanted[0] == wanted[1] or not (wins[0] + losses[0]) * (wins[1] + losses[1])
            assert is_tie or chances == pytest.approx(wanted)


def test_what_the_analyses_read_from_a_shape():
    def regret(text):
        return net.on_means(text.format("greedy"), net.MEANS[2])[1]

    for form in [*net.FORMS, "persistent({}, cap=1)", "batch({}, size=1)", "delay({}, 0)"]:
        policy = net.read(form.format("greedy"))
        assert not policy.is_bare or regret(form) == regret("{}")
        assert not policy.stays_until_loss or regret(form) == regret("persistent({})")


def machine_of(layer, start=None):
    return Machine([layer], start or Counts.none(2), HORIZON, Floats())


@pytest.mark.parametrize("value", [-1, 2, 0.5, math.nan])
def test_state_that_does_not_fit_its_field_is_refused(value):
    def observe(arm, reward, state, seen, params):
        state[0] = value
        return arm, reward

    machine = machine_of(Layer(observe=observe, fields=(Field(Kind.WHOLE, most=1),)))
    with pytest.raises(BanditError, match="whole number from 0 to 1"):
        machine.observe(machine.start(), 0, 1, 1)


def test_a_layer_that_shares_the_counts_cannot_change_what_is_shown():
    machine = machine_of(Layer(observe=lambda arm, reward, *rest: (arm, 1 - reward)))
    with pytest.raises(BanditError, match="pass on"):
        machine.observe(machine.start(), 0, 1, 1)


def test_a_machine_cannot_start_inside_a_batch():
    (layer,) = net.read("batch(thompson, 3)").layers(2, HORIZON)
    assert machine_of(layer, Counts((1, 0), (1, 1))).first == 3
    with pytest.raises(BanditError, match="multiple of 3"):
        machine_of(layer, Counts((1, 0), (1, 0)))
