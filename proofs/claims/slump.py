"""The slump: the horizons at which persistence makes Thompson sampling worse."""

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise

from banditproof.analysis.maps import MapRow, map_rows
from banditproof.analysis.policy_text import read_policy
from banditproof.exact.regret import exact_regret
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans
from banditproof.proofs import cases
from banditproof.proofs.cases import PERSISTENT, PLAIN
from banditproof.proofs.contests import Contest, at_horizons, exactly, judge, support
from banditproof.proofs.verdicts import REPORT, Finding, Rigour, claim, supported, undecided

MAP_HORIZON = 200
_SLIGHT = 1.25  # the most that "only slightly more" can multiply a regret by


@cache
def _slumps(plain: Policy, persistent: Policy, points: int, threads: int) -> list[MapRow]:
    return [
        row
        for row in map_rows(plain, persistent, MAP_HORIZON, points, threads)
        if row.means[0] > row.means[1]
    ]


def slump_map(rigour: Rigour) -> list[MapRow]:
    return _slumps(
        read_policy(PLAIN), read_policy(PERSISTENT), rigour.either(51, 101), rigour.threads
    )


@claim(
    "thompson-slump",
    REPORT,
    '"There is a small set of problem instances, though, where both mu_1 and mu_2 are high. For '
    "such instances, the persistence variant has a 'slump' compared to the regular version "
    '(Tables 6 - 8). Between some t_1 and t_2, the regular version performs better." (section 4)',
    "We judge the instances of those tables, and map the set on a grid.",
)
def thompson_slump(rigour: Rigour) -> Finding:
    horizon, contests = rigour.either(600, cases.REPORTED_HORIZON), []
    for means in cases.REPORTED_SLUMPING:
        spans = cases.persistence_is_worse(PLAIN, cases.means(means), horizon, rigour)
        unfinished = (
            ", and has not ended; see slump-ends" if spans and spans[-1][1] == horizon else ""
        )
        text = (
            f"means {means}: up to horizon {horizon}, the slump runs "
            f"{cases.spans_text(spans)}{unfinished}"
        )
        contests.append(Contest(1 if spans else -1, text, cases.repeat(PLAIN, means, horizon)))
    rows = slump_map(rigour)
    found = [row.means for row in rows if row.worse] or [[math.nan] * 2]
    return judge(
        contests,
        f"Exactly, a slump begins by horizon {MAP_HORIZON} on "
        f"{sum(bool(row.worse) for row in rows)} of {len(rows)} grid instances, all with mu_1 + "
        f"mu_2 >= {min(map(sum, found)):.2f} and mu_2 >= {min(means[1] for means in found):.2f}. "
        "compare --grid draws the map.",
    )


def _example_widens(rigour: Rigour) -> Contest:
    horizon, instances = rigour.either(600, cases.REPORTED_HORIZON), cases.REPORTED_SLUMPING
    lower, higher = (
        cases.persistence_is_worse(PLAIN, cases.means(means), horizon, rigour)
        for means in instances
    )
    widens = lower and higher and higher[0][0] < lower[0][0] and higher[-1][1] > lower[-1][1]
    text = (
        f"The report's example, up to horizon {horizon}: it runs {cases.spans_text(lower)} on "
        f"{instances[0]}, and {cases.spans_text(higher)} on {instances[1]}"
    )
    command = cases.repeat(PLAIN, " --means ".join(instances), horizon)
    return Contest(1 if widens else -1, text, command)


@claim(
    "slump-widens",
    REPORT,
    '"Our observations suggest that t_1 keeps decreasing and t_2 keeps increasing when mu_1 and '
    "mu_2 become even higher. For example, the slump for (0.99, 0.89) starts earler and ends "
    'later than the one of (0.99, 0.79)." (section 4)',
    "We raise one mean at a time on a grid, and allow either end to stay where it is.",
)
def slump_widens(rigour: Rigour) -> Finding:
    lines: dict[tuple[int, float], list[MapRow]] = {}
    for row in slump_map(rigour):
        for fixed in (0, 1):
            lines.setdefault((fixed, row.means[fixed]), []).append(row)
    steps = [(low, high) for line in lines.values() for low, high in pairwise(line) if low.worse]
    against = [
        (low, high)
        for low, high in steps
        if not high.worse
        or high.worse[0][0] > low.worse[0][0]
        or high.worse[-1][1] < low.worse[-1][1]
    ]
    opening = (
        f"Exactly, up to horizon {MAP_HORIZON}, which cuts most ends short: {len(against)} of "
        f"{len(steps)} steps up the grid, in one mean, go against it."
    )
    contests = [_example_widens(rigour)]
    for pair in against[:1]:
        texts = [",".join(map(str, row.means)) for row in pair]
        shown = "; ".join(
            f"on {text} it runs {cases.spans_text([(a, b) for a, b in row.worse])}"
            for text, row in zip(texts, pair, strict=True)
        )
        contests.append(
            Contest(-1, shown, cases.repeat(PLAIN, " --means ".join(texts), MAP_HORIZON))
        )
    return judge(contests, opening) if steps else undecided(opening)


