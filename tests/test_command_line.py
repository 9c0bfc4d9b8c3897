import csv
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import time

import pytest

import banditproof as bp
from banditproof.cli.main import run

SMALL = "--means 0.8,0.6 --horizon 10"


@pytest.fixture
def ask(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = run(shlex.split(line))
        return status, *capsys.readouterr()

    return command


def rows(ask, line):
    status, out, err = ask(f"{line} --format json")
    assert (status, err) == (0, "")
    return json.loads(out)["rows"]


def test_the_main_job(ask, tmp_path):
    line = 'compare thompson "persistent(thompson)" --means 0.99,0.79 --horizon 1000'
    status, out, _ = ask(f"{line} --plot slump.png")
    assert status == 0
    # The first regret is 2.11294929265 and a little, so its tenth decimal may round either way.
    assert all(part in out for part in ("2.112949292", "2.0099329531", "from horizon 56 to 234"))
    assert (tmp_path / "slump.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("thompson --means 1.2,0.5 --horizon 9", "from 0 to 1"),
        ("thompson --means nan,0.5 --horizon 9", "must be a number"),
        ("thompson --means 0,8,0,6 --horizon 9", "with a point"),
        ("thompson --means '0,1; 0,1' --horizon 9", "decimal commas"),
        ("thompson --means 0.8 --horizon 9", "two or more arms"),
        ("thompson --means p,q --horizon 9", "--numbers symbolic"),
        ("thompson --means 0.8,0.6 --horizon -5", "whole number"),
        ("thompson --means 0.8,0.6 --horizon 2.5", "whole number"),
        ("thompson --means 0.8,0.6 --horizon 10,000", "grouped digits"),
        ("thompson --means 0.8,0.6 --horizon 1e999999999", "digits"),
        ("thompson --means 0.8,0.6", "--horizon"),
        ("thompson --horizon 9", "--means"),
        (f"thomson {SMALL}", "did you mean 'thompson'"),
        (f"'persistent(thomson)' {SMALL}", "did you mean 'thompson'"),
        (f"'egreedy(epsilom=1)' {SMALL}", "did you mean 'epsilon'"),
        (f"'egreedy(epsilon=0,1)' {SMALL}", "with a point"),
        (f"'egreedy(epsilon=2)' {SMALL}", "from 0 to 1"),
        (f"'batch(thompson)' {SMALL}", "size"),
        (f"'batch(persistent(ucb1), 2)' {SMALL}", "cannot wrap"),
        (f"'persistent(thompson' {SMALL}", "expected ')'"),
        (f"'__import__(\"os\")' {SMALL}", "unknown policy"),
        (f"'thompson(prior=[(1,1),(1,2),(1,3)])' {SMALL}", "3 priors"),
        (f"thompson {SMALL} --numbers rational --method simulate", "cannot be simulated"),
        ("thompson --means 0.8,0.6 --horizon 1e11 --output no/such.csv", "cannot write"),
        ("thompson --means 0.8,0.6 --horizon 1e11 --plot picture.doc", ".png"),
        ("thompson --prior 1,1 --horizon 1e6 --method exact", "GB of memory"),
        ("thompson --prior 1,1 --arms 20 --horizon 100 --method exact", "--method simulate"),
    ],
)
def test_bad_input_gets_one_line(ask, line, cause):
    status, out, err = ask(f"regret {line}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    "line",
    [
        "Thompson --means 0.8, 0.6 --horizon 10",
        "' thompson( prior = [1, 1] ) ' --means '(4/5, 6e-1)' --horizon 1e1",
        "thompson() --means '.8 .6' --horizon 10^1 --method Exact",
    ],
)
def test_input_as_people_type_it(ask, line):
    assert rows(ask, f"regret {line}") == rows(ask, f"regret thompson {SMALL}")


@pytest.mark.parametrize("method", ["exact", "simulate"])
@pytest.mark.parametrize(
    ("line", "regret"),
    [
        ("thompson --means 1,0 --horizon 0", 0),
        ("thompson --prior 1,1 --horizon 0", 0),
        ("thompson --means 1,1,1 --horizon 5", 0),
        ("'ucb1(ties=first)' --means 0,0,0,1 --horizon 2", 2),
        ("'egreedy(epsilon=0)' --means 1,0 --horizon 50", 1),
    ],
)
def test_edges(ask, line, regret, method):
    (row,) = rows(ask, f"regret {line} --method {method}")
    assert row["low"] <= row["regret"] == regret <= row["high"]


def test_rows_come_in_the_order_asked_and_say_their_method(ask):
    found = rows(
        ask, "regret ucb1 uniform --means 0.8,0.6 --means 0.1,0.2 --horizon 1e8,3 --runs 9"
    )
    assert [(r["means"][0], r["policy"], r["horizon"], r["method"]) for r in found] == [
        (mean, policy, *rest)
        for mean in (0.8, 0.1)
        for policy in ("ucb1", "uniform")
        for rest in ((10**8, "simulate"), (3, "exact"))
    ]


def test_the_settings_repeat_the_result(ask):
    line = "regret ucb1 --prior 1/3,2 --arms 3 --horizon 40 --method simulate --seed 7 --runs 99"
    document = json.loads(ask(f"{line} --format json")[1])
    settings = document["settings"]
    again = getattr(bp, settings.pop("command"))(*settings.pop("policies"), **settings)
    assert json.loads(again.to_text("json"))["rows"] == document["rows"]


def test_a_curve_has_every_pull_and_each_arms_chance(ask):
    found = rows(ask, "regret thompson --means 1,0 --horizon 3 --curve --numbers rational")
    assert [row["exact"] for row in found[:2]] == ["1/2", "5/6"]
    assert found[1]["arm_chances"] == pytest.approx([2 / 3, 1 / 3])
    assert [row["horizon"] for row in found] == [1, 2, 3]


