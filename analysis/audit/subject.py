"""Running the code under audit. One object lives at a time, and `select` and `update` alternate."""

import inspect
import operator
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from banditproof.analysis.loading import load_function
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread

Factory = Callable[[int, int], Any]
History = list[list[int]]  # [arm, reward] for each pull

_SEEDS = 2**31  # every generator accepts these
_SEED_STEP = 1_327_217_885  # odd, so no seed comes twice


class Runs(NamedTuple):
    arms: np.ndarray  # (pulls, runs)
    rewards: np.ndarray
    seeds: list[int]

    def history(self, run: int, pulls: int) -> History:
        return np.column_stack([self.arms[:pulls, run], self.rewards[:pulls, run]]).tolist()


class Crash(NamedTuple):
    history: History  # if `update` failed, it was for the last of these
    seed: int
    what: str


class _NoArmError(Exception):
    pass


def read_factory(given: Unread) -> Factory:
    factory: Unread = load_function(given) if isinstance(given, str) else given
    try:
        signature = inspect.signature(factory)
        seed = signature.parameters.get("seed")
        if seed and seed.kind is not seed.POSITIONAL_ONLY:  # it may come after other options
            signature.bind(2, seed=0)
            return lambda arms, seed: factory(arms, seed=seed)
        signature.bind(2, 0)
    except TypeError:
        raise BanditError(
            "audit needs a function or class that takes (arms, seed), and gives an object with "
            "select() and update(arm, reward)"
        ) from None
    except ValueError:  # compiled code may have no signature to check
        pass
    return factory


class Subject:
    def __init__(self, factory: Factory, arms: int, seed: int) -> None:
        self.factory, self.arms = factory, arms
        self.random = np.random.default_rng(seed)
        self.seed = int(self.random.integers(_SEEDS))

    def _fresh(self) -> Any:
        self.seed = (self.seed + _SEED_STEP) % _SEEDS
        return self.factory(self.arms, self.seed)

    def _arm(self, choice: Unread) -> int:
        try:
            if 0 <= (arm := operator.index(choice)) < self.arms:
                return arm
        except TypeError:
            pass
        raise _NoArmError(
            f"select() returned {repr(choice)[:60]}, which is no arm from 0 to {self.arms - 1}"
        )

    def _means(self, runs: int) -> np.ndarray:
        """Uniform, or in every other run close together, which keeps the choice open for longer."""
        means = self.random.random((runs, self.arms))
        means[1::2] = 0.1 * means[1::2] + 0.9 * self.random.random((runs // 2, 1))
        return means

    def play(self, runs: int, pulls: int) -> Runs | Crash:
        """Let it choose for itself. After a crash, the remaining runs look for a shorter one."""
        steps: list[int] = []
        seeds, crash, checked = [], None, self._arm
        draws = self.random.random((runs, pulls)).tolist()
        for means, luck in zip(self._means(runs).tolist(), draws, strict=True):
            start = len(steps)
            try:
                player = self._fresh()
                for draw in luck[: len(crash.history)] if crash else luck:
                    arm = checked(player.select())
                    reward = 1 if draw < means[arm] else 0
                    steps += arm, reward
                    player.update(arm, reward)
            except (Exception, SystemExit) as error:
                history = np.reshape(steps[start:], (-1, 2)).tolist()
                if not crash or len(history) < len(crash.history):
                    crash = Crash(history, self.seed, _described(error))
                if not history:
                    break
            seeds.append(self.seed)
        if crash:
            return crash
        arms, rewards = np.ascontiguousarray(np.reshape(steps, (runs, pulls, 2)).T)
        return Runs(arms, rewards, seeds)

    def choices_after(self, history: History, tries: int, steer: bool) -> np.ndarray:
        """How often fresh objects choose each arm after `history`.

        With `steer` they are given its pulls whatever they select. Otherwise only those that make
        the same choices by themselves count.
        """
        chosen = np.zeros(self.arms, int)
        for _ in range(tries):
            try:
                player = self._fresh()
                for arm, reward in history:
                    if player.select() != arm and not steer:
                        break
                    player.update(arm, reward)
                else:
                    chosen[self._arm(player.select())] += 1
            except (Exception, SystemExit):  # the audit has failed already; this try is just lost
                continue
        return chosen


def _described(error: BaseException) -> str:
    if isinstance(error, _NoArmError):
        return str(error)
    theirs = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    what = f"{type(error).__name__}: {str(error)[:300]}".removesuffix(": ")
    if not theirs:
        return f"it raised {what}"
    place = f"{Path(theirs[-1].filename).name}, line {theirs[-1].lineno}"
    return f"{theirs[0].name}() raised {what} ({place})"