def _given_first_pull(policy: Policy, world: FixedMeans, arm: int, horizon: int) -> float:
    """Averages the chain's regret over the ways in which the first decision can end."""
    mean, gap = float(world.means[arm]), float(max(world.means) - world.means[arm])
    endings = [(1, 0, mean), (0, 1, 1 - mean)]
    if policy.shape and policy.shape.commitment:
        endings = [(wins, 1, mean**wins * (1 - mean)) for wins in range(horizon)] + [
            (horizon, 0, mean**horizon)
        ]
    regret = 0.0
    for wins, losses, chance in endings:
        start = Counts(*((count * (arm == 0), count * (arm == 1)) for count in (wins, losses)))
        later = exact_regret(policy, world, horizon, Floats(), start=start).regret[-1]
        regret += chance * (gap * start.t + later)
    return regret


@claim(
    "slump-cause",
    REPORT,
    '"The algorithm has 1/2 probability of picking the mu_2 arm in the 1st time step." ... "This '
    "means that with 1/2 probability the persistence algorithm can reach a local minima and "
    'remain stuck there for a while." (section 4, on why the slump occurs)',
    "Persistence should hurt given that the first pull is the worse arm, and help given that it "
    "is the better. We chose the horizon, within both slumps of tables 6 to 8. The sentences "
    "between these two give a mechanism, which we do not test.",
)
def slump_cause(rigour: Rigour) -> Finding:
    horizon, contests = 100, []
    for means in cases.REPORTED_SLUMPING:
        for arm, name in enumerate(("better", "worse")):
            plain, persistent = (
                _given_first_pull(read_policy(p), cases.means(means), arm, horizon)
                for p in (PLAIN, PERSISTENT)
            )
            harm = int(persistent > plain + 1e-8) - int(persistent < plain - 1e-8)
            text = (
                f"means {means}, the {name} arm first: {plain:.4f} plain, {persistent:.4f} "
                "persistent"
            )
            contests.append(
                Contest(harm if arm else -harm, text, cases.repeat(PLAIN, means, horizon))
            )
    return judge(contests, f"Exact regret at horizon {horizon}, given the first pull:")


@claim(
    "slump-ends",
    REPORT,
    '"But, for large enough time horizon, the persistence version again starts to outperform the '
    'regular version." (section 3, on the slump in tables 6 and 8)',
    "We judge the instances of those tables, at the last horizon that we compute. For every "
    "instance, see thompson-eventually-better.",
)
def slump_ends(rigour: Rigour) -> Finding:
    quick, slow = cases.REPORTED_SLUMPING
    horizon = rigour.either(600, cases.REPORTED_HORIZON)
    spans = cases.persistence_is_worse(PLAIN, cases.means(quick), horizon, rigour)
    last = exactly(PERSISTENT, PLAIN, cases.means(quick), horizon, rigour)
    powers = range(7, 13)
    horizons, runs = [10**power for power in powers], rigour.either(60_000, 200_000)
    far = at_horizons(PERSISTENT, PLAIN, cases.means(slow), horizons, rigour, runs)
    behind = [power for power, found in zip(powers, far, strict=True) if found.sign < 0]
    ahead = [power for power, found in zip(powers, far, strict=True) if found.sign > 0]
    opening = f"On means {quick} the slump runs {cases.spans_text(spans)}, exactly."
    if behind and ahead and behind[-1] < ahead[0]:
        opening += f" On {slow} it ends between 10^{behind[-1]} and 10^{ahead[0]}."
    if behind and behind[-1] >= 8:
        opening += " It is not over by 10^8, where table 8 stops."
    return support([last, far[-1]], opening, far[:-1])


@claim(
    "slump-is-slight",
    REPORT,
    "\"But, things aren't that bad, because this only happens when the second arm has a high mean "
    'too, and so the regret incurred, is only slightly more than that of the regular version." '
    "(section 4)",
    "Slightly more is at most a quarter more regret; the repair measures it against the reward "
    "instead. The first two instances are the report's, and we chose the third.",
)
def slump_is_slight(rigour: Rigour) -> Finding:
    horizon, contests, shares = 500, [], []
    for means in (*cases.REPORTED_SLUMPING, "0.99,0.95"):
        world = cases.means(means)
        plain, persistent = (cases.curve(p, world, horizon, rigour) for p in (PLAIN, PERSISTENT))
        (plain_low, plain_high), (low, high) = (
            (side[1:] for side in cases.ends(curve)) for curve in (plain, persistent)
        )
        ratios = persistent.values[1:] / plain.values[1:]
        text = (
            f"{world}: {persistent.values[-1]:.2f} with persistence and {plain.values[-1]:.2f} "
            f"without at horizon {horizon}; the ratio is largest at {ratios.argmax() + 1}, "
            "where it is "
            f"{ratios.max():.2f}"
        )
        sign = int((high < _SLIGHT * plain_low).all()) - int((low > _SLIGHT * plain_high).any())
        contests.append(Contest(sign, text, cases.repeat(PLAIN, means, horizon)))
        rewards = plain.pulls[1:] * float(max(world.means)) - plain_high
        shares.append(((high - plain_low) / rewards).max())
    repair = (supported if max(shares) < 0.01 else undecided)(
        f"On these instances it is at most {math.ceil(10_000 * max(shares)) / 10_000:.2%} at every "
        f"horizon up to {horizon}."
    )
    found = judge(contests, "Exact regrets:")
    if found.verdict != "refuted":
        return found
    return replace(found, repair=("The slump costs less than 1% of the total reward.", repair))
