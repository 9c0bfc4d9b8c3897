"""`tune`."""

from collections.abc import Callable
from typing import Unpack

from banditproof.analysis.options import Options
from banditproof.analysis.question import PolicyOrText, read_question
from banditproof.analysis.tune import read_family, read_search, tune_rows
from banditproof.model.kinds import Unread
from banditproof.model.values import Numbers
from banditproof.progress import shown
from banditproof.results.tuning import Tuning


@shown()
def tune(
    policy: str | Callable[[Unread], PolicyOrText],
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
    question.refuse("tune", "label")
    family = read_family(policy, question)
    search = read_search(over, family)
    rows = list(tune_rows(family, search, question))
    settings = question.settings([])
    del settings["policies"]
    name = policy if isinstance(policy, str) else "the policy"
    tried = over if isinstance(over, str) else [str(value) for value in search.first]
    return Tuning(rows, {"command": "tune", "policy": name, "over": tried, **settings})
