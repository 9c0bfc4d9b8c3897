"""`outcomes`, `worst_case`, and `compare` over a grid."""

from collections.abc import Iterable
from typing import Unpack

from banditproof.analysis.maps import map_rows, worst_row
from banditproof.analysis.options import Options, Topic, about
from banditproof.analysis.outcomes import outcome_row
from banditproof.analysis.question import SIMULATION, PolicyOrText, Question, read_question
from banditproof.analysis.significance import TESTS
from banditproof.model import limits, values
from banditproof.model.errors import BanditError
from banditproof.model.numbers.systems import Floats
from banditproof.model.values import Number, Numbers
from banditproof.progress import shown
from banditproof.results.maps import ComparisonMap, WorstCases
from banditproof.results.outcomes import Outcomes


def _floats(question: Question) -> Floats:
    if not isinstance(question.numbers, Floats):
        raise BanditError("this question is answered in floats; leave out --numbers and --digits")
    return question.numbers


@shown()
def outcomes(
    *policies: PolicyOrText | Iterable[PolicyOrText],
    horizon: Numbers,
    test: str | None = None,
    alpha: Number | None = None,
    **options: Unpack[Options],
) -> Outcomes:
    """Distributions of regret and pulls, the sample means' errors, and a final test's rejections.

    `test` is "fisher" or "wald", and also finds the critical value that holds the type I error at
    `alpha` (default 0.05) for all equal means. A row's `expectation` takes any function of the
    final counts.
    """
    question = read_question(horizon, options)
    _floats(question)
    kind = None if test is None else values.word("test", test, list(TESTS))
    level = float(values.probability("alpha", 0.05 if alpha is None else alpha))
    if level != 0.05 and all(world.arms != 2 for world in question.worlds):
        raise BanditError("alpha is the level of a test, which needs two arms; leave out --alpha")
    labelled = question.policies(policies)
    rows = [
        outcome_row(named, world, h, question, kind, level)
        for world in question.worlds
        for named in labelled
        for h in question.horizons
    ]
    settings = question.labelled_settings(labelled)
    return Outcomes(rows, {"command": "outcomes", **settings, "test": kind, "alpha": level})


def _about_all_means(command: str, horizon: Numbers, options: Options) -> Question:
    if any(options.get(key) is not None for key in about(Topic.WORLD)):
        raise BanditError(f"{command} covers all means of two arms; leave out the world")
    question = read_question(horizon, {**options, "prior": (1, 1)})
    question.refuse(command, *SIMULATION)
    return question


@shown()
def worst_case(
    *policies: PolicyOrText | Iterable[PolicyOrText], horizon: Numbers, **options: Unpack[Options]
) -> WorstCases:
    """The two means at which each policy's regret is largest, with an enclosure of that maximum."""
    question = _about_all_means("worst-case", horizon, options)
    tolerance, labelled = _floats(question).tolerance, question.policies(policies)
    rows = [
        worst_row(*named, h, tolerance, question.threads)
        for named in labelled
        for h in question.horizons
    ]
    settings = question.labelled_settings(labelled)
    return WorstCases(rows, {"command": "worst-case", **settings, "prior": None})


def compare_on_grid(
    a: PolicyOrText, b: PolicyOrText, horizon: Numbers, grid: Number, options: Options
) -> ComparisonMap:
    question = _about_all_means("a grid", horizon, options)
    question.refuse("a grid", "tolerance")
    points = values.whole("the grid", grid, 2, limits.GRID)
    _floats(question)
    if len(question.horizons) > 1:
        raise BanditError("a grid covers every horizon up to one; give only the largest")
    labelled = question.pair(a, b)
    labels, (first, second) = zip(*labelled, strict=True)
    rows = map_rows(first, second, question.horizons[0], points, question.threads, labels)
    settings = question.labelled_settings(labelled)
    return ComparisonMap(rows, {"command": "compare", **settings, "prior": None, "grid": points})
