"""Which form of a rule gives the layers around it the chances that they need."""

from collections.abc import Sequence
from enum import Enum

from banditproof.model.machines.layer import Layer, Use, magnify
from banditproof.model.rules.rule import Rule


class Source(Enum):
    FIRST_CHANCES = "the rule's `FirstChances`"
    PAIR = "its `Pair`"
    FINE_PAIR = "its `fine_pair`"
    SCORES = "the arms that share its best score"
    TRACKER = "its `Tracker`"
    DRAW = "one draw from its random scores, which stands in for its chances"
    HELD_DRAW = "likewise, from the counts at which the innermost layer would have asked"


def source_for(rule: Rule, arms: int, layers: Sequence[Layer]) -> Source | None:
    """None if no compiled form of the rule gives what these layers need."""
    if magnify(layers):  # one less the first arm's chance would lose a small second one
        if arms == 2 and rule.fine_pair():
            return Source.FINE_PAIR
    elif arms == 2 and rule.first_chances():
        return Source.FIRST_CHANCES
    elif arms == 2 and rule.pair():
        return Source.PAIR
    if not (scores := rule.scores()):
        return None
    if not scores.random:
        return Source.SCORES
    held = bool(layers) and layers[-1].use is Use.HOLDS and not layers[-1].lag
    outside = layers[:-1] if held else layers
    if all(layer.use in (Use.OVERRIDES, Use.MIXES) for layer in outside):
        return Source.HELD_DRAW if held else Source.DRAW
    return Source.TRACKER if rule.tracker(magnify(layers)) else None
