"""`reproduce`: every experiment and verdict, in one self-contained page."""

import base64
import html
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from banditproof.analysis.regret import RegretRow
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread
from banditproof.model.numbers.systems import Floats
from banditproof.model.values import Number
from banditproof.progress import shown
from banditproof.questions.checking import verify
from banditproof.questions.long_run import limit
from banditproof.questions.regrets import compare
from banditproof.results.bounds import Bounds
from banditproof.results.regrets import Regrets
from banditproof.results.result import Result
from banditproof.results.sweeps import ShareRow, Shares
from banditproof.studies import experiments
from banditproof.studies.cluster import connected
from banditproof.studies.experiments import Experiment
from banditproof.studies.pieces import Piece
from banditproof.studies.run import file_names, swept, write_plots, write_tables
from banditproof.studies.runner import Runner
from banditproof.studies.spec import Study, read_study
from banditproof.studies.store import Store
from banditproof.version import __version__

_QUICK = {"method": "simulate", "runs": 2048}
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
img { max-width: 100%; } section { overflow-x: auto; } h2 { margin-top: 2.5rem; }
table { border-collapse: collapse; font-size: 14px; }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #ddd; }
th, td { text-align: left; vertical-align: top; white-space: pre-line; }
"""
_MAP = Experiment("slump-map", "Where persistent Thompson sampling has a slump", {})
_LIMITS = Experiment(
    "sure-arm", "The report's conjecture: on the means (1, q), persistence can lose for ever", {}
)
_VERDICTS = Experiment("verdicts", "Verdicts on the sources' claims", {})


def _shares(runner: Runner, study: Study) -> Shares:
    question, (_, policy) = replace(study.question, method="simulate"), study.policies[0]
    found = runner.results(
        [Piece("pulls", policy, replace(question, horizons=[h])) for h in question.horizons]
    )
    rows = [
        ShareRow(question.worlds[0], horizon, [x / horizon for x in pulls], question.runs)
        for horizon, pulls in zip(question.horizons, found, strict=True)
    ]
    return Shares(rows, {})


def _exactly(runner: Runner, study: Study) -> list[RegretRow]:
    """Each horizon is a piece of its own, so the short ones keep the usual tolerance."""
    rows = []
    for policy, horizon in product(study.policies, study.question.horizons):
        is_long = horizon > experiments.LONGEST_AT_USUAL_TOLERANCE
        numbers = Floats(experiments.TABLE_TOLERANCE) if is_long else Floats()
        question = replace(study.question, method="exact", numbers=numbers, horizons=[horizon])
        rows += runner.regrets(replace(study, question=question, policies=[policy]))
    return rows


def _sections(
    runner: Runner, quick: bool, thorough: bool, threads: Number | None
) -> Iterator[tuple[Experiment, Result, Any]]:
    def read(experiment: Experiment) -> Study:
        lighter = _QUICK if quick and experiment is not experiments.BAYES else {}
        return read_study(experiment.study | lighter, {"threads": threads})

    for experiment in experiments.CURVES:
        if thorough and experiment in experiments.WITHIN_EXACT_REACH:
            regrets = Regrets(_exactly(runner, read(experiment)), {})
        else:
            regrets = Regrets(runner.regrets(read(experiment)), {})
        yield experiment, regrets, regrets.figure(each_horizon=True)
    slumps = compare(
        "thompson", "persistent(thompson)", grid=41 if quick else 101, horizon=200, threads=threads
    )
    yield _MAP, slumps, slumps.figure()
    limits = limit(
        "thompson",
        "persistent(thompson)",
        means=[(1, q) for q in experiments.SURE_ARM_MEANS],
        tolerance=experiments.SURE_ARM_TOLERANCE,
    )
    yield _LIMITS, limits, limits.figure()
    for experiment in experiments.TUNING:
        tuning = swept(study := read(experiment), runner.regrets(study))
        yield experiment, tuning, tuning.figure(log_x=True)
    shares = _shares(runner, read(experiments.LEARNING))
    yield experiments.LEARNING, shares, shares.figure(log_x=True)
    bayes = Regrets(runner.regrets(read(experiments.BAYES)), {})
    yield experiments.BAYES, bayes, bayes.figure()
    bounds = Bounds(runner.bounds(read(experiments.BOUNDS)), {"search": False})
    yield experiments.BOUNDS, bounds, bounds.figure(log_x=True)
    yield _VERDICTS, verify(experiments.QUICK_CLAIMS if quick else (), threads=threads), None


def _html(experiment: Experiment, result: Result, picture: bytes | None) -> str:
    caption = html.escape(experiment.caption)
    image = ""
    if picture:
        width = int.from_bytes(picture[16:20]) // 2  # from the PNG's header; drawn at double size
        source = "data:image/png;base64," + base64.b64encode(picture).decode()
        image = f'<img alt="{caption}" width="{width}" src="{source}">'
    numbers = (
        result._repr_html_()
        if len(result) < 200
        else "".join(f"<p>{html.escape(x)}</p>" for x in result.notes())
    )
    files = ", ".join(file_names(experiment.name, plots=bool(picture)))
    body = f"<h2>{caption}</h2>{image}{numbers}<p>Files: {files}</p>"
    return f'<section id="{experiment.name}">{body}</section>'


@shown()
def reproduce(
    output: str | Path,
    *,
    quick: bool = False,
    thorough: bool = False,
    scheduler: Unread = None,
    threads: Number | None = None,
) -> Path:
    """Redo every experiment of both sources in the folder `output`, and return the report's path.

    Like a study, it carries on after an interruption. `quick` uses few runs and few claims.
    `thorough` gives the report's tables 1 to 7 exactly.
    """
    if quick and thorough:
        raise BanditError("a report is either --quick or --thorough; leave out one")
    every = (
        *experiments.CURVES,
        _MAP,
        _LIMITS,
        *experiments.TUNING,
        experiments.LEARNING,
        experiments.BAYES,
        experiments.BOUNDS,
        _VERDICTS,
    )
    with Store(output) as store, connected(scheduler) as client:
        store.check_ours(["report.html", *(name for x in every for name in file_names(x.name))])
        sections = []
        runner = Runner(store, client)
        for experiment, result, figure in _sections(runner, quick, thorough, threads):
            write_tables(store, experiment.name, result)
            if figure:
                write_plots(store, experiment.name, figure)
            sections.append(
                _html(
                    experiment,
                    result,
                    figure and (store.folder / f"{experiment.name}.png").read_bytes(),
                )
            )
        contents = "".join(
            f'<li><a href="#{x.name}">{html.escape(x.caption)}</a></li>' for x in every
        )
        scope = "This quick report uses few runs, and judges only some claims. " if quick else ""
        store.write(
            "report.html",
            '<!doctype html><html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>The sources, reproduced</title><style>{_STYLE}</style>"
            f"<h1>The sources, reproduced</h1><p>Made by banditproof {__version__}. {scope}"
            "Each figure says whether it is exact or simulated; bands are 95% intervals.</p>"
            f"<ul>{contents}</ul>{''.join(sections)}</html>\n",
        )
        return store.folder / "report.html"
