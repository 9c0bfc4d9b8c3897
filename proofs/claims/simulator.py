"""Our own claim: the simulator agrees with the exact engine."""

from statistics import NormalDist

from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.registry import EXAMPLES, WRAPPED
from banditproof.model.numbers.systems import Precise
from banditproof.montecarlo.simulate import simulate
from banditproof.proofs import cases
from banditproof.proofs.verdicts import OURS, Finding, Rigour, claim, refuted, supported

_FALSE_ALARM = 0.001
_HORIZON = 10


@claim(
    "simulator-matches-exact",
    OURS,
    "For every policy and wrapper, simulated regret agrees with the exact value.",
)
def simulator_matches_exact(rigour: Rigour) -> Finding:
    # Each pair takes seconds to compile, so the policies share the wrappers out in turn.
    share = rigour.either(len(EXAMPLES), 3)
    wrapped = [
        form.format(policy)
        for place, form in enumerate(WRAPPED)
        for policy in EXAMPLES[place % share :: share]
    ]
    texts = [*EXAMPLES, *wrapped]
    world, runs = cases.means("0.45,0.8"), rigour.either(400_000, 4_000_000)
    limit = -NormalDist().inv_cdf(_FALSE_ALARM / len(texts) / 2)
    lines, distances = [], {}
    for text in texts:
        exact = float(cases.curve(text, world, _HORIZON, rigour, Precise()).values[-1])
        (found,) = simulate(
            [read_policy(text)], world, [_HORIZON], runs, threads=rigour.threads
        ).regrets
        distances[text] = (found.mean[0] - exact) / max(found.stderr[0], 1e-15)
        lines.append(
            f"{text}: exact {exact:.5f}, simulated {found.mean[0]:.5f}, {distances[text]:+.1f} se"
        )
    worst = max(texts, key=lambda text: abs(distances[text]))
    evidence = "\n".join(
        [
            f"On {world} at horizon {_HORIZON} with {runs:,} runs, the largest distance is "
            f"{abs(distances[worst]):.1f} standard errors (se). The limit of {limit:.1f} "
            "gives a nominal "
            f"false-alarm rate of {_FALSE_ALARM} over all {len(texts)} cases.",
            *lines,
        ]
    )
    if abs(distances[worst]) <= limit:
        return supported(evidence)
    options = f"--means {cases.typed(world)} --horizon {_HORIZON} --method simulate --runs {runs}"
    return refuted(evidence, f"regret '{worst}' {options}")
