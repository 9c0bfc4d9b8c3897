"""`regret` and `compare`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from banditproof.analysis.compare import compare_rows
from banditproof.analysis.options import Options
from banditproof.analysis.question import PolicyOrText, read_question
from banditproof.analysis.regret import regret_rows
from banditproof.model.errors import BanditError
from banditproof.model.values import Number, Numbers
from banditproof.progress import shown
from banditproof.results.comparison import Comparison
from banditproof.results.regrets import Regrets

if TYPE_CHECKING:
    from banditproof.results.maps import ComparisonMap


@shown()
def regret(
    *policies: PolicyOrText | Iterable[PolicyOrText],
    horizon: Numbers,
    curve: bool = False,
    keep_runs: bool = False,
    smooth: bool = False,
    **options: Unpack[Options],
) -> Regrets:
    """Expected regret: the sum over pulls of the best mean less the pulled mean.

    Give `means=[0.8, 0.6]`, a list of such lists, or `prior=(1, 1)`. There is a row for each
    world, policy and horizon; with `curve`, for each pull. With `keep_runs`, a simulated row's
    `samples` holds every run's regret. `smooth` records a simulated curve at every pull even
    when there are very many runs, for plotting.
    """
    question = read_question(horizon, options)
    if keep_runs and question.method == "exact":
        raise BanditError("an exact answer has no runs to keep; leave out keep_runs")
    labelled = question.policies(policies)
    rows = regret_rows(labelled, question, curve, keep_runs, smooth)
    settings = question.labelled_settings(labelled)
    return Regrets(rows, {"command": "regret", **settings, "curve": curve})


@shown()
def compare(
    a: PolicyOrText,
    b: PolicyOrText,
    *,
    horizon: Numbers,
    curve: bool = False,
    grid: Number | None = None,
    **options: Unpack[Options],
) -> "Comparison | ComparisonMap":
    """B's regret less A's, and the spans of horizons at which B is surely worse.

    Simulated policies meet the same rewards, and the interval is that of the paired difference.
    With `grid` in place of a world, there is a row for each pair of that many means from 0 to 1.
    """
    if grid is not None:
        from banditproof.questions.beyond_the_mean import compare_on_grid

        if curve:
            raise BanditError("a grid has one row for each pair of means; leave out --curve")
        return compare_on_grid(a, b, horizon, grid, options)
    question = read_question(horizon, options)
    labelled = question.pair(a, b)
    settings = question.labelled_settings(labelled)
    rows = compare_rows(labelled, question, curve)
    return Comparison(rows, {"command": "compare", **settings, "curve": curve})
