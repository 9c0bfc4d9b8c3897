"""Reading a study: a TOML file, or a mapping with the same keys."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from banditproof.analysis.options import OPTIONS, Options
from banditproof.analysis.question import Question, check_cells, listed_policies, read_question
from banditproof.analysis.tune import read_family, read_search
from banditproof.files import FORMATS
from banditproof.model import containers, limits, values
from banditproof.model.errors import BanditError, unknown
from banditproof.model.kinds import Unread
from banditproof.model.policy import Policy

_OWN_KEYS = ("policies", "horizons", "over", "best", "gaps", "bounds", "bound")
_LOOKS = ("curve", "wide", "log_x", "format")
_ELSEWHERE = {
    "load": "a study file never runs code; name the file with --load on the command line",
    "output": "give the folder with --output on the command line",
    "plot": "plots are always written to the output folder; leave out plot",
    "scheduler": "give the scheduler with --scheduler on the command line",
}
_OPTIONS = tuple(name for name in OPTIONS if name not in _ELSEWHERE)


@dataclass(frozen=True)
class Study:
    question: Question
    policies: list[tuple[str, Policy]]
    swept: list[tuple[str, Unread]] | None  # for each policy: its family, and its value in that
    sweeps_gap: bool
    bounds: list[str] | None  # the user's own, if bound tables are wanted
    looks: dict[str, Unread]


def _read_file(path: str | Path) -> dict[str, Unread]:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
        return tomllib.loads(text, parse_float=Decimal)
    except OSError as error:
        raise BanditError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BanditError(f"cannot read {path}: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise BanditError(
            f'cannot read {path}: {error}; put text and numbers like "10^4" in straight quotes'
        ) from None


def _kept(key: str, value: Unread) -> Unread:
    """A generator as a list, since a study reads some keys more than once."""
    return containers.at_most_cells(key, value) if isinstance(value, Iterator) else value


def read_study(source: str | Path | Mapping[str, Unread], overrides: Options) -> Study:
    written = source if isinstance(source, Mapping) else _read_file(source)
    given = {
        key.strip().lower().replace("-", "_"): _kept(key, value) for key, value in written.items()
    }
    for key in given:
        if key in _ELSEWHERE:
            raise BanditError(_ELSEWHERE[key])
        if key not in _OWN_KEYS + _LOOKS + _OPTIONS:
            raise unknown("key", key, _OWN_KEYS + _LOOKS + _OPTIONS)
    for key in ("policies", "horizons"):
        if key not in given:
            raise BanditError(
                f'a study needs {key}, as in policies = ["ucb1"] and horizons = [100]'
            )
    for key in ("curve", "wide", "log_x", "bounds"):
        if not isinstance(given.get(key, False), bool):
            raise BanditError(f"{key} must be true or false, without quotes")
    instances = (
        values.items("gaps", given["gaps"])
        if "gaps" in given
        else values.lists("means", given.get("means"))
    )
    cells = (
        len(instances)
        * len(values.items("horizons", given["horizons"]))
        * len(listed_policies([given["policies"]], [])[0])
    )
    check_cells(cells, limits.STUDY_CELLS)
    if "gaps" in given or "best" in given:
        if not ("gaps" in given and "best" in given) or "means" in given:
            raise BanditError("to sweep the gap, give best and gaps in place of means")
        best = values.probability("best", given["best"])
        given["means"] = [(best, best - values.within("a gap", x, 0, best)) for x in instances]
    options: Unread = {key: given[key] for key in _OPTIONS if key in given}
    question = read_question(given["horizons"], options | {k: v for k, v in overrides.items() if v})
    policies, swept = _swept(given["policies"], given.get("over"), question)
    own = [str(text) for text in values.flattened([given.get("bound", [])], "bound")]
    looks = {key: given.get(key, False) for key in _LOOKS}
    looks["format"] = values.word("format", given.get("format", "table"), FORMATS)
    bounds = own if own or given.get("bounds") else None
    labelled = question.policies([policies])
    question = replace(question, labels=question.labelled_settings(labelled)["label"])
    return Study(question, labelled, swept, "gaps" in given, bounds, looks)


def _swept(
    written: Unread, over: Unread, question: Question
) -> tuple[Unread, list[tuple[str, Unread]] | None]:
    """Each policy with a ? stands for one policy at each value of `over`."""
    given, keys = listed_policies([written], [])
    marked = [isinstance(text, str) and "?" in text for text in given]
    if over is None and not any(marked):
        return written, None
    if over is None or not all(marked):
        raise BanditError('to sweep a parameter, give over, and a ? in every policy: "edecay(c=?)"')
    policies, swept = [], []
    for text, key in zip(given, keys, strict=True):
        family = read_family(text, question)
        tried = read_search(over, family).first
        cells = len(given) * len(tried) * len(question.worlds) * len(question.horizons)
        check_cells(cells, limits.STUDY_CELLS)
        for value in tried:
            policies.append(family(value))
            swept.append((key or text, value))
    return policies, swept
