"""Every name that `import banditproof` offers. Each loads only its own modules, when first used.

Type checkers and editors cannot follow this, so `python -m banditproof.public` writes it out for
them, as `typed_names.pyi`.
"""

from importlib import import_module
from pathlib import Path

from banditproof.analysis.registry import POLICIES, WRAPPERS

STUB = Path(__file__).with_name("typed_names.pyi")

_NAMES_IN = {
    "model.errors": ("BanditError", "TooLargeError"),
    "model.numbers.maths": ("exp", "kl", "log", "sqrt"),
    "model.policy": ("Policy",),
    "model.user.decorators": ("choice_rule", "index_rule", "length_rule"),
    "questions.auditing": ("audit",),
    "questions.beyond_the_mean": ("outcomes", "worst_case"),
    "questions.checking": ("bounds", "verify"),
    "questions.long_run": ("limit",),
    "questions.regrets": ("compare", "regret"),
    "questions.solvers": ("gittins", "optimal"),
    "questions.tuning": ("tune",),
    "results.audits": ("Audit",),
    "results.bounds": ("Bounds",),
    "results.comparison": ("Comparison",),
    "results.limits": ("Limits",),
    "results.maps": ("ComparisonMap", "WorstCases"),
    "results.optimum": ("Indices", "Optimum"),
    "results.outcomes": ("Outcomes",),
    "results.regrets": ("Regrets",),
    "results.tuning": ("Tuning",),
    "results.verdicts": ("Verdicts",),
    "studies.reproduce": ("reproduce",),
    "studies.run": ("load_study", "run"),
}
_WRAPPERS = {entry.name: entry.module for entry in WRAPPERS}
# A command that shares a policy's name, as `optimal` does, makes that policy too.
_MODULES = {entry.name: entry.module for entry in POLICIES} | {
    name: f"banditproof.{module}" for module, names in _NAMES_IN.items() for name in names
}
NAMES = sorted(_MODULES | _WRAPPERS)


def load(name: str) -> object:
    if name in _WRAPPERS:
        from banditproof.wrapping import reading_text

        return reading_text(getattr(import_module(_WRAPPERS[name]), name))
    return getattr(import_module(_MODULES[name]), name)


def stub() -> str:
    imports = [f"from {module} import {name} as {name}" for name, module in _MODULES.items()]
    imports += [f"from {module} import {name} as _{name}" for name, module in _WRAPPERS.items()]
    imports.append("from banditproof.wrapping import reading_text")
    wrappers = [f"{name} = reading_text(_{name})" for name in _WRAPPERS]
    heading = "# Written by `python -m banditproof.public`. Do not edit."
    return "\n".join([heading, *sorted(imports), "", *wrappers, ""])


if __name__ == "__main__":
    STUB.write_text(stub())
