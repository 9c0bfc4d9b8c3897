"""The experiments that the report's section 6 mentions. It gives none of their instances, so ours
can support these claims but cannot refute them."""

from banditproof.proofs import cases
from banditproof.proofs.cases import PLAIN
from banditproof.proofs.contests import Contest, by_simulation, exactly, support
from banditproof.proofs.verdicts import REPORT, Finding, Rigour, claim

_BATCH = 10


@claim(
    "discrete-beats-beta",
    REPORT,
    '"This discretization outperformed regular Thompson sampling for all our experiments." '
    "(section 6, on the support 0, 0.01, ..., 1)",
    "The report names no instance or horizon for these experiments, so a loss on ours leaves the "
    "claim open. We chose the instances of its tables, and the horizon.",
)
def discrete_beats_beta(rigour: Rigour) -> Finding:
    discrete, horizon = "discrete_thompson", rigour.either(150, 400)
    return support(
        [exactly(discrete, PLAIN, cases.means(means), horizon, rigour) for means in cases.REPORTED],
        "The first cases have means on the grid, and those beyond the claim do not.",
        [
            exactly(discrete, PLAIN, cases.means("0.805,0.605"), horizon, rigour),
            by_simulation(discrete, PLAIN, cases.means("0.994,0.986"), 20_000, rigour, 1024),
        ],
    )


@claim(
    "batches-promising",
    REPORT,
    "\"We had promising experimental results, but we couldn't get the bounds as tight as we "
    'wanted them." (section 6, on deciding the next b pulls at once)',
    "The report gives no algorithm, instance or measure. We chose Thompson sampling in batches "
    "of 10 on the instances of tables 4 to 8, and call it promising if batching adds less than "
    "one batch of wrong pulls.",
)
def batches_promising(rigour: Rigour) -> Finding:
    batched, horizon = f"batch({PLAIN}, {_BATCH})", rigour.either(60, 120)
    contests = []
    for means in cases.REPORTED_MODERATE + cases.REPORTED_SLUMPING:
        world = cases.means(means)
        plain, slower = (cases.curve(text, world, horizon, rigour) for text in (PLAIN, batched))
        low, high = (side[-1] / world.largest_gap for side in cases.ends(slower.less(plain)))
        text = (
            f"{world}: exact regret {slower.values[-1]:.4f} in batches and {plain.values[-1]:.4f} "
            f"without, which is {high:.2f} more wrong pulls"
        )
        command = f"compare {PLAIN} '{batched}' --means {means} --horizon {horizon}"
        contests.append(Contest(int(high < _BATCH) - int(low > _BATCH), text, command))
    return support(contests, f"At horizon {horizon}:")


@claim(
    "open-loop-promising",
    REPORT,
    '"Here, when a choice is made for an arm to be pulled, another choice is made about how long '
    'to pull the arm for. This algorithm has promising empirical results." (section 6)',
    "The report gives no rule, instance or measure. We chose Thompson sampling that pulls for "
    "the expected length of a run, and call it promising if it beats plain Thompson where "
    "persistence does, on the instances of tables 4 and 5.",
)
def open_loop_promising(rigour: Rigour) -> Finding:
    def against_plain(policy: str, instances: tuple[str, ...]) -> list[Contest]:
        horizon = rigour.either(100, 200)
        return [exactly(policy, PLAIN, cases.means(means), horizon, rigour) for means in instances]

    expected_run, doubling = f"open_loop({PLAIN})", f"open_loop({PLAIN}, length=doubling)"
    return support(
        against_plain(expected_run, cases.REPORTED_MODERATE),
        "It depends on the means, and on the rule for the length.",
        against_plain(expected_run, cases.REPORTED_SLUMPING)
        + against_plain(doubling, cases.REPORTED_MODERATE),
    )
