"""What the commands on tables share: the reading flags, the checks on outputs, and where words go."""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
lazy from rich.console import Console
lazy from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
lazy from rich.progress import Progress as Bar

from trivium.render.cells import plain
lazy from trivium.tables.model_file import opened
lazy from trivium.tables.options import ReadOptions
lazy from trivium.tables.progress import Progress
lazy from trivium.tables.reading import Table, open_table
lazy from trivium.tables.schema import TEXT, Schema

File = Annotated[str, Argument(metavar="FILE", help="CSV, TSV, Excel, Parquet or JSON Lines; - for standard input.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by `trivium train --out`.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of tables.")]
TableOut = Annotated[
    Path | None, Option(metavar="FILE", help="Write a .csv, .tsv, .parquet or .jsonl file in place of standard output.")
]
Reading = dict[str, Any]


def _reading_flags(
    format: Annotated[Literal["csv", "excel", "parquet", "jsonl"] | None, Option(help="The input's format.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or gbk.")] = None,
    separator: Annotated[str | None, Option(metavar="CHAR", help="One character, tab or space.")] = None,
    quote: Annotated[str | None, Option(metavar="CHAR", help="One character, or none.")] = None,
    skip: Annotated[int | None, Option(metavar="N", min=0, help="The number of lines above the table.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The Excel sheet, by name or position.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, Option(help="Whether the day or the month comes first.")] = None,
    missing: Annotated[list[str] | None, Option(metavar="MARK", help="A cell that marks a gap. Repeatable.")] = None,
    keep: Annotated[list[str] | None, Option(metavar="MARK", help="A cell, such as NA, that is a value.")] = None,
) -> None:
    """Only the signature is used."""


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags, gathered in its first parameter. Typer has no groups of options."""
    _, *own = inspect.signature(command).parameters.values()
    flags = dict(inspect.signature(_reading_flags).parameters)
    for parameter in own:
        flags.pop(parameter.name, None)  # the command's own --format comes first

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in flags}
        command({name: value for name, value in given.items() if value is not None}, **arguments)

    parameters = [*own, *flags.values()]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def tell(*lines: str) -> None:
    """Everything that is not a result goes to standard error."""
    for line in lines:
        print(plain(line), file=sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def check_outputs(outputs: list[Path | None], inputs: list[str | Path | None]) -> None:
    """Before any work is done: each output can be made, and is neither an input nor another output."""
    paths = [path for path in outputs if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"{paths[0]} is given for two outputs")
    for path in paths:
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        for source in filter(None, inputs) if path.is_file() else ():
            if os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).stat()):
                raise ValueError(f"{path} is an input, and would be overwritten")


def read(file: str, reading: Reading, **how: Any) -> Table:
    """Open a table, and tell how it was read."""
    table = open_table(file, ReadOptions(**reading), **how)
    tell(table.summary(), *table.grid.notes)
    return table


def trained_schema(path: Path) -> Schema:
    """How a model's tables are read. Unlike the model, it can be had before scikit-learn is imported."""
    with opened(path) as saved:
        if (name := saved.value("class", TEXT)) == "TableClassifier":
            return Schema.restore(saved.group("state").group("schema"))
    raise ValueError(f"{path} holds a {name}. The commands take a TableClassifier, as train saves")


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """On a terminal only."""
    if not sys.stderr.isatty():
        yield None
        return

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Preparing the columns", total=None)
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)
