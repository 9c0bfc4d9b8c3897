"""Pulling at random."""

from dataclasses import replace

from banditmodel.policies.egreedy import egreedy
from banditmodel.policy import Policy, call_text


def uniform() -> Policy:
    """Draw every pull independently and evenly: epsilon-greedy that always explores."""
    return replace(egreedy(epsilon=1), text=call_text(uniform))
