"""Every experiment of both sources, as data: a name, a caption and a study."""

from typing import NamedTuple

from banditproof.model.kinds import Unread


class Experiment(NamedTuple):
    name: str
    caption: str
    study: dict[str, Unread]


def _table(number: int, policy: str, means: str, horizons: list[int]) -> Experiment:
    study = {"policies": [policy, f"persistent({policy})"], "means": means, "horizons": horizons}
    return Experiment(
        f"table-{number}", f"The report's table {number}: {policy} on ({means})", study
    )


def _side(
    name: str, caption: str, policies: list[str], means: Unread = ("0.8, 0.6", "0.99, 0.79")
) -> Experiment:
    study = {"policies": ["thompson", *policies], "means": means, "horizons": [1000]}
    return Experiment(name, f"The report's side experiment: {caption}", study)


_USUAL = [100, 1000, 10_000]
_CAPS = ("", ", cap=2", ", cap=8", ", cap=1, add=1", ", cap=1, multiply=2")

CURVES = (
    _table(1, "egreedy", "0.3, 0.1", _USUAL),
    _table(2, "egreedy", "0.8, 0.6", _USUAL),
    _table(3, "egreedy", "0.99, 0.98", _USUAL),
    _table(4, "thompson", "0.7, 0.2", _USUAL),
    _table(5, "thompson", "0.8, 0.6", _USUAL),
    _table(6, "thompson", "0.99, 0.79", [50, 100, 500]),
    _table(7, "thompson", "0.99, 0.79", [1000, 5000, 10_000]),
    _table(8, "thompson", "0.99, 0.89", [10, 10**6, 10**8]),
    _side("family", "the persistence family", [f"persistent(thompson{cap})" for cap in _CAPS]),
    _side("batches", "batches", [f"batch(thompson, size={size})" for size in (10, 50)]),
    _side(
        "open-loop",
        "open loop, on our readings",
        ["open_loop(thompson)", "open_loop(thompson, doubling)"],
    ),
    _side("discrete", "discrete support", ["discrete_thompson", "discrete_thompson(points=11)"]),
    _side(
        "binary",
        "binary bandits, on both readings",
        ["binary_thompson(0.8, 0.6)", "discrete_thompson(support=[0.6, 0.8])"],
        "0.8, 0.6",
    ),
)

WITHIN_EXACT_REACH = CURVES[:7]
LONGEST_AT_USUAL_TOLERANCE, TABLE_TOLERANCE = 1000, 1e-3

TUNING = tuple(
    Experiment(
        f"figure-2-{arms}-arms",
        f"The poster's figure 2: tuning decaying exploration, on {arms} arms",
        {
            "policies": "edecay(c=?)",
            "over": "0.1:100",
            "prior": (1, 1),
            "arms": arms,
            "horizons": [1000],
            "method": "simulate",
        },
    )
    for arms in (2, 5)
)

LEARNING = Experiment(
    "figure-3",
    "The poster's figure 3: Thompson sampling learns the best of five arms",
    {
        "policies": "thompson",
        "means": "0.1, 0.3, 0.5, 0.7, 0.9",
        "horizons": [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000],
        "runs": 20_000,
    },
)

BAYES = Experiment(
    "figure-4",
    "The poster's figure 4, as regret: the cumulative reward is 2T/3 less this",
    {
        "policies": ["optimal", "kg", "thompson", "edecay(c=3.5)", "greedy"],
        "prior": (1, 1),
        "horizons": [450],
        "method": "exact",
    },
)

BOUNDS = Experiment(
    "bounds",
    "Bounds against actual values",
    {
        "policies": ["ucb1", "thompson", "egreedy", "persistent(egreedy)"],
        "means": "0.8, 0.6",
        "horizons": _USUAL,
        "bounds": True,
    },
)

# The means q at which the two limits on (1, q) are drawn, and how closely they are enclosed.
SURE_ARM_MEANS = (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.825, 0.85, 0.875, 0.9)
SURE_ARM_TOLERANCE = 0.002

# The claims that take about a second each, for a quick report.
QUICK_CLAIMS = (
    "run-length",
    "rate-gap",
    "bad-state-probability",
    "bad-state-sum",
    "lai-robbins",
    "one-zero-regret",
    "binary-submartingale",
    "kg-closed-form",
    "thompson-slump",
    "slump-cause",
    "thompson-winner-changes",
)
