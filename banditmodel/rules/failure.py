"""Turning a rule's failure into a message that names the rule, the state and the line."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from banditmodel.errors import BanditError
from banditmodel.numbers.real import IN_EXACT_RULE

_OURS = Path(__file__).parents[1]


def evaluated(name: str, state: Callable[[], str], work: Callable[[], Any]) -> Any:
    """The result of `work`, which runs the rule called `name` in Python."""
    token = IN_EXACT_RULE.set(True)
    try:
        return work()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_OURS)]
        line = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
        raise BanditError(f"the rule {name} failed at {state()}{line}: {error}") from error
    finally:
        IN_EXACT_RULE.reset(token)
