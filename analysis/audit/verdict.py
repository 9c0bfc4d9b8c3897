"""The audit itself: rounds of runs, until the evidence is enough or the runs are used up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from banditproof.analysis.audit.evidence import POWER, Evidence
from banditproof.analysis.audit.replay import Hypothesis, replay
from banditproof.analysis.audit.subject import Crash, History, Runs, Subject
from banditproof.analysis.audit.witness import find_witness
from banditproof.analysis.rows import Row
from banditproof.model.policy import Policy
from banditproof.model.work import task

_ROUND_PULLS, _ROUND_CELLS = 2**21, 2**18  # of one length; and runs times arms


@dataclass(frozen=True)
class AuditRow(Row):
    policy: str
    arms: int
    horizon: int
    passed: bool = False
    p_value: float = 0.0
    runs: int = 0  # of every length
    choices: int = 0
    unjudged: int = 0  # choices at near ties, where the split is not judged
    # After a failure:
    fault: str | None = None
    history: History | None = None
    expected: list[float] | None = None
    observed: list[float] | None = None
    tries: int | None = None
    steered: bool | None = None  # the tries were told of pulls that they had not selected
    factory_seed: int | None = None  # repeats a crash
    # After a pass:
    missed_shift: float | None = None
    missed_stage_shift: float | None = None
    missed_rate: float | None = None


def default_runs(arms: int, horizon: int) -> int:
    """A few seconds of plain Python, whose choices take longer with more arms."""
    return max(10**6 // ((arms + 3) * horizon), 30)


def _rounds(arms: int, horizon: int, runs: int) -> Iterator[list[tuple[int, int]]]:
    """(runs, pulls) of each batch. Early choices differ most and give the shortest histories, so
    two shorter lengths each get as many pulls as the horizon does."""
    lengths = sorted({min(length, horizon) for length in (2 * arms, 8 * arms, horizon)})
    most = max(min(_ROUND_PULLS, _ROUND_CELLS * lengths[0] // arms) // horizon, 1)
    edges = sorted({*range(0, runs, most), min(-(-runs // 8), most), runs})
    for start, end in pairwise(edges):
        yield [((end - start) * horizon // length, length) for length in lengths]


def _judge(hypothesis: Hypothesis, runs: Runs, evidence: Evidence) -> bool:
    """Add these runs to the evidence. False if one made a choice that the policy never makes."""
    everyone = np.arange(len(runs.seeds))
    for step in replay(hypothesis, runs):
        chosen = runs.arms[step.t]
        if not step.allowed[chosen, everyone].all():
            return False
        evidence.add(step, chosen, (runs.arms[step.t - 1], runs.rewards[step.t - 1]))
    return True


def audit_row(
    policy: Policy, subject: Subject, horizon: int, runs: int, alpha: float, tolerance: float
) -> AuditRow:
    arms = subject.arms
    hypothesis, evidence = (
        Hypothesis(policy, policy.plan(arms, horizon), arms, tolerance, horizon),
        Evidence(arms, horizon),
    )
    row = AuditRow(policy.text, arms, horizon, p_value=1.0)
    latest: dict[int, Runs] = {}
    with task(f"Auditing against {policy}"[:60], runs) as advance:
        for batches in _rounds(arms, horizon, runs):
            for count, length in batches:
                played = subject.play(count, length)
                if isinstance(played, Crash):
                    history, seed, what = played
                    return replace(row, p_value=0.0, fault=what, history=history, factory_seed=seed)
                latest[length] = played
                row = replace(row, runs=row.runs + count, choices=row.choices + count * length)
                if _judge(hypothesis, played, evidence):
                    p_value, cell = evidence.weighed()
                    row = replace(row, p_value=min(row.p_value, p_value))
                    row = replace(row, unjudged=evidence.ties)
                    fault = (
                        f"over {cell.pairs:,} choices, an arm that the policy pulls "
                        f"{cell.expected:.2%} of the time was pulled in {cell.observed:.2%}"
                    )
                else:
                    row, fault = replace(row, p_value=0.0), "it chose an arm that has chance 0"
                if row.p_value <= alpha:
                    found = find_witness(hypothesis, subject, list(latest.values()))._asdict()
                    del found["surprise"]
                    return replace(row, fault=fault, **found)
                advance(count * length / horizon / len(batches))
    overall, in_a_stage = evidence.least_shifts(alpha)
    return replace(
        row,
        passed=True,
        missed_shift=overall,
        missed_stage_shift=in_a_stage,
        missed_rate=-math.expm1(math.log(1 - POWER) / runs),
    )
