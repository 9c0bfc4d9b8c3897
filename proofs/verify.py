"""Running the checks."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from banditanalysis.rows import Row
from banditmodel.errors import unknown
from banditmodel.work import task

# Imported for their claims, in the order that they are reported.
# isort: off
from proofs.claims import simulator, rates, bad_states, persistence  # noqa: F401
from proofs.claims import regret_bounds, small_bandits, poster  # noqa: F401
from proofs.claims import thompson_experiments, poster_experiments  # noqa: F401

# isort: on
from proofs.verdicts import CLAIMS, Effort, Finding


@dataclass(frozen=True)
class VerdictRow(Row):
    claim: str
    source: str
    statement: str
    verdict: str
    evidence: str
    command: str | None
    repair: dict[str, str] | None  # its statement, verdict and evidence

    def __str__(self) -> str:
        parts = [self.statement, f"Source: {self.source}", f"Evidence: {self.evidence}"]
        if self.repair:
            parts.append(
                "Repaired: {statement} This is {verdict}. {evidence}".format(**self.repair)
            )
        lines = (line for part in parts for line in part.splitlines())
        wrapped = [
            textwrap.fill(
                x, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
            )
            for x in lines
        ]
        repeat = [f"  Repeat: {self.command}"] if self.command else []
        return "\n".join([f"{self.claim}: {self.verdict.upper()}", *wrapped, *repeat])


def _repair(finding: Finding) -> dict[str, str] | None:
    if not finding.repair:
        return None
    statement, found = finding.repair
    return {"statement": statement, "verdict": found.verdict, "evidence": found.evidence}


def verdict_rows(names: Sequence[str], effort: Effort) -> list[VerdictRow]:
    """A row for each claim named, or for all."""
    asked = [str(name).strip().lower().replace("_", "-") for name in names] or list(CLAIMS)
    for name in asked:
        if name not in CLAIMS:
            raise unknown("claim", name, CLAIMS)
    rows = []
    with task("Claims", len(asked)) as advance:
        for name in asked:
            source, statement, check = CLAIMS[name]
            found = check(effort)
            rows.append(
                VerdictRow(
                    name,
                    source,
                    statement,
                    found.verdict,
                    found.evidence,
                    found.command,
                    _repair(found),
                )
            )
            advance(1)
    return rows
