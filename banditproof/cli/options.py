"""The options that commands share. Values stay text; the library reads and checks them."""

from collections.abc import Callable
from typing import Any

import click

from banditproof.analysis.options import OPTIONS, Repeats, Topic, about
from banditproof.model.kinds import Unread
from banditproof.model.values import items

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option(name: str, metavar: str, help: str, **more: Any) -> Decorator:
    return click.option(name, metavar=metavar, help=help, **more)


def flag(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, help=help)


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _lists(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> Unread:
    """Each use of a repeated option is one list."""
    return [items(parameter.name, text) for text in given] or None


def _joined(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> Unread:
    return [member for members in _lists(context, parameter, given) or () for member in members]


def repeated(name: str, metavar: str, help: str) -> Decorator:
    return option(name, metavar, help, multiple=True, callback=_lists)


def shared(*names: str) -> Decorator:
    """Some of the options that the library's questions share."""
    return together(*map(_declared, names))


def _declared(name: str) -> Decorator:
    known = OPTIONS[name]
    help = f"{known.help}  [default: {known.default}]" if known.default else known.help
    if known.repeats is Repeats.A_LIST:
        return repeated(f"--{name}", known.metavar, help)
    return option(f"--{name}", known.metavar, help, multiple=known.repeats is Repeats.AN_ITEM)


world = shared(*about(Topic.WORLD))
numbers = shared(*about(Topic.NUMBERS))
engine = shared(*about(Topic.METHOD, Topic.NUMBERS, Topic.SIMULATION, Topic.MACHINE))
horizon = option(
    "--horizon",
    "T,...",
    "Numbers of pulls, such as 100,1e4.",
    required=True,
    multiple=True,
    callback=_joined,
)
curve = flag("--curve", "Give a row for every pull.")
table = together(
    option("--format", "KIND", "table, json, csv, markdown or latex.  [default: table]"),
    option("--output", "FILE", "Write the table to a file; its ending can set the format."),
)
wide = flag("--wide", "Make the horizons the columns.")
plot = together(
    option("--plot", "FILE", "Draw the result: .png, .pdf or .svg."),
    flag("--log-x", "Use a logarithmic x axis."),
)
