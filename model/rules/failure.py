"""Turning a rule's failure into a message that names the rule, the state and the line."""

import traceback
from collections.abc import Callable
from pathlib import Path

from banditproof.model.errors import BanditError
from banditproof.model.kinds import Value
from banditproof.model.numbers.real import IN_EXACT_RULE

_OURS = Path(__file__).parents[1]


def evaluated(name: str, state: Callable[[], str], work: Callable[[], Value]) -> Value:
    """The result of `work`, which runs the rule called `name` in Python."""
    token = IN_EXACT_RULE.set(True)
    try:
        return work()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(x.filename, x.lineno) for x in frames] + [
            getattr(error, "rule_line", (_OURS, 0))
        ]
        theirs = [(Path(file), n) for file, n in places if not Path(file).is_relative_to(_OURS)]
        line = f" ({theirs[-1][0].name}, line {theirs[-1][1]})" if theirs else ""
        raise BanditError(f"the rule {name} failed at {state()}{line}: {error}") from error
    finally:
        IN_EXACT_RULE.reset(token)
