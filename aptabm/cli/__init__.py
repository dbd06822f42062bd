"""The command line: argument parsing and printing."""

import atexit
import gc
import os
import sys
from _thread import interrupt_main
from contextlib import suppress
from threading import Timer
from typing import Annotated, Any

import typer

from aptabm.cli.fit import fit
from aptabm.cli.init import init
from aptabm.cli.options import with_shared_options
from aptabm.cli.printing import prepare_streams, writing_output
from aptabm.cli.run import run
from aptabm.cli.solve import solve
from aptabm.cli.studies import compare, plan, report, sensitivity, sweep
from aptabm.cli.ui import ui
from aptabm.cli.validate import validate
from aptabm.errors import AptabmError
from aptabm.files import unwinding_on_termination
from aptabm.version import __version__

# Plain help text, because rendering it with Rich takes longer than all the rest of the start.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for study in (run, validate, solve, sweep, compare, plan, sensitivity):
    app.command()(with_shared_options(study))
app.command()(fit)
app.command()(report)
app.command()(init)
app.command()(ui)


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
    gc.set_threshold(5_000, 10, 20)  # or importing the libraries sets off several full collections
    atexit.register(gc.freeze)  # or Python spends most of a second taking them apart
    sys.unraisablehook = _keep_ctrl_c
    prepare_streams()
    with unwinding_on_termination():
        code = _exit_code()
        if code == 130:
            _say("interrupted")
            atexit._run_exitfuncs()  # or the workers' semaphores are reported as leaked
    if code == 130:  # all is tidied up, so wait for no thread that is compiling
        os._exit(code)
    sys.exit(code)


def _exit_code() -> str | int | None:
    try:
        try:
            return app(prog_name="aptabm")
        finally:
            with writing_output():
                sys.stdout.flush()
    except SystemExit as exit_:
        return exit_.code
    except (AptabmError, OSError) as error:
        _say(f"error: {error}")
    except UnicodeEncodeError as error:
        _say(f"error: {error.object[:200]!r} cannot be written in the {error.encoding} encoding.")
    except MemoryError:
        _say("error: there is not enough memory for this scenario. Try fewer devices or workers.")
    return 2


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone
        print(text, file=sys.stderr, flush=True)


def _keep_ctrl_c(unraisable: Any) -> None:
    """Ctrl-C is lost if it lands in one of the compiler's callbacks, so send it again."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        Timer(0.01, interrupt_main, unraisable.exc_value.args).start()
    else:
        sys.__unraisablehook__(unraisable)
