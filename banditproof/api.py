"""The questions that users ask. Each command calls the function of the same name."""

from collections.abc import Iterable
from typing import Unpack

from banditanalysis.compare import compare_rows
from banditanalysis.question import Options, read_question
from banditanalysis.regret import regret_rows
from banditmodel import values
from banditmodel.policy import PolicyLike
from banditmodel.values import Numbers
from banditproof.progress import shown
from banditproof.results.comparison import Comparison
from banditproof.results.regrets import Regrets

PolicyOrText = PolicyLike | str


@shown()
def regret(
    *policies: PolicyOrText | Iterable[PolicyOrText],
    horizon: Numbers,
    curve: bool = False,
    keep_runs: bool = False,
    **options: Unpack[Options],
) -> Regrets:
    """Expected regret: the sum over pulls of the best mean less the pulled mean.

    Give `means=[0.8, 0.6]`, a list of such lists, or `prior=(1, 1)`. There is a row for each
    world, policy and horizon; with `curve`, for each pull. With `keep_runs`, a simulated row's
    `samples` holds every run's regret.
    """
    question = read_question(horizon, options)
    labelled = question.policies(_flat(policies))
    rows = regret_rows(labelled, question, curve, keep_runs)
    settings = question.settings(policy for _, policy in labelled)
    return Regrets(rows, {"command": "regret", **settings, "curve": curve})


@shown()
def compare(
    a: PolicyOrText,
    b: PolicyOrText,
    *,
    horizon: Numbers,
    curve: bool = False,
    **options: Unpack[Options],
) -> Comparison:
    """B's regret less A's, and the spans of horizons at which B is surely worse.

    Simulated policies meet the same rewards, and the interval is that of the paired difference.
    """
    question = read_question(horizon, options)
    labelled = question.policies([a, b])
    settings = question.settings(policy for _, policy in labelled)
    rows = compare_rows(labelled, question, curve)
    return Comparison(rows, {"command": "compare", **settings, "curve": curve})


def _flat(policies: Iterable[object]) -> list[object]:
    return [
        one
        for given in policies
        for one in (values.items("", given) if values.is_list(given) else [given])
    ]
