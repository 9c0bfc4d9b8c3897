"""`audit`."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from banditproof.analysis.audit.subject import Factory, Subject, read_factory
from banditproof.analysis.audit.verdict import audit_row, default_runs
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import PolicyOrText, read_question
from banditproof.model import limits, values
from banditproof.model.errors import BanditError
from banditproof.model.values import Number
from banditproof.progress import shown
from banditproof.results.audits import Audit


@shown()
def audit(
    factory: Factory | str,
    policy: PolicyOrText,
    *,
    arms: Number | None = None,
    horizon: Number | None = None,
    runs: Number | None = None,
    alpha: Number | None = None,
    tolerance: Number | None = None,
    seed: Number | None = None,
    load: str | Path | Iterable[str | Path] | None = None,
) -> Audit:
    """Test whether an implementation chooses with the exact chances of `policy`.

    `factory(arms, seed)`, or "FILE.py:FACTORY", gives an object with `select()` and
    `update(arm, reward)`. A correct one fails with chance at most `alpha` (default 0.001), if its
    indices are right to within `tolerance` (default 1e-4). In a test, write
    `audit(factory, "thompson").assert_passed()`.
    """
    count = values.whole("the arms of an audit", 2 if arms is None else arms, 2, limits.AUDIT_ARMS)
    pulls = max(100, 10 * count) if horizon is None else horizon
    pulls = values.whole("the horizon of an audit", pulls, 1, limits.AUDIT_HORIZON)
    level = values.within("alpha", 0.001 if alpha is None else alpha, Fraction(1, 10**100), 1)
    if level == 1:
        raise BanditError("alpha must be below 1, or every implementation would fail")
    slack = float(values.within("the tolerance", 1e-4 if tolerance is None else tolerance, 0, 1))
    question = read_question(
        pulls, {"prior": (1, 1), "arms": count, "runs": runs, "seed": seed, "load": load}
    )
    ((_, claimed),) = question.policies([read_policy(policy, question.names)])
    subject = Subject(read_factory(factory), count, question.seed)
    planned = question.runs or default_runs(count, pulls)
    settings = {
        "command": "audit",
        "factory": factory if isinstance(factory, str) else getattr(factory, "__name__", "factory"),
        "policy": claimed.text,
        "arms": count,
        "horizon": pulls,
        "runs": planned,
        "alpha": float(level),
        "tolerance": slack,
        "seed": question.seed,
        "load": question.files,
    }
    row = audit_row(claimed, subject, pulls, planned, float(level), slack)
    # Layers without a shape may split pulls evenly on their own account.
    return Audit([row], settings, bool(claimed.shape) and claimed.plan(count, 0).splits_ties)
