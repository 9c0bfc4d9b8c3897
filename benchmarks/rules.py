"""Rules as a user would write them, for `speed.py`."""

import numpy as np

import banditproof as bp


@bp.choice_rule
def imed(wins, pulls):
    if pulls.min() == 0:
        unpulled = pulls == 0
        return unpulled / unpulled.sum()
    means = wins / pulls
    index = np.array(
        [n * bp.kl(m, means.max()) + bp.log(n) for m, n in zip(means, pulls, strict=True)]
    )
    least = index == index.min()
    return least / least.sum()
