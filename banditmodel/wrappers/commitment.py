"""What a wrapper declares when one decision can cover several pulls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Commitment:
    """The state carried is (arm, left, cap). The rule is asked whenever `left` is 0.

    A decision starts with `left = cap`. After each pull,
    `after(left, cap, won, terms)` gives the new `left` and `cap`. It runs on scalars, on arrays
    and in kernels.
    """

    cap: float
    after: Callable[..., tuple[Any, Any]]
    terms: tuple[float, float] = (0.0, 0.0)
