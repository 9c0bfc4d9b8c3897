import pytest
from matplotlib.figure import Figure

import banditproof as bp

WORLD = {"means": [0.8, 0.4], "horizon": 60}


def test_a_range_is_narrowed_to_the_least_regret():
    found = bp.tune("egreedy(epsilon=?)", over="0:1", **WORLD)
    fine = bp.regret([bp.egreedy(k / 200) for k in range(80)], **WORLD)
    assert found.best.regret <= min(row.regret for row in fine) + 1e-3
    assert [row.value for row in found] == sorted(row.value for row in found)
    assert sum(row.best for row in found) == 1
    assert found.plot(Figure().subplots()).lines


@pytest.mark.parametrize("over", ["1:5", "1..5", "1, 2, 3, 4, 5", range(1, 6)])
def test_whole_numbers(over):
    assert [row.value for row in bp.tune("persistent(ucb1, cap=?)", over=over, **WORLD)] == [
        1,
        2,
        3,
        4,
        5,
    ]


def test_a_long_whole_range_ends_between_worse_neighbours():
    found = bp.tune(lambda c: bp.edecay(c=c / 20), over="1..400", **WORLD)
    assert {found.best.value - 1, found.best.value + 1} <= {row.value for row in found}


def test_simulated_values_share_their_random_numbers():
    first, second = bp.tune("edecay(c=?)", over=[1, 1.0001], method="simulate", **WORLD)
    assert abs(first.regret - second.regret) < first.stderr / 10


def test_words_can_be_tuned():
    found = bp.tune("egreedy(unpulled=?)", over="first,zero", **WORLD)
    assert [row.policy for row in found] == ["egreedy", 'egreedy(unpulled="zero")']


@pytest.mark.parametrize(
    ("policy", "over"), [("edecay", "1:2"), ("edecay(c=?)", "2:1"), ("egreedy(?)", "0:2")]
)
def test_bad_requests(policy, over):
    with pytest.raises(bp.BanditError):
        bp.tune(policy, over=over, **WORLD)
