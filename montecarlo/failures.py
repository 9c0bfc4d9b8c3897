"""Errors for what a kernel can only flag."""

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.numbers.real import LenientReal
from banditproof.model.numbers.systems import Floats
from banditproof.model.rules.rule import Rule, settled
from banditproof.model.wrappers.commitment import Length

BAD_CHANCES = "its chances are no distribution, or magnify one that is too small for floats"


def gave_nan(name: str, state: str) -> BanditError:
    return BanditError(f"the rule {name} gave NaN in floats at {state}; guard against overflow")


def rule_failure(rule: Rule, counts: np.ndarray) -> BanditError:
    """`counts` are the wins and losses at which the rule gave no answer. Its definition usually
    fails there too, and then raises an error that says more."""
    wins, losses = counts.astype(np.int64)[:, :, None]
    settled(rule, wins, losses)
    return gave_nan(rule.name, str(Counts.column(wins, losses, 0)))


def length_failure(length: Length, report: np.ndarray) -> BanditError:
    """`report` is from `length_failed`."""
    (wins, t), (losses, _) = report[:, :2].astype(int).tolist()
    with Floats().working():
        length.exact(wins, losses, t, LenientReal)  # Python can usually say what is wrong
    return gave_nan(length.name, f"wins {wins}, losses {losses}, t = {t}")
