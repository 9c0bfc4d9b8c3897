"""A short history at which an implementation that has failed can be seen to go wrong."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from banditproof.analysis.audit.replay import Hypothesis, Step, replay
from banditproof.analysis.audit.subject import History, Runs, Subject

_SUSPECT, _CONVINCING = 9.0, 12.0  # log likelihood ratios: about 4.2 and 4.9 standard errors
_FEW_TRIES, _SHORTEST, _SPREAD = 4000, 4, 8
_COMMON = 1 / 40  # of runs: a history that can be waited for


class Suspect(NamedTuple):
    history: History
    surprise: float
    chosen: np.ndarray  # how often each arm followed it


class Witness(NamedTuple):
    history: History
    expected: list[float]
    observed: list[float]
    tries: int
    steered: bool
    surprise: float


def _surprise(tries: np.ndarray, hits: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The log likelihood ratio of the observed share against the chance."""
    with np.errstate(all="ignore"):
        terms = (
            np.where(n > 0, n * np.log(n / (tries * p.clip(0, 1))), 0)
            for n, p in ((hits, chance), (tries - hits, 1 - chance))
        )
        return np.add(*terms)


def _suspects(step: Step, runs: Runs) -> list[Suspect]:
    """Among the histories of this length: the one whose choices fit the policy worst, and the one
    that leaves the choice most open, where a small error in the counts shows best."""
    chosen, everyone = runs.arms[step.t], np.arange(len(runs.seeds))
    _, group, tries = np.unique(step.history, return_inverse=True, return_counts=True)
    _, pair, hits = np.unique(group * len(step.chances) + chosen, False, True, True)
    surprise = _surprise(tries[group], hits[pair], step.chances[chosen, everyone])
    surprise = np.where(
        step.allowed[chosen, everyone], surprise * ~step.loose[chosen, everyone], np.inf
    )
    openness = np.where(step.loose.any(axis=0), -1, 1 - step.chances.max(axis=0))
    return [
        Suspect(
            runs.history(run, step.t),
            float(surprise[run]),
            np.bincount(chosen[group == group[run]], minlength=len(step.chances)),
        )
        for run in (int(surprise.argmax()), int(openness.argmax()))
    ]


def _shortlist(hypothesis: Hypothesis, batches: list[Runs]) -> list[Suspect]:
    """Shortest first: those that look wrong already, and others spread over the lengths."""
    likely: list[Suspect] = []
    others: list[Suspect] = []
    for runs in batches:
        spread = np.linspace(0, len(runs.arms) - 1, _SPREAD).astype(int)
        for step in replay(hypothesis, runs):
            for suspect in _suspects(step, runs):
                if np.isinf(suspect.surprise):  # nothing longer is needed
                    return [*(x for x in likely if len(x.history) < step.t), suspect]
                if suspect.surprise > _SUSPECT and len(likely) < _SHORTEST:
                    likely.append(suspect)
                elif step.t in spread:
                    others.append(suspect)
    distinct = {str(suspect.history): suspect for suspect in others + likely}
    return sorted(distinct.values(), key=lambda suspect: len(suspect.history))


def find_witness(hypothesis: Hypothesis, subject: Subject, batches: list[Runs]) -> Witness:
    """Try the suspects afresh, since picking them has biased their counts. A fault too faint for
    that gets many more tries: at the most promising, and then at the shortest."""
    suspects = _shortlist(hypothesis, batches)
    pulls = 2 * sum(runs.arms.size for runs in batches)  # the most to spend on one
    found: list[tuple[Witness, Suspect]] = []

    def plan() -> Iterator[tuple[Suspect, int]]:
        yield from product(suspects, [_FEW_TRIES])
        promising = [suspect for _, suspect in sorted(found, key=lambda x: -x[0].surprise)]
        yield from product(promising[:2] + suspects[:_SHORTEST], [pulls])

    for suspect, wanted in plan():
        found.append((_tried(hypothesis, subject, suspect, wanted, pulls), suspect))
        if found[-1][0].surprise > _CONVINCING:
            break
    return max((witness for witness, _ in found), key=lambda witness: witness.surprise)


def _tried(
    hypothesis: Hypothesis, subject: Subject, suspect: Suspect, wanted: int, pulls: int
) -> Witness:
    """Steering upsets code that remembers what it selected, so it is kept for rare histories."""
    history, share = suspect.history, 1.0
    arms, rewards = np.array([*history, [0, 0]]).T[:, :, None]
    for step in replay(hypothesis, Runs(arms, rewards, [0])):
        expected, judged = step.chances[:, 0], ~step.loose[:, 0]
        share *= expected[arms[step.t, 0]] if step.t < len(history) else 1
    wrapped, impossible = (
        hypothesis.policy.layer_plans,
        np.isinf(suspect.surprise),
    )
    steer = bool(share < _COMMON and not wrapped and not impossible)
    tries = wanted if steer else int(wanted / max(share, _COMMON))
    chosen = subject.choices_after(history, min(tries, pulls // (len(history) + 1) + 1), steer)
    if not chosen.any() or (impossible and not chosen[judged & (expected == 0)].any()):
        chosen = chosen + suspect.chosen  # too rare to meet again, so what was seen must count
    surprise = float((_surprise(chosen.sum(), chosen, expected)[judged]).max(initial=0))
    observed = (chosen / chosen.sum()).tolist()
    return Witness(history, expected.tolist(), observed, int(chosen.sum()), steer, surprise)
