"""Your own policies and caps. Try:

    banditproof compare moss "persistent(softmax, cap=log_cap)" --load examples/my_rules.py \
        --means 0.8,0.6 --horizon 50
"""

import math

import banditproof as bp


@bp.index_rule
def moss(wins, pulls, horizon, arms, c=1):
    """An upper confidence bound that closes once an arm has had its share of the horizon."""
    if pulls == 0:
        return math.inf
    return wins / pulls + bp.sqrt(c * max(0, bp.log(horizon / (arms * pulls))) / pulls)


@bp.choice_rule
def softmax(wins, pulls, temperature=0.1):
    """Chances that grow exponentially with the posterior mean."""
    weights = bp.exp((wins + 1) / (pulls + 2) / temperature)
    return weights / weights.sum()


@bp.length_rule
def log_cap(t, scale=2):
    """Persist for longer as the run goes on."""
    return 1 + scale * bp.log(t + 1)
