import gc
from collections import Counter

import pytest
from cases import THOROUGH
from hypothesis import HealthCheck, settings

from banditproof.exact import planner
from banditproof.exact.compiled import chain
from banditproof.exact.paths.compiled import CompiledBlocks
from banditproof.studies import experiments

gc.set_threshold(200_000)  # frequent collections slow numba's compiler

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=12,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    """The plain command leaves out the heaviest cases, so that it stays quick."""
    met, kept, left_out = Counter(), [], []
    for item in items:
        mark = item.get_closest_marker("heavy")
        every = mark.kwargs.get("keep_every", 0) if mark and not THOROUGH else 1
        (kept if every and met[item.function] % every == 0 else left_out).append(item)
        met[item.function] += 1
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


@pytest.fixture
def in_blocks(monkeypatch):
    """Sends every job in floats to the compiled chain, which cuts even small stages into rounds."""

    class Always(CompiledBlocks):
        def supports(self, job):
            return job.in_floats

    monkeypatch.setattr(planner, "PATHS", [Always(), *planner.PATHS])
    monkeypatch.setattr(chain, "FLOWS_A_TASK", 400)
    monkeypatch.setattr(chain, "TASKS_A_ROUND", 2)


@pytest.fixture
def short_report(monkeypatch):
    """Leaves `reproduce` one small experiment of each kind."""
    monkeypatch.setattr(experiments, "CURVES", experiments.CURVES[5:6])
    monkeypatch.setattr(experiments, "TUNING", experiments.TUNING[:1])
    monkeypatch.setattr(experiments, "SURE_ARM_MEANS", (0.3, 0.5, 0.8))
    monkeypatch.setattr(experiments, "QUICK_CLAIMS", ["rate-gap"])
    monkeypatch.setitem(experiments.BAYES.study, "horizons", [20])
    monkeypatch.setitem(experiments.BOUNDS.study, "policies", "ucb1")
