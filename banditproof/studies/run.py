"""`run` and `load_study`."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from banditproof.analysis.policy_text import may_plan
from banditproof.analysis.regret import RegretRow
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Json, Unread
from banditproof.model.values import Number
from banditproof.model.world import FixedMeans, read_worlds
from banditproof.progress import shown
from banditproof.results.bounds import Bounds
from banditproof.results.regrets import Regrets
from banditproof.results.result import Result
from banditproof.results.sweeps import Sweeps
from banditproof.studies.cluster import connected
from banditproof.studies.runner import Runner, restored
from banditproof.studies.spec import Study, read_study
from banditproof.studies.store import FORMAT, Store, check_format
from banditproof.version import __version__

_TABLES = {"csv": "csv", "md": "markdown", "tex": "latex"}
_PLOTS = ("png", "pdf")


def write_tables(store: Store, name: str, result: Result, wide: bool = False) -> None:
    for ending, style in _TABLES.items():
        store.write(f"{name}.{ending}", result.to_text(style, wide and style != "csv") + "\n")


def write_plots(store: Store, name: str, figure: Any) -> None:
    from banditproof.results import drawing

    for ending in _PLOTS:
        store.write(f"{name}.{ending}", drawing.rendered(figure, ending))


def file_names(name: str, tables: bool = True, plots: bool = True) -> list[str]:
    return [f"{name}.{ending}" for ending in [*_TABLES] * tables + [*_PLOTS] * plots]


def _outputs(plots: bool, sweeps: bool, bounds: bool, curves: bool) -> list[str]:
    names = ["results.json", *file_names("results", plots=plots)]
    if sweeps:
        names += file_names("sweep", tables=False)
    if bounds:
        names += file_names("bounds")
    if curves:
        names.append("curves.csv")
    return names


def swept(study: Study, rows: list[RegretRow]) -> Sweeps:
    places = study.swept and dict(
        zip((label for label, _ in study.policies), study.swept, strict=True)
    )
    return Sweeps(rows, {"swept": places})


def _along_curves(rows: list[RegretRow]) -> list[RegretRow]:
    """A row for each saved point of each curve. Only the last keeps what was worked out for it."""
    return [
        replace(
            row,
            horizon=t,
            regret=x,
            low=low,
            high=high,
            reward=None,
            exact=None,
            stderr=None,
            arm_chances=None,
        )
        if t < row.horizon
        else row
        for row in rows
        for t in row.curve.pulls[1:].tolist()
        for x, low, high in [row.curve.at(t)[:3]]
    ]


@shown()
def run(
    study: str | Path | Mapping[str, Unread],
    output: str | Path,
    *,
    scheduler: Unread = None,
    load: str | Path | Iterable[str | Path] | None = None,
    threads: Number | None = None,
) -> Regrets:
    """Run a study into the folder `output`, carrying on from whatever is saved there.

    `study` is a TOML file, or a mapping with its keys. `scheduler` is a Dask address or client.
    """
    plan = read_study(study, {"load": load, "threads": threads})
    question, looks = plan.question, plan.looks
    plotted = question.numbers.name != "symbolic"
    sweeps = plotted and bool(plan.swept or plan.sweeps_gap)
    if plan.bounds is not None:
        from banditproof.proofs.bound_text import read_bounds

        read_bounds(plan.bounds)
        if not (plotted and isinstance(question.worlds[0], FixedMeans)):
            raise BanditError("bound tables need numbers for the means, not a prior or symbols")
    names = _outputs(plotted, sweeps, plan.bounds is not None, looks["curve"])
    settings = {"command": "run", **question.settings(policy for _, policy in plan.policies)}
    with Store(output) as store, connected(scheduler) as client:
        store.check_ours(names)
        runner = Runner(store, client)
        rows = runner.regrets(plan)
        result = Regrets(rows, settings)
        # All go first, so that not even an interruption leaves two studies' outputs side by side.
        store.remove_ours(_outputs(plots=True, sweeps=True, bounds=True, curves=True))
        store.write("results.json", _saved(result))
        write_tables(store, "results", result, looks["wide"])
        if looks["curve"]:
            store.write("curves.csv", Regrets(_along_curves(rows), settings).to_text("csv") + "\n")
        if plotted:
            write_plots(store, "results", result.figure(looks["log_x"]))
        if sweeps:
            write_plots(store, "sweep", swept(plan, rows).figure(looks["log_x"]))
        if plan.bounds is not None:
            tables = Bounds(runner.bounds(plan), settings | {"search": False})
            write_tables(store, "bounds", tables, looks["wide"])
            write_plots(store, "bounds", tables.figure(looks["log_x"]))
        counts = {"computed": store.computed, "reused": store.reused}
        return Regrets(rows, settings | counts | {"format": looks["format"], "wide": looks["wide"]})


def _saved(result: Regrets) -> str:
    def columns(curve: Any) -> list[Json]:
        return [x.tolist() for x in (curve.pulls, curve.values, curve.low, curve.high)]

    document = {
        "format": FORMAT,
        "version": __version__,
        "settings": result.settings,
        "rows": [row.record() for row in result],
        "curves": [columns(row.curve) for row in result],
    }
    return json.dumps(document, allow_nan=False)


def _add_plans(rows: list[dict[str, Json]], settings: dict[str, Json]) -> None:
    """Format 1 allows rows without `planned_for`. They come by world, policy and horizon."""
    if "planned_for" not in rows[0]:
        plans = [may_plan(text) for text in settings["policies"]]
        for at, row in enumerate(rows):
            policy = at // len(settings["horizon"]) % len(plans)
            row["planned_for"] = row["horizon"] if plans[policy] else None


def load_study(folder: str | Path) -> Regrets:
    """The rows and curves of a finished study."""
    path = Path(folder).expanduser() / "results.json"
    try:
        saved = json.loads(path.read_bytes())
        check_format(saved, path)
        settings = saved["settings"]
        worlds = read_worlds(
            settings["means"], settings["prior"], None, settings["numbers"] == "symbolic"
        )
        each = len(saved["rows"]) // len(worlds)
        _add_plans(saved["rows"], settings)
        pairs = enumerate(zip(saved["rows"], saved["curves"], strict=True))
        return Regrets([restored(*pair, worlds[at // each]) for at, pair in pairs], settings)
    except (OSError, json.JSONDecodeError, KeyError, TypeError):
        raise BanditError(
            f"{path} is missing or damaged; run the study again to finish it"
        ) from None
