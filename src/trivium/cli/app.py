"""The `trivium` command, and the one place where an error becomes a line of text and an exit status.

Commands import the library lazily, so that `--help` does not wait for it.
They raise ValueError for bad input.
"""

import atexit
import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

import trivium
from trivium.cli import preloading
from trivium.cli.evaluate import evaluate
from trivium.cli.explain import explain
from trivium.cli.neighbors import neighbors
from trivium.cli.predict import predict
from trivium.cli.steps import steps
from trivium.cli.train import train

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train, predict, evaluate, explain, neighbors, steps):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"trivium {trivium.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """The perceptron, k-nearest neighbours and naive Bayes, from a table to predictions."""


def _report(level: str, message: object) -> None:
    print(f"{level}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 1 for bad input and 2 for a wrong command line."""
    if arguments is None:
        arguments = sys.argv[1:]
        preloading.owns_process = True
        # The libraries' many objects are never garbage, and searching them is slow.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that temporary files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The locale's encoding, as of a pipe on Windows, may lack ± or the letters of a label.
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: _report("warning", message)
            return app(arguments or ["--help"], prog_name="trivium", standalone_mode=False) or 0
    except typer.TyperException as error:
        _report("error", error.format_message())
        return error.exit_code
    except OSError as error:
        _report("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError as error:
        _report("error", f"out of memory. {error}")
    except ValueError as error:
        _report("error", error)
    return 1
