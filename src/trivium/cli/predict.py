"""`trivium predict`."""

import sys
from contextlib import nullcontext
from itertools import chain

from trivium.cli.scanning import Files, Scheduler, scanned
from trivium.cli.shared import (
    Model,
    Reading,
    TableOut,
    check_outputs,
    progress_bar,
    reads_tables,
    tell,
    trained_schema,
)
lazy from trivium.tables.model_file import load
lazy from trivium.tables.pieces import find_files
lazy from trivium.tables.wording import counted
lazy from trivium.tables.writing import write_table, writer_for


@reads_tables
def predict(reading: Reading, model: Model, files: Files, out: TableOut = None, scheduler: Scheduler = None) -> None:
    """Write a table's rows with a prediction and class probabilities."""
    check_outputs([out], [model, *find_files(files)])
    if out:
        writer_for(out)
    schema = trained_schema(model)
    with scanned(files, reading, scheduler, like=schema.ignoring([schema.target])) as table:
        classifier = load(model)
        tell(table.summary(), *table.grid.notes)
        # A bar would be drawn over rows that go to the same terminal.
        with progress_bar() if out or not sys.stdout.isatty() else nullcontext() as progress:
            frames = classifier.predict_batches(table, progress)
            first = next(frames)
            names = zip(table.grid.cells.columns, first.columns, strict=False)
            tell(*(f"The input's column {old!r} is written as {new!r}." for old, new in names if old != new))
            write_table(chain([first], frames), out)
    if out:
        tell(f"Wrote {counted(table.n_rows, 'prediction')} to {out}.")
