"""Claims, and the findings that checks compute for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from banditproof.analysis.question import read_threads

REPORT = "Developing and analyzing algorithms for the Multi-armed Bandit"
POSTER = "What is a Multi-Armed Bandit? (poster)"
OURS = "banditproof"


class Rigour(NamedTuple):
    thorough: bool = False
    threads: int = read_threads(None)

    def either(self, usual: int, thorough: int) -> int:
        return thorough if self.thorough else usual


class Grounds(NamedTuple):
    """What a verdict rests on, kept apart by who vouches for it."""

    derived: tuple[str, ...] = ()  # by the machine, for every case that the step is about
    spot_checked: tuple[str, ...] = ()  # by the machine, on small cases only
    written: tuple[str, ...] = ()  # by an argument in the docs
    cited: tuple[str, ...] = ()  # by a published theorem, with its reference


@dataclass(frozen=True)
class Finding:
    verdict: str
    evidence: str
    command: str | None = None  # repeats a counterexample
    repair: "tuple[str, Finding] | None" = None
    grounds: Grounds = field(default_factory=Grounds)


def refuted(evidence: str, command: str, repair: tuple[str, Finding] | None = None) -> Finding:
    return Finding("refuted", evidence, f"banditproof {command}", repair)


def supported(evidence: str, repair: tuple[str, Finding] | None = None) -> Finding:
    return Finding("supported", evidence, repair=repair)


def undecided(evidence: str) -> Finding:
    return Finding("open", evidence)


def cited(theorem: str, evidence: str, spot_checked: Sequence[str] = ()) -> Finding:
    """A published theorem that we use and do not prove. `theorem` holds its reference."""
    grounds = Grounds(spot_checked=tuple(spot_checked), cited=(theorem,))
    return Finding("cited", evidence, grounds=grounds)


def proved_if(
    evidence: str,
    *,
    derived: Mapping[str, bool],
    spot_checked: Mapping[str, bool] | None = None,
    written: Mapping[str, str] | None = None,
    cited: Sequence[str] = (),
) -> Finding:
    """Proved if the machine confirmed every step. A step that fails leaves the claim open.

    `derived` and `spot_checked` map each step to whether it held. `written` maps a section of
    docs/proofs.md to the part of the proof that it carries.
    """
    spot_checked = spot_checked or {}
    failed = [step for step, holds in {**derived, **spot_checked}.items() if not holds]
    if failed:
        return undecided(f"Could not confirm that {'; nor that '.join(failed)}.")
    arguments = tuple(
        f'{part} ("{section}" in docs/proofs.md)' for section, part in (written or {}).items()
    )
    grounds = Grounds(tuple(derived), tuple(spot_checked), arguments, tuple(cited))
    return Finding("proved", evidence, grounds=grounds)


def refuted_by(proof: Finding, command: str, repair: tuple[str, Finding] | None = None) -> Finding:
    """Refuted if `proof`, of a counterexample, went through. Otherwise the claim stays open."""
    if proof.verdict != "proved":
        return undecided(proof.evidence)
    return replace(refuted(proof.evidence, command, repair), grounds=proof.grounds)


Check = Callable[[Rigour], Finding]


class Claim(NamedTuple):
    source: str
    statement: str  # the source's own words, in quotation marks, and where they stand
    reading: str  # what we chose where the source leaves a choice
    check: Check


CLAIMS: dict[str, Claim] = {}


def claim(name: str, source: str, statement: str, reading: str = "") -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CLAIMS[name] = Claim(source, statement, reading, check)
        return check

    return register
