"""Names for what a user's rule computes with. Each may be plain, exact or traced."""

from typing import Any, TypeAlias

# An int, a float or a Fraction; a `Real`; or a `Traced`, which stands for it in every state.
Quantity: TypeAlias = Any
# A bool, or a `Traced` that is 1 in the states where it holds and 0 elsewhere.
Truth: TypeAlias = Any
# Whatever a rule's variable can hold: one of those, a container or `Selection` of them, a function.
Held: TypeAlias = Any
