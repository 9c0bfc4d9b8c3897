"""Lets the tests of users' rules share their kernels, since each takes seconds to compile."""

import pytest
from cases import THOROUGH

from banditproof.model.tracing import first_pass, programs


@pytest.fixture(autouse=True)
def shared_kernels(request, monkeypatch):
    """Short programs go to the interpreter too, unless the test asks for `own_kernels`."""
    if not THOROUGH and "own_kernels" not in request.fixturenames:
        monkeypatch.setattr(programs, "LONGEST_INLINED", 0)
        monkeypatch.setattr(first_pass, "LONGEST", 0)


@pytest.fixture
def own_kernels():
    """Marks a test of short programs as users run them."""
