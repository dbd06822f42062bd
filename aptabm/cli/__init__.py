"""The command line: argument parsing and printing."""

import atexit
import os
import sys
from _thread import interrupt_main
from io import TextIOWrapper
from threading import Timer
from typing import Annotated, Any

import typer

from aptabm.cli.compare import compare
from aptabm.cli.init import init
from aptabm.cli.options import with_shared_options
from aptabm.cli.plan import plan
from aptabm.cli.report import report
from aptabm.cli.run import run
from aptabm.cli.solve import solve
from aptabm.cli.sweep import sweep
from aptabm.cli.validate import validate
from aptabm.errors import AptabmError
from aptabm.version import __version__

# Plain help text, because rendering it with Rich takes longer than all the rest of the start.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for study in (run, validate, solve, sweep, compare, plan):
    app.command()(with_shared_options(study))
app.command()(report)
app.command()(init)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"aptabm {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Simulate cloud storage under advanced persistent threats. Try: aptabm run quickstart"""


def main() -> None:
    sys.unraisablehook = _keep_ctrl_c
    if isinstance(sys.stdout, TextIOWrapper):  # a redirected one may not have every character
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="aptabm")
    except AptabmError as error:
        _fail(str(error))
    except MemoryError:
        _fail("there is not enough memory for this scenario. Try fewer devices or workers.")
    except SystemExit as exit_:
        if exit_.code == 130:  # Ctrl-C. All is tidied up, so wait for no thread that is compiling
            print("interrupted", file=sys.stderr, flush=True)
            atexit._run_exitfuncs()  # or the workers' semaphores are reported as leaked
            os._exit(130)
        raise


def _fail(cause: str) -> None:
    print(f"error: {cause}", file=sys.stderr)
    sys.exit(2)


def _keep_ctrl_c(unraisable: Any) -> None:
    """Ctrl-C is lost if it lands in one of the compiler's callbacks, so send it again."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        Timer(0.01, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)
