"""Running a study's pieces, here or on a cluster, and assembling their rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from banditproof.analysis import planner
from banditproof.analysis.estimates import Curve
from banditproof.analysis.question import Question
from banditproof.analysis.regret import RegretRow, regret_row
from banditproof.analysis.rows import planned_horizon
from banditproof.model.kinds import Json
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.work import task, using_threads
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo.driver import Simulation
from banditproof.montecarlo.statistics import Moments
from banditproof.studies import cluster
from banditproof.studies.pieces import Piece
from banditproof.studies.spec import Study
from banditproof.studies.store import Store, digest

_PIECE_SECONDS, _MOST_PIECES = 5, 10_000  # on one core; for one cell


class Runner:
    def __init__(self, store: Store, client: Any = None) -> None:
        self.store, self.client = store, client

    def results(self, pieces: Sequence[Piece]) -> list[Json]:
        """Each piece's result: saved, or else computed and saved as soon as it is done."""
        names = [digest(piece.key()) for piece in pieces]
        distinct = dict(zip(names, pieces, strict=True))
        found = {name: self.store.find(piece.key()) for name, piece in distinct.items()}
        missing = {name: piece for name, piece in distinct.items() if found[name] is None}
        with task("Pieces of the study", len(missing)) as advance:
            for name, result in self._computed(missing):
                self.store.keep(missing[name].key(), result)
                found[name] = result
                advance(1)
        return [found[name] for name in names]

    def _computed(self, pieces: dict[str, Piece]) -> Iterator[tuple[str, Json]]:
        if self.client is None:
            return ((name, piece.compute()) for name, piece in pieces.items())
        return cluster.computed(self.client, pieces)

    def regrets(self, study: Study) -> list[RegretRow]:
        with using_threads(study.question.threads):  # planning can build a policy's tables
            cells = [(label, _pieces_of(policy, asked)) for label, policy, asked in _cells(study)]
        results = iter(self.results([piece for _, pieces in cells for piece in pieces]))
        return [_row(label, pieces[0], [next(results) for _ in pieces]) for label, pieces in cells]

    def bounds(self, study: Study) -> list[Any]:
        from banditproof.proofs.bound_text import read_bounds
        from banditproof.proofs.bounds import Bound, BoundRow, published

        own, cells = read_bounds(study.bounds), list(_cells(study))
        pieces = [
            Piece("bounds", policy, asked, tuple(study.bounds or ())) for _, policy, asked in cells
        ]
        rows = []
        for (label, policy, asked), records in zip(cells, self.results(pieces), strict=True):
            (world,) = asked.worlds
            assert isinstance(world, FixedMeans)
            sources, instance = published(policy, world)
            sources += [Bound(*named) for named in own.items()]
            rows += [
                rebuilt(
                    BoundRow,
                    record,
                    world=world,
                    policy=label,
                    source=source,
                    instance=instance,
                    curve=None,
                )
                for record, source in zip(records, sources, strict=True)
            ]
        return rows


def rebuilt(kind: Any, record: dict[str, Json], **rest: Any) -> Any:
    """A row from its record."""
    return kind(**{f.name: record[f.name] for f in fields(kind) if f.name not in rest}, **rest)


def _cells(study: Study) -> Iterator[tuple[str, Policy, Question]]:
    """Each horizon is a cell of its own, so that adding one leaves the others as they are."""
    question = study.question
    for world in question.worlds:
        for label, policy in study.policies:
            for horizon in question.horizons:
                yield label, policy, replace(question, worlds=[world], horizons=[horizon])


def _pieces_of(policy: Policy, question: Question) -> list[Piece]:
    (world,) = question.worlds
    (job,) = planner.passes([policy], world, question, False)
    if job.exact:
        asked = replace(question, method="exact", numbers=job.numbers(question))
        return [Piece("whole", policy, asked)]
    if question.precision or not world.largest_gap:  # no known number of runs to share out
        return [Piece("whole", policy, question)]
    question = replace(question, method="simulate")
    sampler = Piece("runs", policy, question).sampler()
    size = 256 * math.ceil(max(_PIECE_SECONDS / sampler.seconds, sampler.runs / _MOST_PIECES) / 256)
    return [
        Piece("runs", policy, question, (first, min(size, sampler.runs - first), sampler.tilted))
        for first in range(0, sampler.runs, size)
    ]


def restored(record: dict[str, Json], columns: Json, world: World) -> RegretRow:
    """A row from what was saved. Its curve is in floats."""
    pulls, values, low, high = np.array(columns or [[]] * 4, float)
    curve = Curve(pulls.astype(np.int64), values, Floats(), low, high, runs=record["runs"])
    return rebuilt(RegretRow, record, world=world, value=None, curve=curve)


def _row(label: str, piece: Piece, results: list[Json]) -> RegretRow:
    (world,), (horizon,) = piece.question.worlds, piece.question.horizons
    if piece.kind == "whole":
        own = {"policy": label, "planned_for": planned_horizon([piece.policy], horizon)}
        return restored(results[0]["row"] | own, results[0]["curve"], world)
    sampler = piece.sampler()
    blocks = ([Moments(x["runs"], *np.array(x["moments"]))] for x in results)
    (curve,) = sampler.curves(Simulation.of(sampler.pulls, blocks, None))
    return regret_row(label, piece.policy, world, curve, horizon)