def test_a_symbolic_difference_is_factored(ask):
    (row,) = rows(
        ask, "compare thompson 'persistent(thompson)' --means p,q --horizon 2 --numbers symbolic"
    )
    assert (row["exact"], row["difference"]) == ("-(p - q)**2/6", None)


def test_labels_stay_text(ask):
    line = f"regret ucb1 {SMALL} --label '=a|b_$\\x$<i>'"
    (row,) = csv.DictReader(io.StringIO(ask(f"{line} --format csv")[1]))
    assert row["policy"].startswith("'=")
    assert r"=a\|b\_\$\\x\$\<i\>" in ask(f"{line} --format markdown")[1]
    assert r"b\_\$\textbackslash{}x\$" in ask(f"{line} --format latex")[1]
    assert ask(f"{line} --plot fine.pdf")[0] == 0
    assert "<i>" not in bp.regret("ucb1", means=[1, 0], horizon=2, label="<i>")._repr_html_()


def test_wide_output_to_a_file(ask, tmp_path):
    assert ask("regret uniform --means 1,0 --horizon 2,4 --wide --output t.csv") == (0, "", "")
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (float(row["T=2"]), float(row["T=4"])) == (1, 2)


def test_results_convert_and_plot():
    from matplotlib.figure import Figure

    result, ax = bp.regret([bp.ucb1, "uniform"], means=[1, 0], horizon=[2, 4]), Figure().subplots()
    assert list(result.to_frame().regret) == [1, 1, 1, 2]
    assert result.plot(ax=ax) is ax
    assert [line.get_ydata()[-1] for line in ax.lines] == [1, 2]


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout


def test_help_loads_nothing_heavy():
    code = "import sys, banditproof.cli.main as m; m.run(['--help']); print(sorted(sys.modules))"
    assert "'numpy'" not in python(code)


def test_a_second_process_compiles_nothing():
    code = (
        "import banditproof as bp\n"
        "for how in ('exact', 'simulate'):\n"
        "    bp.regret('persistent(egreedy(epsilon=%s))', means=[1, 0], horizon=3, method=how)"
    )
    python(code % 0.1)
    log = python(code % 0.2, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in log
    assert "data saved" not in log


@pytest.mark.parametrize("job", ["--horizon 1e10", "--horizon 2500 --method exact"])
def test_ctrl_c_stops_the_work(job):
    line = [
        sys.executable,
        "-m",
        "banditproof",
        "regret",
        "thompson",
        "--means",
        "0.5,0.4",
        *job.split(),
    ]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as child:
        time.sleep(2)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30)[1] == "banditproof: interrupted\n"
    assert child.returncode == 130


def test_a_notebook_shows_the_ends_of_a_long_table_and_print_shows_all():
    result = bp.regret("uniform", means=[1, 0], horizon=300, curve=True)
    assert result._repr_html_().count("<tr>") == 21
    assert "300 rows" in repr(result)
    assert len(str(result).splitlines()) == 302


def test_a_warning_points_at_the_users_line():
    with pytest.warns(UserWarning, match="wide") as caught:
        bp.regret("ucb1", means=[0.8, 0.6], horizon=99, tolerance=1e-13)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "means",
    [
        "--means old=4%,new=5%*2",
        "--means=old=0.04, new=0.05*2",
        "--means old = 4 %, new = 5% * 2",
        "--means old=4% new=5%*2",
    ],
)
def test_names_and_shorthand_as_the_shell_splits_them(ask, means):
    (row,) = rows(ask, f"regret {means} uniform --horizon 3")
    assert (row["means"], row["names"]) == ([0.04, 0.05, 0.05], ["old", "new", "new"])


@pytest.mark.parametrize(
    "line",
    [
        f"regret ucb1 {SMALL} --log-x",
        f"regret ucb1 {SMALL} --format json --wide",
        "compare ucb1 uniform --grid 3 --horizon 3 --wide",
        "worst-case ucb1 --horizon 3 --plot x.png --log-x",
    ],
)
def test_an_option_of_the_output_that_would_be_ignored_is_refused(ask, line):
    status, _, err = ask(line)
    assert status == 2 and line.split()[-1] in err


def test_wide_csv_leaves_a_polynomial_as_it_is(ask):
    line = "compare thompson persistent(thompson) --means p,q --horizon 2 --numbers symbolic"
    (row,) = csv.DictReader(io.StringIO(ask(f"{line} --wide --format csv")[1]))
    assert row["T=2"] == "-(p - q)**2/6"


def test_a_band_in_eps_is_paler_than_its_curve(tmp_path):
    result = bp.regret("ucb1", means=[0.8, 0.6], horizon=20, method="simulate", runs=50)
    result.save_plot(tmp_path / "plot.eps")
    drawn = (tmp_path / "plot.eps").read_text()
    assert 0 < drawn.find("0.8 0.889 0.94 setrgbcolor") < drawn.find("0 0.447 0.698 setrgbcolor")


def program(line, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [sys.executable, "-m", "banditproof", *shlex.split(line)],
        env=os.environ | environment,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="cp1252",
    )


def test_a_narrow_console_and_a_notebooks_backend(tmp_path):
    line = f"regret uniform {SMALL} --label \N{GREEK SMALL LETTER EPSILON} --plot {tmp_path}/x.png"
    done = program(line, PYTHONIOENCODING="cp1252", MPLBACKEND="absent")
    assert (done.returncode, done.stderr) == (0, "")
    assert r"\u03b5" in done.stdout and (tmp_path / "x.png").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_gets_one_line():
    with open("/dev/full", "w") as full:
        done = program(f"regret uniform {SMALL}", full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot write the output" in done.stderr
