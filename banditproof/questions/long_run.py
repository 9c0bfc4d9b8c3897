"""`limit`."""

from collections.abc import Iterable
from typing import Unpack

from banditproof.analysis.limit import limit_row
from banditproof.analysis.options import Options
from banditproof.analysis.question import SIMULATION, PolicyOrText, read_question
from banditproof.model import limits
from banditproof.progress import shown
from banditproof.results.limits import Limits


@shown()
def limit(*policies: PolicyOrText | Iterable[PolicyOrText], **options: Unpack[Options]) -> Limits:
    """The regret as the horizon grows without end, where it is known to be finite."""
    question = read_question(limits.HORIZON, options)
    question.refuse("limit", *SIMULATION)
    labelled = question.policies(policies)
    rows = [limit_row(*named, world, question) for world in question.worlds for named in labelled]
    settings = question.labelled_settings(labelled)
    del settings["horizon"]
    return Limits(rows, {"command": "limit", **settings})
