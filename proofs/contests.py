"""Whether one policy has less regret than another, for the claims about experiments."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from banditproof.analysis import engines, planner
from banditproof.analysis.question import read_question
from banditproof.model.values import show
from banditproof.model.world import BetaPrior, FixedMeans, World
from banditproof.proofs import cases
from banditproof.proofs.verdicts import Finding, Rigour, refuted, supported, undecided

MISS = 1e-5
SURE = 4.42  # standard errors, for that error rate if the mean of the runs were normal
ERROR_RATE = (
    "Each simulated comparison uses an interval that allows for unseen runs, at a nominal error "
    "rate of 1e-5."
)


class Contest(NamedTuple):
    sign: int  # 1 if the expectation surely holds, -1 if it surely fails, else 0
    text: str
    command: str
    simulated: bool = False


def world_options(world: World) -> str:
    if isinstance(world, FixedMeans):
        return f"--means {cases.typed(world)}"
    assert isinstance(world, BetaPrior)
    return f"--prior {','.join(map(show, world.priors[0]))} --arms {world.arms}"


def _contest(
    better: str,
    worse: str,
    world: World,
    place: str,
    ends: tuple[float, float],
    regrets: str,
    options: str,
) -> Contest:
    sign = int(ends[0] > 0) - int(ends[1] < 0)
    word = ("not clearly different from", "below", "above")[sign]
    text = f"{world}, {place}: {better} is {word} {worse} ({regrets})"
    return Contest(sign, text, f"compare '{better}' '{worse}' {world_options(world)} {options}")


def exactly(
    better: str, worse: str, world: World, horizon: int, rigour: Rigour, at: int | None = None
) -> Contest:
    """Expects `better` to have less regret after `at` pulls of the plans for `horizon`."""
    first, second = (cases.curve(text, world, horizon, rigour) for text in (better, worse))
    pull = at or horizon
    low, high = (side[pull] for side in cases.ends(second.less(first)))
    place = f"pull {pull} of {horizon}" if at else f"horizon {horizon}"
    regrets = f"exact {first.values[pull]:.4f} and {second.values[pull]:.4f}"
    options = f"{cases.exactly_to(horizon)} --curve" if at else cases.exactly_to(horizon)
    return _contest(better, worse, world, place, (low, high), regrets, options)


def by_simulation(
    better: str, worse: str, world: World, horizon: int, rigour: Rigour, runs: int = 40_000
) -> Contest:
    (found,) = at_horizons(better, worse, world, [horizon], rigour, runs * rigour.either(1, 10))
    return found


def at_horizons(
    better: str, worse: str, world: World, horizons: Sequence[int], rigour: Rigour, runs: int
) -> list[Contest]:
    """A contest at each horizon, from the same runs. The seed is 1, so that these runs are not
    the ones that chose a tuned value."""
    question = read_question(
        horizons,
        {"prior": (1, 1), "method": "simulate", "runs": runs, "seed": 1, "threads": rigour.threads},
    )
    policies = [policy for _, policy in question.policies([better, worse])]
    job = planner.Pass(policies, world, list(horizons), False)
    first, second, difference = engines.run(job, question)
    assert difference.sample
    low, high = difference.sample.interval(MISS)
    options = f"--horizon {','.join(map(str, horizons))} --method simulate --runs {runs} --seed 1"
    contests = []
    for horizon in horizons:
        at = difference.pulls.tolist().index(horizon)
        regrets = (
            f"{first.values[at]:.3f} and {second.values[at]:.3f} in {runs:,} runs; the second less "
            f"the first lies from {low[at]:.3g} to {high[at]:.3g}"
        )
        place = f"horizon {horizon:,}"
        found = _contest(better, worse, world, place, (low[at], high[at]), regrets, options)
        contests.append(found._replace(simulated=True))
    return contests


def judge(
    contests: Iterable[Contest], opening: str = "", asides: Iterable[Contest] = ()
) -> Finding:
    """Supported if every contest goes as claimed, and refuted if one surely does not.
    `asides` are reported, but lie outside the claim."""
    decisive, extra = list(contests), list(asides)
    rate = ERROR_RATE if any(contest.simulated for contest in decisive + extra) else ""
    lines = [f"{opening} {rate}".strip() or "The cases:", *(contest.text for contest in decisive)]
    evidence = "\n".join(lines + [f"Beyond the claim, {contest.text}" for contest in extra])
    if failed := next((contest for contest in decisive if contest.sign < 0), None):
        return refuted(evidence, failed.command)
    return (supported if all(contest.sign > 0 for contest in decisive) else undecided)(evidence)


def support(
    contests: Iterable[Contest], opening: str = "", asides: Iterable[Contest] = ()
) -> Finding:
    """As `judge`, for a claim that the cases we chose can support but cannot refute."""
    found = judge(contests, opening, asides)
    return undecided(found.evidence) if found.verdict == "refuted" else found
