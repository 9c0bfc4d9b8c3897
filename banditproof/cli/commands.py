"""Each command is a thin shell over the function of the same name."""

import sys
import textwrap
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import banditproof
from banditproof.analysis.registry import POLICIES, WRAPPERS, Entry
from banditproof.cli import options
from banditproof.model.kinds import Unread
from banditproof.version import __version__


def _listed(heading: str, entries: Iterable[Entry]) -> str:
    """Lines break only between examples, whose own spaces are hidden from the wrapping."""
    examples = (entry.examples[0].format("P").replace(" ", "~") for entry in entries)
    lines = textwrap.fill(f"{heading}: {', '.join(examples)}", 76, subsequent_indent=" " * 10)
    return lines.replace("~", " ")


_HELP = f"""Exact regret for Bernoulli bandits, and a fast simulator that is checked against it.

\b
{_listed("Policies", POLICIES)}
{_listed("Wrappers", WRAPPERS)}

\b
Example:
  banditproof compare thompson "persistent(thompson)" --means 0.99,0.79 --horizon 1000
"""


@click.group(
    help=_HELP, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="banditproof")
def commands() -> None:
    pass


def _answer(name: str, *arguments: Unread, **given: Unread) -> Any:
    """Check where the answer will go, ask the question, and deliver the answer."""
    from banditproof import files
    from banditproof.model import values
    from banditproof.model.errors import BanditError

    output, plot = given.pop("output"), given.pop("plot", None)
    wide, log_x = given.pop("wide", False), given.pop("log_x", False)
    style = values.word("format", given.pop("format") or files.format_for(output), files.FORMATS)
    is_map = name == "worst_case" or (name == "compare" and given["grid"] is not None)
    if wide and (style == "json" or is_map):
        raise BanditError(f"{'a grid' if is_map else 'JSON'} has no wide form; leave out --wide")
    if log_x and (plot is None or is_map):
        raise BanditError("--log-x needs a --plot that is not a heat map; leave it out")
    if output is not None:
        files.check_writable(output)
    if plot is not None:
        files.check_plot_path(plot)
        if str(given.get("numbers")).lower() == "symbolic":
            raise BanditError("symbolic results cannot be plotted; give the means as numbers")
        if output and Path(output).resolve() == Path(plot).resolve():
            raise BanditError("--output and --plot name the same file; give each its own")
    with redirect_stdout(sys.stderr):  # what users' code prints must not spoil the table
        result = getattr(banditproof, name)(*arguments, **given)
    try:
        if output:
            result.save(output, style, wide)
    except BanditError:
        output = None  # the work is done, so show it before the error
        raise
    finally:
        if not output:
            click.echo(result.to_text(style, wide))
    if plot:
        result.save_plot(plot, log_x)
    return result


_about_policies = options.together(
    options.world, options.horizon, options.engine, options.shared("label", "load"), options.table
)


@commands.command()
@click.argument("policies", metavar="POLICY...", nargs=-1, required=True)
@options.together(_about_policies, options.curve, options.wide, options.plot)
def regret(policies: tuple[str, ...], **given: Unread) -> None:
    """The expected regret of each POLICY."""
    _answer("regret", *policies, smooth=bool(given["plot"]), **given)


@commands.command()
@click.argument("a")
@click.argument("b")
@options.option("--grid", "N", "In place of a world, map all pairs of N means from 0 to 1.")
@options.together(_about_policies, options.curve, options.wide, options.plot)
def compare(a: str, b: str, **given: Unread) -> None:
    """B's regret less A's, and the horizons at which B is worse."""
    _answer("compare", a, b, **given)


@commands.command()
@click.argument("policy")
@options.option(
    "--over", "VALUES", "A range 0.1:100, whole numbers 1..20, or a list.", required=True
)
@options.together(
    options.world, options.horizon, options.engine, options.shared("load"), options.table
)
@options.together(options.wide, options.plot)
def tune(policy: str, **given: Unread) -> None:
    """The best value for the ? in POLICY, such as "edecay(c=?)"."""
    _answer("tune", policy, **given)


@commands.command()
@click.argument("policies", metavar="POLICY...", nargs=-1, required=True)
@options.together(
    options.shared("means"), options.numbers, options.shared("label"), options.table, options.plot
)
def limit(policies: tuple[str, ...], **given: Unread) -> None:
    """The regret of each POLICY as the horizon grows without end."""
    _answer("limit", *policies, **given)


