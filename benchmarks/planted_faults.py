"""Whether the tests notice a one-word fault in each kernel and in each shared definition.

    python benchmarks/planted_faults.py [NAME ...]

Each fault is planted in a temporary copy of the checkout, where only the test that should catch it
is run. Expect some tens of seconds a fault, since every kernel is compiled afresh. The exit status
is 1 unless an assertion fails for each.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

CHECKOUT = Path(__file__).parents[1]


class Fault(NamedTuple):
    file: str
    right: str  # occurs once in the file
    wrong: str
    test: str


def kernels(case: str, test: str = "test_the_kernels") -> str:
    return f"tests/test_net_kernels.py::{test}[{case}]"


def schemes(case: str) -> str:
    return f"tests/test_net_schemes.py::test_the_kernels[{case}]"


def definitions(case: str) -> str:
    return f"tests/test_net_definitions.py::test_the_chain_and_the_replay[{case}]"


def standings(test: str) -> str:
    return f"tests/test_standings.py::{test}"


SAME_RUNS = "test_an_index_makes_the_very_runs_of_the_composed_kernel"
FAULTS = {
    "many-arms": Fault(
        "montecarlo/many_arms.py",
        "setting.batch == 1",
        "True",
        standings(f"{SAME_RUNS}[batches]"),
    ),
    "chunks": Fault(
        "montecarlo/chunks.py",
        "fresh = -1 << (chunk * CHUNK - first)",
        "fresh = -1",
        standings(f"{SAME_RUNS}[ucb1]"),
    ),
    "several-arms": Fault(
        "montecarlo/several_arms.py",
        "if batched and age == 0:",
        "if batched:",
        kernels("batch(greedy, size=3)-3"),
    ),
    "subsets": Fault(
        "model/policies/thompson/subsets.py",
        "where(won, wider, -wider)",
        "wider",
        "tests/test_several_arms.py::test_thompsons_chances_keep_their_digits[thompson-3-100000]",
    ),
    "standings": Fault(
        "montecarlo/standings_kernel.py",
        "step = where(luck.uniform < explore, EXPLORES, step)",
        "step = where(luck.uniform < explore * 0.95, EXPLORES, step)",
        standings("test_the_pulls_have_their_exact_distribution[egreedy(0.3)]"),
    ),
    "ceilings": Fault(
        "model/rules/ceilings.py",
        "steady | (t <= note[1])",
        "steady | (t <= note[1] + 2)",
        standings(f"{SAME_RUNS}[ucb1]"),
    ),
    "levels": Fault(
        "model/policies/thompson/levels.py",
        "rest <= alone * (high - low)",
        "rest <= outer * (high - low)",
        standings("test_thompson_chooses_each_of_many_arms_with_its_chance[30-0.6]"),
    ),
    "grid": Fault(
        "model/policies/thompson/grid.py",
        "1e-200, 1e140",
        "1e-200, math.inf",
        standings("test_heights_come_back_from_far_below_the_smallest_float"),
    ),
    "two-arms": Fault(
        "montecarlo/two_arms.py",
        "staged and (t - block.first_pull) % setting.batch == 0",
        "staged and True",
        kernels("batch(greedy, size=3)-2"),
    ),
    "tape": Fault(
        "montecarlo/tape.py",
        "(newer, read(tape, _DRAFT + run), made + WORD)",
        "(older, read(tape, _DRAFT + run), made + WORD)",
        "tests/test_two_arms.py::test_the_counts_have_their_exact_law[ucb1-means2-200]",
    ),
    "tilted-tape": Fault(
        "montecarlo/tape.py",
        "(even, weight), (weight, odd)",
        "(weight, odd), (even, weight)",
        "tests/test_two_arms.py::"
        "test_the_tape_gives_the_rewards_and_weights_of_their_definition[world0-None]",
    ),
    "tracker": Fault(
        "model/policies/thompson/tracking.py",
        "if params.fine:",
        "if not params.fine:",
        "tests/test_tracking.py::"
        "test_chances_follow_the_definition_far_down_and_back[True-prior0-means0-1500]",
    ),
    "composed": Fault(
        "montecarlo/composed/rule_stage.py",
        "data.period > 1 and (t + 1) % data.period == 0",
        "data.period > 1 and True",
        kernels("delay(batch(thompson, 2), 1)-3"),
    ),
    "skipping": Fault(
        "montecarlo/skipping_kernel.py",
        "if stays_on_wins and not tilted:",
        "if stays_on_wins or not tilted:",
        kernels("egreedy-2", "test_skipping"),
    ),
    "tiles": Fault(
        "exact/tuned/tile.py",
        "(lost if stay_lost else nothing)",
        "(lost if stay_won else nothing)",
        kernels("persistent(egreedy)-2"),
    ),
    "retiring": Fault(
        "exact/tuned/retiring.py",
        "entries[leader, flow.arm] +=",
        "entries[leader, leader] +=",
        "tests/test_retiring.py::test_mass_retired_amid_a_run_of_the_follower_finishes_that_run",
    ),
    "index-bound": Fault(
        "model/rules/index_settling.py",
        "fast_exp(-slope * margin)",
        "fast_exp(-1.25 * slope * margin)",
        "tests/test_retiring.py::test_no_state_strays_more_than_its_bound[greedy]",
    ),
    "thompson-bound": Fault(
        "model/policies/thompson/settling.py",
        "chosen = by_dips + first_rise",
        "chosen = by_dips * first_rise",
        "tests/test_retiring.py::test_no_state_strays_more_than_its_bound[thompson]",
    ),
    "differences": Fault(
        "exact/tuned/differences.py",
        "excess - lead",
        "excess + lead",
        kernels("binary_thompson(0.7, 0.4)-2"),
    ),
    "batches": Fault(
        "exact/tuned/batch_step.py",
        "arrival(weights[1], row, made)",
        "arrival(weights[0], row, made)",
        kernels("batch(greedy, size=3)-2"),
    ),
    "balanced-batches": Fault(
        "exact/tuned/batches.py",
        "totals[max(first, opening) :",
        "totals[min(first, opening) :",
        schemes("burn_in(batch(thompson, size=5), 1)"),
    ),
    "queues": Fault(
        "exact/tuned/delay_step.py",
        "share * old.cells[2, cell]",
        "share * old.cells[1, cell]",
        schemes("delay(thompson, 4)"),
    ),
    "filters": Fault(
        "model/machines/filtered.py",
        "block.other_pulls - other_wins",
        "block.pulls - other_wins",
        schemes("burn_in(thompson, 2)"),
    ),
    "fine-rows": Fault(
        "model/policies/thompson/fine_sums.py",
        "row + params.shapes[2]",
        "row + params.shapes[2] + 1",
        schemes("temper(thompson, 0.5)"),
    ),
    "compiled-chain": Fault(
        "exact/compiled/pieces.py",
        "keys[at, word] == keys[at - 1, word]",
        "keys[at, word] == keys[at, word]",
        kernels("elimination(c=0.2)-3", "test_the_compiled_chain"),
    ),
    "merged-arms": Fault(
        "exact/compiled/pieces.py",
        "max(own, wins[cell])",
        "max(own, wins[0])",
        kernels("thompson-3", "test_the_compiled_chain"),
    ),
    "chain": Fault(
        "exact/urns.py",
        "layer.use is not Use.OVERRIDES or layer.lag",
        "layer.use is not Use.OVERRIDES and layer.lag",
        definitions("clip(batch(thompson, size=2), low=0.3)-3"),
    ),
    "estimates": Fault(
        "model/tracing/estimates.py",
        "(error == 0) | (same & (error",
        "(error == 0) | (same | (error",
        "tests/test_first_pass.py::test_estimates_hold_the_chances[tenths]",
    ),
    "users-rows": Fault(
        "model/user/forms.py",
        "other_least + first_row + row",
        "other_least + row",
        "tests/test_first_pass.py::test_rows_longer_than_a_register",
    ),
    "definition": Fault(
        "model/wrappers/burn_in.py",
        "where(fewest >= needed",
        "where(fewest > needed",
        definitions("burn_in(thompson, 1)-2"),
    ),
    "replay": Fault(
        "analysis/audit/replay.py",
        "machine.rule_counts(states)",
        "machine.counts(states)",
        definitions("delay(thompson, 1)-3"),
    ),
}


def verdict(fault: Fault) -> str:
    """A crash does not count: it would show that the fault is crude, not that the test is keen."""
    with tempfile.TemporaryDirectory() as folder:
        copy, report = Path(folder, "copy"), Path(folder, "report.xml")
        shutil.copytree(CHECKOUT, copy, True, shutil.ignore_patterns(".*", "__pycache__"))
        source = (copy / fault.file).read_text()
        if source.count(fault.right) != 1:
            return f"not planted: {fault.right!r} must occur once in {fault.file}"
        (copy / fault.file).write_text(source.replace(fault.right, fault.wrong))
        subprocess.run(
            [sys.executable, "-m", "pytest", f"--junit-xml={report}", fault.test],
            cwd=copy,
            env=os.environ | {"THOROUGH": "1", "PYTHONPATH": str(copy)},
            capture_output=True,
        )
        case = ElementTree.parse(report).find(".//testcase")
    if case is None or case.find("error") is not None:
        return f"not run: {fault.test}"
    if (failure := case.find("failure")) is None:
        return "MISSED"
    message = failure.get("message", "")
    return "caught" if message.startswith(("assert", "AssertionError")) else f"crashed: {message}"


def main(names: list[str]) -> int:
    if unknown := set(names) - set(FAULTS):
        sys.exit(f"no such fault: {', '.join(sorted(unknown))}; choose from {', '.join(FAULTS)}")
    verdicts = []
    for name in names or FAULTS:
        verdicts.append(verdict(FAULTS[name]))
        print(f"{name:12} {verdicts[-1]}", flush=True)
    return int(set(verdicts) != {"caught"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
