"""How often the default 95% interval holds the exact regret, over 1,000 seeds.

python benchmarks/interval_coverage.py
"""

import banditproof as bp

SEEDS = 1000
REPORTED = {
    "egreedy": ("0.3,0.1", "0.8,0.6", "0.99,0.98"),
    "thompson": ("0.7,0.2", "0.8,0.6", "0.99,0.79", "0.99,0.89"),
}


def measure(policy: str, means: str, horizon: int, **options: float) -> None:
    question = {"means": means, "horizon": horizon}
    exact = bp.regret(policy, method="exact", **question).regret
    rows = (
        bp.regret(policy, method="simulate", seed=s, **question, **options) for s in range(SEEDS)
    )
    covered = sum(row.low <= exact <= row.high for row in rows)
    settings = " ".join(f"--{name} {value}" for name, value in options.items()) or "default"
    print(f"| {policy} | {means} | {horizon} | {settings} | {covered / SEEDS:.1%} |", flush=True)


print("| Policy | Means | Horizon | Settings | Covered |\n|---|---|---|---|---|")
for plain, instances in REPORTED.items():
    for instance in instances:
        for text in (plain, f"persistent({plain})"):
            measure(text, instance, 200)
for text in ("greedy", "persistent(thompson)"):  # where regret is largest
    measure(text, "{:.3f},{:.3f}".format(*bp.worst_case(text, horizon=200).means), 200)
measure("greedy", "0.999,0.45", 1000)  # where rare runs carry most of it
measure("persistent(thompson)", "0.99,0.79", 1000)
measure("persistent(thompson)", "0.99,0.79", 200, runs=2000, precision=0.05)
