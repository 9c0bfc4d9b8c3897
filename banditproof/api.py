"""The questions that users ask. Each command calls the function of the same name."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Unpack

from banditproof.analysis.compare import compare_rows
from banditproof.analysis.limit import limit_row
from banditproof.analysis.options import Options
from banditproof.analysis.question import SIMULATION, PolicyOrText, read_question, read_threads
from banditproof.analysis.regret import regret_rows
from banditproof.analysis.tune import read_family, read_search, tune_rows
from banditproof.beyond_the_mean import compare_on_grid
from banditproof.model import containers, limits, values
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread
from banditproof.model.values import Number, Numbers
from banditproof.model.world import FixedMeans
from banditproof.progress import shown
from banditproof.results.bounds import Bounds
from banditproof.results.comparison import Comparison
from banditproof.results.limits import Limits
from banditproof.results.maps import ComparisonMap
from banditproof.results.regrets import Regrets
from banditproof.results.tuning import Tuning
from banditproof.results.verdicts import Verdicts


@shown()
def regret(
    *policies: PolicyOrText | Iterable[PolicyOrText],
    horizon: Numbers,
    curve: bool = False,
    keep_runs: bool = False,
    smooth: bool = False,
    **options: Unpack[Options],
) -> Regrets:
    """Expected regret: the sum over pulls of the best mean less the pulled mean.

    Give `means=[0.8, 0.6]`, a list of such lists, or `prior=(1, 1)`. There is a row for each
    world, policy and horizon; with `curve`, for each pull. With `keep_runs`, a simulated row's
    `samples` holds every run's regret. `smooth` records a simulated curve at every pull even
    when there are very many runs, for plotting.
    """
    question = read_question(horizon, options)
    if keep_runs and question.method == "exact":
        raise BanditError("an exact answer has no runs to keep; leave out keep_runs")
    labelled = question.policies(policies)
    rows = regret_rows(labelled, question, curve, keep_runs, smooth)
    settings = question.labelled_settings(labelled)
    return Regrets(rows, {"command": "regret", **settings, "curve": curve})


@shown()
def compare(
    a: PolicyOrText,
    b: PolicyOrText,
    *,
    horizon: Numbers,
    curve: bool = False,
    grid: Number | None = None,
    **options: Unpack[Options],
) -> Comparison | ComparisonMap:
    """B's regret less A's, and the spans of horizons at which B is surely worse.

    Simulated policies meet the same rewards, and the interval is that of the paired difference.
    With `grid` in place of a world, there is a row for each pair of that many means from 0 to 1.
    """
    if grid is not None:
        if curve:
            raise BanditError("a grid has one row for each pair of means; leave out --curve")
        return compare_on_grid(a, b, horizon, grid, options)
    question = read_question(horizon, options)
    labelled = question.pair(a, b)
    settings = question.labelled_settings(labelled)
    rows = compare_rows(labelled, question, curve)
    return Comparison(rows, {"command": "compare", **settings, "curve": curve})


@shown()
def tune(
    policy: str | Callable[[Unread], PolicyOrText],
    *,
    over: Numbers,
    horizon: Numbers,
    **options: Unpack[Options],
) -> Tuning:
    """The value of one parameter with the least regret.

    `policy` is text with a `?`, such as "edecay(c=?)", or a function from a value to a policy.
    `over` is a range "0.1:100", whole numbers "1..20", or a list.
    """
    question = read_question(horizon, options)
    question.refuse("tune", "label")
    family = read_family(policy, question)
    search = read_search(over, family)
    rows = list(tune_rows(family, search, question))
    settings = question.settings([])
    del settings["policies"]
    name = policy if isinstance(policy, str) else "the policy"
    tried = over if isinstance(over, str) else [str(value) for value in search.first]
    return Tuning(rows, {"command": "tune", "policy": name, "over": tried, **settings})


@shown()
def limit(*policies: PolicyOrText | Iterable[PolicyOrText], **options: Unpack[Options]) -> Limits:
    """The regret as the horizon grows without end, where it is known to be finite."""
    question = read_question(limits.HORIZON, options)
    question.refuse("limit", *SIMULATION)
    labelled = question.policies(policies)
    rows = [limit_row(*named, world, question) for world in question.worlds for named in labelled]
    settings = question.labelled_settings(labelled)
    del settings["horizon"]
    return Limits(rows, {"command": "limit", **settings})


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
    from banditproof.proofs import bounds as tables  # these load sympy, which is slow
    from banditproof.proofs.bound_text import read_bounds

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
    from banditproof.proofs.verdicts import Rigour  # these load sympy, which is slow
    from banditproof.proofs.verify import verdict_rows

    rows = verdict_rows(
        [str(name) for name in values.flattened(claims, "claims")],
        Rigour(thorough, read_threads(threads)),
    )
    return Verdicts(
        rows, {"command": "verify", "claims": [row.claim for row in rows], "thorough": thorough}
    )
