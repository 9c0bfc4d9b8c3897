"""The kernel that keeps standings. Each test of fit has a false-alarm rate of 1e-6."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from cases import fixed
from numba import njit
from scipy import special, stats
from test_skipping import ALARM, fit

import banditproof as bp
from banditproof.analysis.pacing import pace
from banditproof.analysis.policy_text import read_policy
from banditproof.model.compiled import beta_tails, vectors
from banditproof.model.compiled.jit import jitable
from banditproof.model.counts import Counts
from banditproof.model.policies.thompson import grid
from banditproof.model.policy import Policy, as_policy
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.world import BetaPrior
from banditproof.montecarlo import standings
from banditproof.montecarlo.endings import simulated_endings
from banditproof.montecarlo.paths import Path, path_for
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.simulate import Stepper, simulate

SPREAD = fixed(*[(arm * 17 % 40 + 1) / 40 for arm in range(3, 40)])  # with an arm that never loses
RARE_WINS = fixed(*[0.01, 0.02, 0.0, 0.02] * 9, 0.01)


def force(monkeypatch, pays):
    monkeypatch.setattr(standings, "pays", lambda *job: pays)


@pytest.fixture
def always(monkeypatch):
    force(monkeypatch, True)


def played(policy, world, horizon, runs, start=None):
    """The final counts, of shape (wins or losses, arms, runs), and the last space."""
    stepper, found = Stepper([read_policy(policy)], world, [horizon], 0, start), []
    (player,) = stepper.players
    for first in range(0, runs, player.lanes):
        block = stepper.block(range(first, min(first + player.lanes, runs)))
        space = player.space(block)
        list(stepper.play(block, [space], lambda runs_done: True))
        found.append(player.counts(space)[:, :, : block.runs])
    return np.concatenate(found, axis=2), space


@pytest.mark.parametrize(
    "text",
    [
        "ucb1",
        "klucb",
        "persistent(batch(ucb1(ties=first), 7), cap=3)",
        f"open_loop(greedy({[(1, 2), (0.5, 0.5), (1, 1), (3, 1)] * 9 + [(1, 1)]}))",
    ],
    ids=["ucb1", "klucb", "batches", "priors"],
)
@pytest.mark.heavy
def test_an_index_makes_the_very_runs_of_the_composed_kernel(text, monkeypatch):
    """Without standings, ucb1 goes by chunks, of which the last overlaps."""
    policy, pulls = read_policy(text), [0, 50, 400, 900]
    tilts = [Tilt.around(np.arange(4.0), 900, 0.0)]
    uniform = BetaPrior(((Fraction(1), Fraction(1)),) * 37)
    for world, more in ((SPREAD, {}), (uniform, {"tilts": tilts}), (RARE_WINS, {})):
        job = {"world": world, "checkpoints": pulls, "runs": 70, "keep_runs": True, **more}
        (wanted,) = simulate([replace(policy, shape=None)], **job).samples
        assert wanted[-1].std() > 0
        for pays in (True, False) if "ucb1" in text else (True,):
            force(monkeypatch, pays)
            assert simulate([policy], **job).samples[0] == pytest.approx(wanted, rel=1e-11)


@pytest.mark.parametrize(
    "text",
    [
        "thompson",
        "thompson([(0.25, 0.5), (3, 1), (0.5, 2)])",
        "egreedy(0.3)",
        "egreedy(0.2, unpulled=zero)",
        "batch(thompson, 3)",
    ],
)
@pytest.mark.heavy
def test_the_pulls_have_their_exact_distribution(text, always):
    for means in ((0.1, 0.9, 0.3), (0.5, 0.45, 0.5)):
        exact = bp.outcomes(text, means=means, horizon=21, method="exact")
        ends = simulated_endings(read_policy(text), fixed(*means), 21, 100_000, 0, 1)
        for arm, pulls in enumerate(ends.wins + ends.losses):
            assert fit(pulls, np.array(exact.pulls[arm])) > ALARM


def chances_of_being_best(a, b):
    """By the trapezium rule, on logits."""
    middle, spread = np.log(a / b), np.sqrt(1 / a + 1 / b)
    top = (middle + 3 * spread).argmax()
    logits = np.linspace((middle - 9 * spread).max(), middle[top] + 12 * spread[top], 20_001)
    below = special.betainc(a[:, None], b[:, None], special.expit(logits))
    others = below.prod(axis=0) / below
    return (np.diff(below) * (others[:, 1:] + others[:, :-1]) / 2).sum(axis=1)


@pytest.mark.parametrize(
    ("pulls", "mean"), [(30, 0.6), (3000, 0.01), (10**10, 0.3), (10**11, 1e-10)], ids=str
)
@pytest.mark.heavy
def test_thompson_chooses_each_of_many_arms_with_its_chance(pulls, mean, always):
    """One batch makes many choices from the same counts."""
    draw = np.random.default_rng(0)
    made = (pulls * draw.uniform(0.3, 1, 23)).astype(np.int64)
    wins = draw.binomial(made, mean)
    start = Counts(tuple(wins.tolist()), tuple((made - wins).tolist()))
    job = (fixed(*[mean] * 23), start.t + 20_000, 100, start)
    counts, _ = played(f"batch(thompson, {10**12})", *job)
    chosen = counts.sum(axis=(0, 2)) - 100 * made
    wanted = chosen.sum() * chances_of_being_best(wins + 1.0, made - wins + 1.0)
    assert wanted.sum() == pytest.approx(2e6, rel=1e-5)
    assert stats.chi2.sf(((chosen - wanted) ** 2 / (wanted + 1)).sum(), 22) > ALARM


@pytest.mark.parametrize(
    ("text", "world", "horizon"),
    [
        ("thompson", SPREAD, 500),
        ("thompson(prior=(0.5, 0.5))", RARE_WINS, 1000),
        ("thompson", fixed(0.7, 0.5, 0.5, 0.6, 0.2, 0.5, 0.3, 0.5), 3000),
        ("egreedy(0.2)", SPREAD, 2000),
    ],
)
@pytest.mark.heavy
def test_against_scoring_every_arm(text, world, horizon, monkeypatch):
    def regrets(pays, seed):
        force(monkeypatch, pays)
        job = ([read_policy(text)], world, [horizon], 3000, seed)
        return simulate(*job, keep_runs=True).samples[0][0].round(6)

    assert stats.ks_2samp(regrets(True, 0), regrets(False, 1), method="asymp").pvalue > ALARM


def check_rows(table, layout):
    levels, shapes = table[grid.X :][: grid.LEVELS], table[layout.shapes :]
    for arm in range(layout.arms):
        node = 0 if arm == table[grid.LEADER] else layout.leaves + arm
        wanted = special.betainc(*shapes[3 * arm : 3 * arm + 2], levels)
        assert np.abs(table[grid.row_at(node) :][: grid.LEVELS] - wanted).max() < 1e-11


@pytest.mark.heavy
def test_thompsons_rows_keep_their_digits(always):
    _, space = played("thompson", fixed(0.5, 0.45, 0.49, 0.1), 300_000, 8)
    for table in space.tables[0, :8]:
        check_rows(table, grid.Layout.of(4))


@pytest.mark.heavy
def test_heights_come_back_from_far_below_the_smallest_float(always):
    """A row catches up by all its wins, and then all its losses."""
    _, space = played("thompson", fixed(0.5, 0.45, 0.49), 1, 1)
    table, layout = space.tables[0, 0], grid.Layout.of(3)
    njit(lambda table, layout: grid.grow(table, 1, 3001.0, 3001.0, layout))(table, layout)
    check_rows(table, layout)


@njit
def distribution(a, b, levels):
    heights = np.array([beta_tails.height(a, b, x, beta_tails.peak(a, b)) for x in levels])
    found = beta_tails.distribution(a, b, vectors.load(levels, 0), vectors.load(heights, 0))
    vectors.store(heights, 0, found)
    return heights


@pytest.mark.parametrize(("a", "b"), [(0.25, 0.5), (1, 1), (7.5, 2), (900, 4000.5), (3, 5e10)])
@pytest.mark.heavy
def test_small_tails_keep_their_digits(a, b):
    tails = [1e-14, 1e-12, 1e-6, 0.1, 0.5, 0.6, 0.99, 1 - 1e-6]
    levels = special.betaincinv(a, b, tails)
    with mpmath.workdps(40):
        wanted = [
            float(x**a * (1 - x) ** b / a / mpmath.beta(a, b) * mpmath.hyp2f1(a + b, 1, a + 1, x))
            for x in map(mpmath.mpf, levels)
        ]
    assert distribution(float(a), float(b), levels) == pytest.approx(wanted, rel=1e-12, abs=0)


@njit
def logits_within(a, b, ends, logits, mass):
    stream = np.array([1, 0], np.uint64)
    return np.array(
        [beta_tails.logit_within(a, b, ends, logits, mass, stream) for _ in range(200_000)]
    )


@pytest.mark.parametrize(("a", "b"), [(0.25, 0.5), (30.0, 12.0), (6e9, 9e9)])
@pytest.mark.parametrize(
    "shares", [(0, 0.1), (0.02, 0.12), (0.3, 0.7), (0.1, 0.999), (0.99, 0.9999), (0.86, 1)]
)
@pytest.mark.heavy
def test_draws_within_a_cell(a, b, shares):
    ends = special.betaincinv(a, b, shares)
    low, high = special.betainc(a, b, ends)
    draws = logits_within(a, b, tuple(ends), tuple(special.logit(ends)), high - low)
    edges = special.logit(special.betaincinv(a, b, np.linspace(low, high, 21)))
    assert stats.chisquare(np.histogram(draws, edges)[0]).pvalue > ALARM


@pytest.mark.parametrize(
    ("text", "path"),
    [("egreedy", Path.STANDINGS), ("thompson", Path.STANDINGS), ("ucb1", Path.TUNED)],
)
@pytest.mark.heavy(keep_every=3)
def test_threads_slices_and_blocks_do_not_change_a_run(text, path):
    policy = read_policy(text)
    assert path_for(policy, 37, 1200) is path

    def regrets(pulls, runs, **more):
        return simulate([policy], SPREAD, pulls, runs, keep_runs=True, **more).samples[0][-1]

    once = regrets([1200], 600)
    assert np.array_equal(once, regrets(np.arange(1201), 600, threads=2))
    assert np.array_equal(once[570:], regrets([1200], 30, first_run=570))


@pytest.mark.heavy
def test_it_meets_the_rewards_of_the_other_paths(monkeypatch):
    force(monkeypatch, True)
    ours = simulated_endings(bp.thompson(), SPREAD, 100, 300, 3, 1)
    force(monkeypatch, False)
    theirs = simulated_endings(bp.thompson(), SPREAD, 100, 300, 3, 1)
    alike = (ours.wins + ours.losses == theirs.wins + theirs.losses) & (ours.losses > 0)
    assert alike.sum() > 2000
    assert np.array_equal(ours.wins[alike], theirs.wins[alike])


@jitable
def steady_rate(t, params):
    return 0.3, t


@jitable
def slowly_hopeful(own, rival, t):
    return own[0] + t * own[1]


@jitable
def mean_and_hope(wins, losses, beliefs):
    return (wins + 1) / (wins + losses + 2), 1e-3 / (wins + losses + 1)


@pytest.mark.heavy
def test_a_new_index_that_explores_makes_the_same_runs_by_standings_and_by_chunks(monkeypatch):
    index = Index(mean_and_hope, 2, steady_rate, slowly_hopeful, slack=0.0, rises=True)

    def plan(arms, horizon):
        return IndexRule("hopeful", index, ((0,),) * arms)

    found = []
    for pays in (True, False):
        force(monkeypatch, pays)
        found.append(simulated_endings(Policy("hopeful", plan), SPREAD, 2000, 100, 0, 1))
    assert np.array_equal(found[0].wins, found[1].wins)
    assert np.array_equal(found[0].losses, found[1].losses)


@pytest.mark.heavy
def test_many_arms_step_until_skipping_is_faster():
    world = fixed(0.5, *[0.4] * 99)
    assert not pace([bp.thompson()], world, [10**7]).skips
    assert pace([bp.thompson()], world, [10**10]).skips


@bp.index_rule
def tuned(wins, pulls, t):
    if pulls == 0:
        return math.inf
    mean, level = wins / pulls, bp.log(t) / pulls
    return mean + bp.sqrt(level * min(0.25, mean * (1 - mean) + bp.sqrt(2 * level)))


@bp.index_rule
def restless(wins, pulls, t):
    """It rises and falls with t, and arms with unlike counts tie."""
    return (wins + 1) / (pulls + 2) + max(0, abs(t - 300) - 100) / (1000 * (pulls + 1))


@bp.index_rule
def kinked(wins, pulls):
    return (wins + 1) / (pulls + 2) + bp.sqrt(max(0, bp.log(20 / (2 * (pulls + 1)))) / (pulls + 1))


@pytest.mark.parametrize("rule", [tuned, restless, kinked], ids=["tuned", "restless", "kinked"])
@pytest.mark.heavy
def test_a_users_index_makes_the_very_runs_of_the_composed_kernel(rule, always):
    policy = as_policy(rule)
    for world in (SPREAD, RARE_WINS):
        job = ([policy, replace(policy, shape=None)], world, [50, 600], 20)
        ours, composed = simulate(*job, keep_runs=True).samples
        assert ours[-1].std() > 0
        assert ours == pytest.approx(composed, rel=1e-11)


@pytest.mark.heavy
def test_a_users_index_that_fails_at_one_t_is_an_error(always):
    @bp.index_rule
    def fragile(wins, pulls, t):
        return (wins + 1) / (pulls + 2) + 1e-9 * bp.sqrt(abs(t - 500) - 0.5)

    with pytest.raises(bp.BanditError, match="the rule fragile failed"):
        simulate([as_policy(fragile)], SPREAD, [600], 4)


def test_a_few_close_arms_are_all_scored():
    def path(*means):
        contested = standings.contested_pulls(fixed(*means), 10_000)
        return path_for(bp.thompson(), len(means), 10_000, contested)

    assert path(*[arm / 10 for arm in range(10)]) is Path.STANDINGS
    assert path(*[0.01] * 9, 0.011) is Path.TUNED
    assert path(*[0.01] * 99, 0.011) is Path.STANDINGS
