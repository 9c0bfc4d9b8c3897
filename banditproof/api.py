"""The questions that users ask. Each command calls the function of the same name."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from banditanalysis.compare import compare_rows
from banditanalysis.limit import limit_row
from banditanalysis.question import Options, read_question
from banditanalysis.regret import regret_rows
from banditanalysis.tune import read_family, read_search, tune_rows
from banditmodel import limits, values
from banditmodel.policy import PolicyLike
from banditmodel.values import Numbers
from banditproof.progress import shown
from banditproof.results.comparison import Comparison
from banditproof.results.limits import Limits
from banditproof.results.regrets import Regrets
from banditproof.results.tuning import Tuning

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


@shown()
def tune(
    policy: str | Callable[[Any], PolicyOrText],
    *,
    over: Numbers,
    horizon: Numbers,
    **options: Unpack[Options],
) -> Tuning:
    """The value of one parameter with the least regret.

    `policy` is text with a `?`, such as "edecay(c=?)", or a function from a value to a policy.
    `over` is a range "0.1:100", whole numbers "1..20", or a list.
    """
    question = read_question(horizon, options)
    family = read_family(policy, question)
    search = read_search(over, family)
    rows = list(tune_rows(family, search, question))
    settings = question.settings([])
    del settings["policies"]
    name = policy if isinstance(policy, str) else "the policy"
    tried = over if isinstance(over, str) else [str(value) for value in search.first]
    return Tuning(rows, {"command": "tune", "policy": name, "over": tried, **settings})


@shown()
def limit(*policies: PolicyOrText | Iterable[PolicyOrText], **options: Unpack[Options]) -> Limits:
    """The regret as the horizon grows without end, where it is known to be finite."""
    question = read_question(limits.HORIZON, options)
    labelled = question.policies(_flat(policies))
    rows = [limit_row(*named, world, question) for world in question.worlds for named in labelled]
    settings = question.settings(policy for _, policy in labelled)
    del settings["horizon"]
    return Limits(rows, {"command": "limit", **settings})


def _flat(policies: Iterable[object]) -> list[object]:
    return [
        one
        for given in policies
        for one in (values.items("", given) if values.is_list(given) else [given])
    ]
