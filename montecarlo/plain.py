"""The plain path: a policy run by its definition alone, in Python, on many runs at once."""

from dataclasses import dataclass

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.machines.carry import Carry, advanced, begun, two_chances
from banditproof.model.machines.layer import magnify
from banditproof.model.machines.machine import Machine, States
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import settled
from banditproof.montecarlo import rare_starts
from banditproof.montecarlo.contracts import SUM_SLACK, Block, Slice
from banditproof.montecarlo.failures import BAD_CHANCES
from banditproof.montecarlo.lanes import LANES, choice_luck, next_luck, streams_of
from banditproof.montecarlo.reward_words import WORD, Stretch
from banditproof.montecarlo.watching import Watch

_MOST_LANES, _MOST_NUMBERS = 2048, 2**22  # many runs at once share the cost of calling numpy


@dataclass
class Runs:
    """Arrays end with an axis for the runs."""

    states: States
    carry: Carry
    means: np.ndarray
    reward_keys: np.ndarray
    choice_keys: np.ndarray
    weights: np.ndarray
    shares: np.ndarray  # of the pessimist
    watched: np.ndarray
    regrets: np.ndarray  # summed pull by pull, where the counts do not tell them
    stretch: Stretch | None = None  # of rewards, on two arms


class PlainPlayer:
    span = 1  # one pull of many runs can take long, and Ctrl-C waits for it

    def __init__(self, policy: Policy, start: Counts, horizon: int, watch: Watch | None) -> None:
        self.policy, self.start, self.arms, self.watch = policy, start, len(start.wins), watch
        self.rule, layers = policy.plan(self.arms, horizon), policy.layers(self.arms, horizon)
        self.machine = Machine(layers, start, horizon, Floats())
        self.floats = self.rule.fine_floats if magnify(layers) else self.rule.floats
        self.recurrence = None if magnify(layers) else self.rule.recurrence(Floats())
        self.rows = 16 * self.arms + sum(len(layer.fields) for layer in layers)
        self.lanes = int(np.clip(_MOST_NUMBERS // self.rows, LANES, _MOST_LANES))

    def space(self, block: Block) -> Runs:
        runs = np.arange(block.runs)
        return Runs(
            self.machine.start(block.runs),
            begun(self.recurrence, self.start, block.runs) if self.recurrence else [],
            block.means[:, runs % block.means.shape[1]],
            *streams_of(block.seed, block.first_run + runs),
            weights=np.ones(block.runs),
            shares=np.full(block.runs, rare_starts.SHARE),
            watched=np.zeros(block.runs),
            regrets=np.zeros(block.runs),
        )

    def counts(self, runs: Runs) -> np.ndarray:
        return np.array(self.machine.counts(runs.states))

    def play(self, runs: Runs, block: Block, part: Slice) -> None:
        reported, tilt = 0, part.tilt
        for t in range(part.begin, part.end):
            if self.arms == 2 and (t - block.first_pull) % WORD == 0:
                runs.stretch = Stretch(runs.reward_keys, runs.means, self._pulls(runs))
            arm = self._choose(runs, block.seed, t)
            self._observe(runs, t, arm, self._rewards(runs, t, arm, tilt.depth))
            if reported < len(part.checkpoints) and part.checkpoints[reported] == t + 1:
                values = runs.watched if self.watch else self._regrets(runs)
                if tilt.depth:
                    values = rare_starts.weighted(values, runs.weights, tilt.centres[reported])
                part.values[reported] = values
                reported += 1

    def _rule_chances(self, runs: Runs, t: int) -> np.ndarray:
        """Even where the rule is not asked."""
        machine, states = self.machine, runs.states
        seen, asked = machine.rule_counts(states), machine.asked(states, t)
        chances = np.full((self.arms, len(states)), 1 / self.arms)
        if self.recurrence:
            found = two_chances(self.recurrence, runs.carry, seen, machine.clock(t))
            return np.where(asked, found, chances)
        if asked.any():
            distinct, which = _distinct_columns(np.concatenate(seen)[:, asked])
            wins, losses = np.split(distinct.astype(np.int64), 2)
            found, doubtful = self.floats(wins, losses)
            if doubtful.any():
                found[:, doubtful] = settled(self.rule, wins[:, doubtful], losses[:, doubtful])[0]
            chances[:, asked] = found[:, which]
        return chances

    def _choose(self, runs: Runs, seed: np.uint64, t: int) -> np.ndarray:
        chances = np.empty((self.arms, len(runs.states)))
        for arm, chance in enumerate(self.machine.act(runs.states, t, self._rule_chances(runs, t))):
            chances[arm] = chance
        sums = chances.cumsum(axis=0)
        sound = (abs(sums[-1] - 1) <= SUM_SLACK) & (chances >= -SUM_SLACK).all(axis=0)
        if not sound.all():
            state = Counts.column(*self.machine.counts(runs.states), int(sound.argmin()))
            raise BanditError(f"{self.policy} failed at {state}: {BAD_CHANCES}")
        with np.errstate(over="ignore"):
            luck = choice_luck(runs.choice_keys, seed, np.int64(t))
        return (sums[:-1] <= luck).sum(axis=0)

    def _rewards(self, runs: Runs, t: int, arm: np.ndarray, depth: float) -> np.ndarray:
        own = (arm, np.arange(len(arm)))
        wins, losses = (x[own].astype(np.int64) for x in self.machine.counts(runs.states))
        luck, mean = np.asarray(next_luck(runs.reward_keys, arm, wins + losses)), runs.means[own]
        if runs.stretch:
            rewards = runs.stretch.rewards(arm, self._pulls(runs)[own])
        else:
            rewards = (luck < mean).astype(np.int64)
        if depth:
            at = rare_starts.is_tilted(mean, runs.means.max(axis=0), wins + losses, depth)
            rewards[at], runs.weights[at], runs.shares[at] = rare_starts.tilted_pull(
                luck[at], mean[at], wins[at], losses[at], runs.weights[at], runs.shares[at]
            )
        return rewards

    def _observe(self, runs: Runs, t: int, arm: np.ndarray, reward: np.ndarray) -> None:
        wins, losses = (x.copy() for x in self.machine.rule_counts(runs.states))
        shown = self.machine.observe(runs.states, t, arm, reward)
        if shown and self.recurrence:
            runs.carry = advanced(self.recurrence, runs.carry, (wins, losses), shown)
        if self.watch:
            wins, losses = (x.astype(float) for x in self.machine.counts(runs.states))
            counts = (wins[0], losses[0], wins[1], losses[1])
            runs.watched = self.watch.update(runs.watched, counts, reward, self.watch.params)

    def _pulls(self, runs: Runs) -> np.ndarray:
        """Of each arm, since the start."""
        return self.counts(runs).sum(axis=0, dtype=np.int64) - np.add(*self.start.arrays())

    def _regrets(self, runs: Runs) -> np.ndarray:
        return ((runs.means.max(axis=0) - runs.means) * self._pulls(runs)).sum(axis=0)


def _distinct_columns(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct columns, and the place of each column among them."""
    rows = np.ascontiguousarray(table.T)
    as_bytes = rows.view(f"V{rows[0].nbytes}")[:, 0]
    _, firsts, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return table[:, firsts], which
