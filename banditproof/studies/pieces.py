"""A piece of work: all that decides its result, and how to compute it anywhere."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from banditproof.analysis import engines, planner
from banditproof.analysis.options import Topic, about
from banditproof.analysis.pacing import SMOOTH_UP_TO, checkpoints
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import Question
from banditproof.analysis.regret import regret_row
from banditproof.analysis.sampling import Sampler
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Json, Unread
from banditproof.model.numbers.systems import Symbolic
from banditproof.model.policy import Policy
from banditproof.model.user.reach import fingerprint, reached
from banditproof.model.work import using_threads
from banditproof.model.world import FixedMeans
from banditproof.montecarlo.endings import simulated_endings
from banditproof.version import __version__


@dataclass(frozen=True)
class Piece:
    kind: str  # "whole", "runs", "bounds" or "pulls"
    policy: Policy
    question: Question  # with one world, one horizon and a definite method
    detail: tuple[Any, ...] = ()

    def key(self) -> dict[str, Json]:
        unnamed = [world.unnamed() for world in self.question.worlds]  # names change no number
        settings = replace(self.question, worlds=unnamed).settings([self.policy])
        unused = [*about(Topic.NAMES)]
        if self.kind != "bounds":
            unused += about(Topic.SIMULATION) if settings["method"] == "exact" else ["tolerance"]
        if self.kind == "runs":  # later blocks decide only whether it is tilted, which is a detail
            unused.append("runs")
        return {
            "version": __version__,
            "kind": self.kind,
            "detail": list(self.detail),
            "code": [fingerprint(rule.function) for rule in self.policy.users],
            **{name: value for name, value in settings.items() if name not in unused},
        }

    def sampler(self) -> Sampler:
        (world,), horizons = self.question.worlds, self.question.horizons
        return Sampler([self.policy], world, horizons, self.question, horizons[0] <= SMOOTH_UP_TO)

    def compute(self) -> Json:
        with using_threads(self.question.threads):
            return self._result()

    def _result(self) -> Json:
        (world,), (horizon,), question = self.question.worlds, self.question.horizons, self.question
        if self.kind == "runs":
            (found,) = self.sampler().run(self.detail[1], question.seed, self.detail[0]).regrets
            return {"runs": found.runs, "moments": found.columns.tolist()}
        if self.kind == "pulls":
            runs = question.runs or 1
            wins, losses, _ = simulated_endings(
                self.policy, world, horizon, runs, question.seed, question.threads
            )
            return (wins + losses).mean(axis=1).tolist()
        if self.kind == "bounds":
            from banditproof.proofs.bound_text import read_bounds
            from banditproof.proofs.bounds import bound_rows

            assert isinstance(world, FixedMeans)
            rows = bound_rows("", self.policy, world, question, read_bounds(list(self.detail)))
            return [row.record() for row in rows]
        (job,) = planner.passes([self.policy], world, question, False)
        (curve,) = engines.run(job, question, horizon <= SMOOTH_UP_TO)
        row = regret_row("", self.policy, world, curve, horizon).record()
        if isinstance(question.numbers, Symbolic):
            return {"row": row, "curve": None}
        kept = np.isin(curve.pulls, checkpoints([horizon], True))
        columns = (
            curve.pulls,
            curve.values,
            curve.floor() if curve.low is None else curve.low,
            curve.ceiling(),
        )
        return {"row": row, "curve": [column[kept].astype(float).tolist() for column in columns]}

    def packed(self) -> tuple[Any, ...]:
        """For another process. Compiled rules do not travel, so it gets the user's own functions
        and decorates them again."""
        import cloudpickle

        for rule in self.policy.users:
            for function in reached(rule.function)[0]:
                if module := sys.modules.get(function.__module__):
                    cloudpickle.register_pickle_by_value(module)
        rules = cloudpickle.dumps([(rule.decorator, rule.function) for rule in self.policy.users])
        return (
            self.kind,
            self.policy.text,
            rules,
            replace(self.question, names={}),
            self.detail,
            __version__,
        )


@lru_cache(maxsize=64)
def _names(rules: bytes) -> dict[str, Unread]:
    import cloudpickle

    return {
        function.__name__: decorate(function) for decorate, function in cloudpickle.loads(rules)
    }


def unpacked(packed: tuple[Any, ...], threads: int) -> Piece:
    kind, text, rules, question, detail, version = packed
    if version != __version__:
        raise BanditError(
            f"a worker has banditproof {__version__}, not {version}; install the same"
        )
    return Piece(kind, read_policy(text, _names(rules)), replace(question, threads=threads), detail)
