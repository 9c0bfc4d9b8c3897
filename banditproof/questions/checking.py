"""`bounds` and `verify`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

from banditproof.analysis.options import Options
from banditproof.analysis.question import SIMULATION, PolicyOrText, read_question, read_threads
from banditproof.model import containers, limits, values
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread
from banditproof.model.values import Number, Numbers
from banditproof.model.world import FixedMeans
from banditproof.progress import shown
from banditproof.proofs import bounds as tables
from banditproof.proofs.bound_text import read_bounds
from banditproof.proofs.verdicts import Rigour
from banditproof.proofs.verify import verdict_rows
from banditproof.results.bounds import Bounds
from banditproof.results.verdicts import Verdicts


@shown()
def bounds(
    *policies: PolicyOrText | Iterable[PolicyOrText],
    horizon: Numbers,
    bound: Unread = None,
    search: bool = False,
    grid: Number | None = None,
    **options: Unpack[Options],
) -> Bounds:
    """Each bound that speaks of a policy, against the actual value.

    `bound` adds bounds on regret: text such as "mine=sum(4*log(T)/gap) + C", sympy expressions, or
    a mapping from names to either. With `search`, those are tried at every horizon up to the
    largest, on the given means or else on all pairs of `grid` means (default 11).
    """
    if hasattr(bound, "iloc"):  # a Series names its bounds as a mapping does
        named = None if containers.is_frame(bound) else containers.keyed(bound)
        bound = {str(name): x for name, x in named} if named else values.items("bound", bound)
    own, search = read_bounds(bound), search or grid is not None
    if search and not own:
        raise BanditError('a search needs a bound to try, such as --bound "mine=2*log(T)"')
    if grid is not None and options.get("means") is not None:
        raise BanditError("a search covers either --means or a --grid; leave out one")
    on_grid = search and options.get("means") is None
    if on_grid:
        steps = values.whole("the grid", 11 if grid is None else grid, 2, limits.GRID) - 1
        options["means"] = [world.means for world in tables.grid_worlds(steps)]
    question = read_question(horizon, options)
    if search:
        question.refuse("a search, which is exact,", *SIMULATION)
    worlds = [
        world for world in question.worlds if isinstance(world, FixedMeans) and not world.symbols
    ]
    if (
        len(worlds) < len(question.worlds)
        or question.numbers.name == "symbolic"
        or (search and not max(question.horizons))
    ):
        raise BanditError("bounds need numbers for the means, and a search a horizon of 1 or more")
    labelled = question.policies(policies)
    if on_grid and any(tables.order_matters(policy) for _, policy in labelled):
        question = replace(question, worlds=[*tables.grid_worlds(steps, ordered=True)])
    if search:
        rows = [
            tables.smallest_violation(*p, tables.Bound(*b), question)
            for p in labelled
            for b in own.items()
        ]
    else:
        rows = [
            row for w in worlds for p in labelled for row in tables.bound_rows(*p, w, question, own)
        ]
    settings = question.labelled_settings(labelled)
    texts = {name: str(formula) for name, formula in own.items()}
    return Bounds(rows, {"command": "bounds", **settings, "bound": texts, "search": search})


@shown()
def verify(
    *claims: str | Iterable[str], thorough: bool = False, threads: Number | None = None
) -> Verdicts:
    """Judge the named claims of the sources, or all of them. Every verdict is computed afresh."""
    rows = verdict_rows(
        [str(name) for name in values.flattened(claims, "claims")],
        Rigour(thorough, read_threads(threads)),
    )
    return Verdicts(
        rows, {"command": "verify", "claims": [row.claim for row in rows], "thorough": thorough}
    )
