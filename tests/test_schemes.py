"""What a scheme and its filters declare, against the layers' definitions."""

from dataclasses import dataclass, replace
from fractions import Fraction

import net
import numpy as np
import oracle
import pytest
from flint import arb, ctx, fmpq
from test_accuracy import compiled_rows
from test_declarations import HORIZON, TEXTS, as_declared, follows

from banditproof.analysis.policy_text import read_policy
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.vectors import aligned_zeros
from banditproof.model.machines.filtered import folded
from banditproof.model.machines.layer import Kind, passes_on
from banditproof.model.machines.scheme import Filter, Scheme
from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form
from banditproof.model.numbers.real import Real
from banditproof.model.policy import Policy
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, Decisions, FineRows, Rows, Rule
from banditproof.model.rules.stateless import nothing_to_open

SCHEMED = [text for text in [*TEXTS, *net.THRICE] if net.accepts(text, 2) and net.read(text).wider]


def by_its_scheme(policy, history, arms):
    """The next chances, as the tuned paths read the scheme."""
    scheme, pulls = policy.scheme, [sum(own) for own in oracle.counts(history, arms)]
    if min(pulls) < scheme.balanced:
        return [(n == min(pulls)) / pulls.count(min(pulls)) for n in pulls]
    shown = history[: max(len(history) - scheme.delay, 0)]
    return as_declared(replace(folded(policy), shape=scheme.shape), shown, arms)


@pytest.mark.parametrize("text", dict.fromkeys([*net.SCHEMED, *SCHEMED]))
@pytest.mark.heavy(keep_every=5)
def test_a_scheme_says_what_the_layers_do(text):
    policy = net.read(text)
    assert policy.shape is None and follows(by_its_scheme, policy, 2)
    layers = policy.layers(2, HORIZON)[::-1]
    for layer in (layers[place] for place, _ in policy.scheme.filters):
        assert layer.observe is passes_on and not layer.lag and layer.period == 1
        assert all(field.kind is Kind.SCRATCH for field in layer.fields)


@pytest.mark.parametrize("text", [x for x in dict.fromkeys(SCHEMED) if x.count("(") == 1])
def test_filters_treat_the_arms_alike_and_let_no_state_retire(text):
    rule = folded(net.read(text)).plan(2, HORIZON)
    wins, losses = np.array([[0, 1, 5], [4, 1, 0]]), np.array([[1, 3, 0], [0, 0, 0]])
    swapped = rule.floats(wins[::-1], losses[::-1]).chances
    assert swapped[::-1] == pytest.approx(rule.floats(wins, losses).chances)
    assert rule.settling() is None


@pytest.mark.parametrize(
    ("text", "scheme"),
    [
        ("delay(thompson, 2)", Scheme(delay=3)),
        ("burn_in(delay(thompson, 2), 3)", Scheme(((1, Filter()),), delay=2)),
        ("delay(burn_in(thompson, 3), 2)", Scheme(delay=2, balanced=3)),
        ("temper(delay(thompson, 2), 2, ramp=true)", Scheme(((1, Filter()),), delay=2)),
    ],
)
def test_false_schemes_are_caught(text, scheme):
    assert not follows(by_its_scheme, replace(net.read(text), wider=scheme), 2)


@jitable
def _listed(block, row, scratch, chances):
    for column in range(block.columns):
        scratch[CHANCE, column] = chances[column]
    return False


@dataclass
class Listed(Rule):
    """The wins of arm 0 pick its chance from a list. Its rows are as wrong as it declares."""

    name = "listed"
    signed: np.ndarray  # as in `FineRows`
    error: float

    def exact(self, wins, losses, real=Real):
        smaller = np.array([fmpq(*abs(x).as_integer_ratio()) for x in self.signed[wins[0]]])
        first = np.where(np.signbit(self.signed[wins[0]]), 1 - smaller, smaller)
        return Decisions(np.stack([first, 1 - first]), np.zeros(len(first), bool))

    def accuracy(self, form, pulls):
        return Accuracy(self.error + UNIT)

    def rows(self):
        first = np.where(np.signbit(self.signed), 1 + self.signed, self.signed)
        return Rows(nothing_to_open, _listed, (first + self.error).clip(0, 1))

    def fine_rows(self):
        rows = Rows(nothing_to_open, _listed, self.signed * (1 + self.error))
        return FineRows(rows, lambda pulls: self.error and self.error + 2 * UNIT)


def worst_share_of_the_allowance(text, error):
    draw, count, t = np.random.default_rng(0), 256, 700
    smaller = np.append(draw.random(count // 2) / 2, np.exp(-(550 ** draw.random(count // 2))))
    smaller[:4] = 0, 0, 0.5, 0.5
    signed = smaller * np.resize([1.0, -1.0], count)
    listed = Policy("listed", lambda arms, horizon: Listed(signed, error))
    rule = folded(read_policy(text, {"listed": lambda: listed})).plan(2, HORIZON)
    rows = rule.rows()
    scratch, block = (
        aligned_zeros(rows.scratch[0], count),
        StateBlock(count, t - count, 0, count, 9),
    )
    assert not compiled_rows(rows.open, rows.fill)(block, 1, scratch, rows.params)[0]
    wins = np.stack([np.arange(count), np.full(count, 9)])
    with ctx.workprec(200):
        truth = rule.exact(wins, np.array([[count], [t - count]]) - wins).chances
        missed = [abs(float(arb(x) - y)) for x, y in zip(scratch[CHANCE], truth[0], strict=True)]
        absolute, relative = rule.accuracy(Form.ROWS, np.array(t))
        return max(missed / (absolute + relative * truth.astype(float).min(axis=0)))


FILTERS = [
    *(f"clip(listed, {low})" for low in (0.1, 1e-9, Fraction(1, 3))),
    *(f"mix(listed, {share})" for share in (0.1, 1e-9, 0.9)),
    *(f"temper(listed, {power})" for power in (1.1, 30, 0.9, 0.5, 0.3, 0.01, "7, ramp=true")),
    "burn_in(listed, 5)",
    "temper(clip(listed, 1e-30), 0.3)",
    "temper(mix(listed, 1e-30), 0.3)",
    "temper(temper(listed, 0.9), 0.01)",
    "clip(temper(listed, 0.3), 0.1)",
]


@pytest.mark.parametrize("text", FILTERS)
@pytest.mark.heavy
def test_filters_are_as_accurate_as_they_declare(text):
    assert max(worst_share_of_the_allowance(text, error) for error in (0.0, 2.0**-30)) <= 1 + 1e-6


@pytest.mark.parametrize(("member", "error"), [("gain", 2.0**-30), ("rounding", 0.0)])
@pytest.mark.heavy
def test_a_filter_that_declares_too_little_is_caught(member, error, monkeypatch):
    monkeypatch.setattr(Filter, member, 0.0)
    assert worst_share_of_the_allowance("temper(listed, 0.9)", error) > 1.1
