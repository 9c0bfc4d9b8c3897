"""A user's rule for a decision's length, in any of the forms that a wrapper takes."""

from banditproof.model.policy import as_made
from banditproof.model.wrappers.commitment import Length


def as_length(given: object) -> Length | None:
    """`given` as a rule, if it is one: made, decorated, or a plain function."""
    if callable(given):
        from banditproof.model.user.decorators import length_rule  # slow to load, and seldom needed

        given = as_made(given if hasattr(given, "user_rule") else length_rule(given))
    return given if isinstance(given, Length) else None
