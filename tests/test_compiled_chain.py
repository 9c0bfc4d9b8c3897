"""The compiled chain against the general one. The net checks it against the oracle."""

from fractions import Fraction

import net
import numpy as np
import pytest
from cases import fixed
from test_net_definitions import check_close

import banditproof as bp
from banditproof.exact import cost, planner
from banditproof.exact.paths import compiled_cost
from banditproof.exact.paths.compiled import CompiledBlocks
from banditproof.exact.paths.general import GeneralChain
from banditproof.exact.paths.path import ExactJob
from banditproof.exact.paths.watching import Work
from banditproof.exact.regret import exact_regret
from banditproof.model import memory
from banditproof.model.counts import Counts
from banditproof.model.numbers import node_sums
from banditproof.model.numbers.systems import Floats
from banditproof.model.world import BetaPrior

THREE = fixed(0.2, 0.7, 0.45)


def priors(*shapes):
    return BetaPrior(tuple((Fraction(a), Fraction(b)) for a, b in shapes))


FLAT = priors(*[(1, 1)] * 3)
JOBS = [
    ("persistent(thompson, cap=1, add=1)", FLAT, 10),
    ("thompson", priors((1, 1), (2, 1), (1, 1), (1, 1)), 9),
    ("thompson(prior=[(0.5, 0.5), (2, 3), (1, 1)])", THREE, 18),
    ("clip(thompson, 0.1)", fixed(0.5, 0.3, 0.5, 0.3, 0.5), 8),
    ("egreedy", fixed(1, 0, 0.5), 20),
    ("greedy", fixed(0.5, 0.6, 0.55, 0.45), 14),  # its boxes are sparse
    ("klucb", THREE, 9),  # ties that floats cannot settle
    ("burn_in(ucb1, 2)", FLAT, 14),
    ("open_loop(thompson)", FLAT, 12),
    ("elimination(c=0.2)", fixed(0.5, 0.5, 0.2), 24),
    ("exp3", FLAT, 6),
    ("delay(persistent(thompson, cap=2), 2)", FLAT, 8),
    ("persistent(batch(thompson, 3))", fixed(0.5, 0.2, 0.5), 11),
    ("batch(open_loop(mix(greedy, 0.2)), 2)", THREE, 7),
    ("mix(batch(thompson, 3), 0.1)", FLAT, 8),
    ("stay_after_loss(egreedy)", FLAT, 10),
    ("delay(greedy, 1)", fixed(1, 0, 0), 270),  # counts need two bytes
    ("delay(temper(edecay(ratio=0.01), 0.5), 2)", fixed(0.8, 0.6), 14),
    ("open_loop(klucb, length=doubling)", priors((1, 1), (1, 1)), 25),
]


def by_the_general_chain(work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(planner, "PATHS", [GeneralChain()])
        return work()


@pytest.mark.parametrize(("text", "world", "horizon"), JOBS, ids=str)
@pytest.mark.heavy(keep_every=99)
def test_it_agrees_with_the_general_chain_on_any_threads(text, world, horizon, in_blocks):
    job = (net.read(text), world, horizon, Floats())
    wanted = by_the_general_chain(lambda: exact_regret(*job))
    one, three = exact_regret(*job, 1), exact_regret(*job, 3)
    assert np.array_equal([one.low, one.regret, one.high], [three.low, three.regret, three.high])
    assert (one.low <= wanted.high).all() and (wanted.low <= one.high).all()
    assert one.width <= max(1e-9, 4 * wanted.width)
    assert np.abs(one.arm_chances - wanted.arm_chances).max() <= max(1e-9, wanted.width)


@pytest.mark.parametrize("most_shared", [1, 50, 2**16])
def test_sums_over_nodes_in_any_window(most_shared, monkeypatch):
    monkeypatch.setattr(node_sums, "_MOST_SHARED", most_shared)
    draw = np.random.default_rng(0)
    masses, earlier, later = draw.random((3, 9, 43))
    row_of = np.repeat(draw.integers(9, size=(4, 12)), draw.integers(1, 11, 12), axis=1)
    row_of[-1] = draw.integers(9, size=row_of.shape[1])
    wanted = np.array(
        [
            (earlier[row_of[:k]].prod(0) * masses[own] * later[row_of[k + 1 :]].prod(0)).sum(1)
            for k, own in enumerate(row_of)
        ]
    )
    found = node_sums.integrate(masses, earlier, later, row_of)
    assert np.abs(found - wanted / wanted.sum(axis=0)).max() < 1e-15


@pytest.mark.heavy
def test_it_starts_from_given_counts(in_blocks):
    job = (bp.thompson(), FLAT, 14, Floats(), 1, Counts((1, 0, 1), (2, 1, 2)))
    wanted, found = by_the_general_chain(lambda: exact_regret(*job)), exact_regret(*job)
    assert np.abs(found.arm_chances - wanted.arm_chances).max() < 1e-10


@pytest.mark.parametrize("world", [THREE, FLAT], ids=str)
@pytest.mark.heavy
def test_a_wide_tolerance_drops_states_and_keeps_the_truth(world, in_blocks):
    wide, narrow = (exact_regret(bp.thompson(), world, 16, Floats(x)) for x in (0.1, 1e-9))
    assert 1e-3 < wide.width <= 0.1 and abs(wide.regret[-1] - narrow.regret[-1]) > 1e-5
    assert (wide.low <= narrow.regret).all() and (narrow.regret <= wide.high).all()


@pytest.mark.parametrize(
    "text",
    ["persistent(thompson, cap=1, add=1)", "delay(thompson, 2)", "batch(thompson, 4)", "exp3"],
)
@pytest.mark.heavy
def test_outcomes_and_maps(text, in_blocks):
    def answers():
        three = bp.outcomes(text, means=[0.5, 0.2, 0.5], horizon=7, method="exact")[0]
        grid = bp.compare(text, "thompson", horizon=9, grid=4)
        first_wins = three.expectation(lambda wins, losses: wins[0] ** 2 * losses[1])
        worst = bp.worst_case(text, horizon=9).regret
        return [three.regret, first_wins, worst, *(row.regret_a for row in grid)]

    assert answers() == pytest.approx(by_the_general_chain(answers), abs=1e-9)


@pytest.mark.heavy
def test_many_interchangeable_arms_against_simulation():
    job = {"prior": (1, 1), "arms": 12, "horizon": 12}
    exact, simulated = (
        bp.regret("thompson", **job)[0],
        bp.regret("thompson", method="simulate", runs=10**5, **job)[0],
    )
    assert exact.method == "exact" and exact.high - exact.low < 1e-9
    check_close(np.array(simulated.regret), simulated.stderr, exact.regret)


@pytest.mark.parametrize(
    ("text", "world", "horizon"),
    [("thompson", THREE, 55), ("open_loop(thompson)", THREE, 36), ("delay(ucb1, 2)", THREE, 40)],
    ids=str,
)
@pytest.mark.heavy
def test_its_estimate_foresees_the_work(text, world, horizon):
    job = (net.read(text), world, horizon, Floats())
    assert isinstance(planner.path_for(ExactJob(*job)), CompiledBlocks)
    done = planner.follow(*job)
    true = compiled_cost.priced(ExactJob(*job), Work(done.work, done.peak))
    assert np.abs(np.log2(np.divide(cost.estimate(*job), true))).max() < 1


@pytest.mark.heavy
def test_a_run_that_outgrows_memory_is_stopped(monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: 1e6)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    with pytest.raises(bp.TooLargeError, match="memory"):
        planner.follow(bp.thompson(), THREE, 60, Floats())
