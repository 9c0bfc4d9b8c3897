"""A registry line is all that a policy or wrapper needs to be offered everywhere."""

import pytest

import banditproof as bp
from banditproof import public
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.registry import POLICIES, WRAPPERS
from banditproof.cli.main import run


@pytest.mark.parametrize("entry", POLICIES + WRAPPERS, ids=lambda entry: entry.name)
def test_each_example_means_the_same_in_python_and_as_text(entry):
    assert entry.name in bp.__all__
    for example in entry.examples:
        code = "bp." + example.format('"thompson"') + ("" if "(" in example else "()")
        assert read_policy(eval(code)) == read_policy(example.format("thompson"))


def test_help_lists_them_all(capsys):
    assert run(["--help"]) == 0
    shown = capsys.readouterr().out
    assert [x.name for x in POLICIES + WRAPPERS if x.examples[0].format("P") not in shown] == []


def test_type_checkers_see_the_present_registry():
    assert public.STUB.read_text() == public.stub(), "run python -m banditproof.public"
