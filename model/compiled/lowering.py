"""Names for what numba's intrinsics and overloads take and give.

Each is called with the types of its arguments. It returns None to decline them.
"""

from collections.abc import Callable
from typing import TypeAlias

from llvmlite import ir
from numba.core.typing import Context, Signature

from banditproof.model.kinds import Value

TypingContext: TypeAlias = Context
# A signature, and the function that writes its instructions.
Intrinsic: TypeAlias = tuple[Signature, Callable[..., ir.Value]] | None
# The Python function that is compiled for those types.
Overload: TypeAlias = Callable[..., Value] | None