@commands.command()
@click.argument("policies", metavar="POLICY...", nargs=-1, required=True)
@options.together(options.shared("means"), options.horizon)
@options.option(
    "--bound",
    "NAME=FORMULA",
    "A bound of your own, such as mine=sum(4*log(T)/gap)+C.",
    multiple=True,
)
@options.flag(
    "--search", "Look for a violation of --bound, at every horizon and on a grid of means."
)
@options.option("--grid", "N", "Search N means from 0 to 1.  [default: 11]")
@options.together(
    options.engine, options.shared("label", "load"), options.table, options.wide, options.plot
)
def bounds(policies: tuple[str, ...], **given: Unread) -> None:
    """Published bounds, and your own, against each POLICY's actual values."""
    _answer("bounds", *policies, **given)


@commands.command()
@click.argument("claims", metavar="[CLAIM]...", nargs=-1)
@options.flag("--thorough", "Try more and larger cases.")
@options.together(options.shared("threads"), options.table)
def verify(claims: tuple[str, ...], **given: Unread) -> None:
    """Judge the sources' claims: proved, cited, supported, open or refuted."""
    _answer("verify", *claims, **given)


@commands.command()
@options.together(options.shared("prior", "arms"), options.horizon)
@options.option("--discount", "D", "Pull t, from 0, weighs D^t.  [default: 1]")
@options.option("--wins", "S,S,...", "With --losses, a state at which to give each arm's value.")
@options.option("--losses", "F,F,...", "The losses of that state.")
@options.together(
    options.numbers, options.shared("threads"), options.table, options.wide, options.plot
)
def optimal(**given: Unread) -> None:
    """The Bayes-optimal reward and regret. --plot draws the decision boundary."""
    _answer("optimal", **given)


@commands.command()
@options.option("--discount", "D", "Pull t, from 0, weighs D^t.", required=True)
@options.repeated("--prior", "A,B", "The state Beta(A, B). Repeat for more.  [default: 1,1]")
@options.option("--table", "N", "Add every later state with alpha + beta up to N.")
@options.together(options.shared("tolerance", "threads"), options.table, options.plot)
def gittins(**given: Unread) -> None:
    """Gittins indices, each with an enclosure."""
    _answer("gittins", **given)


@commands.command()
@click.argument("policies", metavar="POLICY...", nargs=-1, required=True)
@options.option("--test", "KIND", "fisher or wald. Also finds the critical value.")
@options.option("--alpha", "A", "The test's level.  [default: 0.05]")
@options.together(_about_policies, options.plot)
def outcomes(policies: tuple[str, ...], **given: Unread) -> None:
    """Distributions of regret and pulls, bias, and error rates."""
    _answer("outcomes", *policies, **given)


@commands.command("worst-case")
@click.argument("policies", metavar="POLICY...", nargs=-1, required=True)
@options.together(options.horizon, options.shared("tolerance", "threads", "label", "load"))
@options.together(options.table, options.plot)
def worst_case(policies: tuple[str, ...], **given: Unread) -> None:
    """The two means with the largest regret. --plot draws heat maps."""
    _answer("worst_case", *policies, **given)


@commands.command()
@click.argument("factory", metavar="FILE.py:FACTORY")
@click.argument("policy")
@options.option("--arms", "K", "The number of arms.  [default: 2]")
@options.option("--horizon", "T", "The longest run.  [default: 100, or 10 for each arm]")
@options.option("--runs", "N", "Runs of that length.  [default: 1e6 / ((K + 3) T), at least 30]")
@options.option("--alpha", "A", "The most chance of failing correct code.  [default: 0.001]")
@options.option("--tolerance", "E", "Indices this near count as a tie.  [default: 1e-4]")
@options.together(options.shared("seed", "load"), options.table, options.plot)
def audit(factory: str, policy: str, **given: Unread) -> int:
    """Test whether your code chooses as POLICY does. Exits 1 if not.

    FACTORY(arms, seed) must give an object with select() and update(arm, reward).
    """
    return 0 if _answer("audit", factory, policy, **given) else 1


_into_folder = options.together(
    options.option(
        "--output", "DIR", "The folder for the results, and for work done so far.", required=True
    ),
    options.option("--scheduler", "ADDRESS", "Send the work to this trusted Dask scheduler."),
    options.shared("threads"),
)


@commands.command()
@click.argument("study", metavar="STUDY.toml")
@options.together(_into_folder, options.shared("load"))
def run(study: str, **given: Unread) -> None:
    """Run a study, or carry on with one that was interrupted or edited."""
    result = banditproof.run(study, **given)
    settings = result.settings
    click.echo(result.to_text(settings["format"], settings["wide"]))
    click.echo(
        f"{given['output']}: {settings['computed']} pieces computed, {settings['reused']} reused",
        err=True,
    )


@commands.command()
@options.together(_into_folder, options.flag("--quick", "Use few runs and few claims."))
@options.flag("--thorough", "Give the report's tables 1 to 7 exactly.")
def reproduce(**given: Unread) -> None:
    """Redo every experiment of both sources, as one HTML report."""
    click.echo(banditproof.reproduce(**given))
