"""The `fourfold` command."""

import atexit
import gc
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from fourfold.cli import commands, flags
from fourfold.cli.output import REFUSED, progress_bars
from fourfold.core.errors import InputError
from fourfold.core.version import VERSION


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fourfold {VERSION}")
        raise typer.Exit


def _fourfold(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar=flags.SWITCH, help="Print the version.", callback=_print_version
        ),
    ] = False,
) -> None:
    """Judge a predictive model by the decision it supports.

    Exit status: 0 done, 1 a --require or --fail-on tripped, 2 input refused.
    """


def build() -> typer.Typer:
    """The application, with one command for each module in `commands`."""
    app = typer.Typer(
        callback=_fourfold,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    names = [module.name for module in iter_modules(commands.__path__)]
    modules = {name: import_module(f"{commands.__name__}.{name}") for name in names}
    for name in sorted(names, key=lambda name: modules[name].ORDER):
        app.command(name)(modules[name].command)
    return app


def main() -> int:
    """Run the command line in `sys.argv`, and return its exit status."""
    # Libraries make many lasting objects as they load. Searching those for cycles, again and
    # again and then once more at exit, only slows a short run.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        with progress_bars():
            build()(sys.argv[1:], prog_name="fourfold")
    except InputError as refusal:
        print(
            f"Error: {_printable(refusal.message)}\n{_printable(refusal.remedy)}", file=sys.stderr
        )
        return REFUSED
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        gc.set_threshold(*thresholds)
    return 0


def _printable(text: str) -> str:
    """A file's contents must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
