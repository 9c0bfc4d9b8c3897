"""Claims, and the findings that checks compute for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from banditanalysis.question import read_threads

REPORT = "Developing and analyzing algorithms for the Multi-armed Bandit"
POSTER = "What is a Multi-Armed Bandit? (poster)"
OURS = "banditproof"


class Effort(NamedTuple):
    thorough: bool = False
    threads: int = read_threads(None)

    def either(self, usual: int, thorough: int) -> int:
        return thorough if self.thorough else usual


@dataclass(frozen=True)
class Finding:
    verdict: str
    evidence: str
    command: str | None = None  # repeats a counterexample
    repair: "tuple[str, Finding] | None" = None


def refuted(evidence: str, command: str, repair: tuple[str, Finding] | None = None) -> Finding:
    return Finding("refuted", evidence, f"banditproof {command}", repair)


def supported(evidence: str) -> Finding:
    return Finding("supported", evidence)


def undecided(evidence: str) -> Finding:
    return Finding("open", evidence)


def proved_if(steps: dict[str, bool], written: str = "", more: str = "") -> Finding:
    """Proved if the machine confirmed every step. A step that fails leaves the claim open.

    `written` names the section of docs/proofs.md that carries the rest.
    """
    failed = [step for step, holds in steps.items() if not holds]
    if failed:
        return undecided(f"Could not confirm that {'; nor that '.join(failed)}.")
    argument = f' The rest is the argument "{written}" in docs/proofs.md.' if written else ""
    return Finding("proved", f"Machine-checked: {'; '.join(steps)}.{argument} {more}".strip())


Check = Callable[[Effort], Finding]


class Claim(NamedTuple):
    source: str
    statement: str
    check: Check


CLAIMS: dict[str, Claim] = {}


def claim(name: str, source: str, statement: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CLAIMS[name] = Claim(source, statement, check)
        return check

    return register
