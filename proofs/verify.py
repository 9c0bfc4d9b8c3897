"""Running the checks."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from banditproof.analysis.rows import Row
from banditproof.model.errors import unknown
from banditproof.model.work import task

# Imported for their claims, in the order that they are reported.
# isort: off
from banditproof.proofs.claims import simulator, rates, bad_states, persistence  # noqa: F401
from banditproof.proofs.claims import regret_bounds, small_bandits, poster, sticking  # noqa: F401
from banditproof.proofs.claims import thompson_experiments, slump, conjecture  # noqa: F401
from banditproof.proofs.claims import side_projects, poster_experiments  # noqa: F401

# isort: on
from banditproof.model.kinds import Json
from banditproof.proofs.verdicts import CLAIMS, Finding, Rigour

_HEADINGS = {
    "derived": "Derived by machine",
    "spot_checked": "Spot-checked only",
    "written": "Written argument",
    "cited": "Cited theorem",
}


class Repair(TypedDict):
    statement: str
    verdict: str
    evidence: str
    derived: list[str]
    spot_checked: list[str]
    written: list[str]
    cited: list[str]


def _grounds_text(record: Mapping[str, Json]) -> list[str]:
    return [f"{heading}: {step}" for key, heading in _HEADINGS.items() for step in record[key]]


def _indented(parts: list[str], indent: str) -> list[str]:
    return [
        textwrap.fill(
            line,
            100,
            initial_indent=indent,
            subsequent_indent=indent + "  ",
            break_on_hyphens=False,
        )
        for part in parts
        for line in part.splitlines()
    ]


@dataclass(frozen=True)
class VerdictRow(Row):
    claim: str
    source: str
    statement: str
    verdict: str
    evidence: str
    command: str | None
    repair: Repair | None
    reading: str = ""
    derived: list[str] = field(default_factory=list)
    spot_checked: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    cited: list[str] = field(default_factory=list)

    def grounds(self) -> list[str]:
        """A line for each step, headed by who vouches for it."""
        return _grounds_text(vars(self))

    def repair_grounds(self) -> list[str]:
        return _grounds_text(self.repair) if self.repair else []

    def __str__(self) -> str:
        parts = [self.statement, f"Source: {self.source}"]
        if self.reading:
            parts.append(f"Our reading: {self.reading}")
        parts.append(f"Evidence: {self.evidence}")
        lines = [f"{self.claim}: {self.verdict.upper()}", *_indented(parts + self.grounds(), "  ")]
        if self.repair:
            repaired = "Repaired: {statement} This is {verdict}. {evidence}".format(**self.repair)
            lines += _indented([repaired], "  ") + _indented(self.repair_grounds(), "    ")
        if self.command:
            lines.append(f"  Repeat: {self.command}")
        return "\n".join(lines)


def _repair(finding: Finding) -> Repair | None:
    if not finding.repair:
        return None
    statement, found = finding.repair
    return Repair(
        statement=statement,
        verdict=found.verdict,
        evidence=found.evidence,
        derived=list(found.grounds.derived),
        spot_checked=list(found.grounds.spot_checked),
        written=list(found.grounds.written),
        cited=list(found.grounds.cited),
    )


def verdict_rows(names: Sequence[str], rigour: Rigour) -> list[VerdictRow]:
    """A row for each claim named, or for all."""
    asked = [str(name).strip().lower().replace("_", "-") for name in names] or list(CLAIMS)
    for name in asked:
        if name not in CLAIMS:
            raise unknown("claim", name, CLAIMS)
    rows = []
    with task("Claims", len(asked)) as advance:
        for name in asked:
            source, statement, reading, check = CLAIMS[name]
            found = check(rigour)
            rows.append(
                VerdictRow(
                    name,
                    source,
                    statement,
                    found.verdict,
                    found.evidence,
                    found.command,
                    _repair(found),
                    reading,
                    *map(list, found.grounds),
                )
            )
            advance(1)
    return rows
