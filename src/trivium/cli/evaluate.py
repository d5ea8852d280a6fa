"""`trivium evaluate`."""

from typing import Annotated

from typer import Option

from trivium.cli.scanning import Files, Scheduler, scanned
from trivium.cli.shared import (
    Json,
    Model,
    Reading,
    print_json,
    progress_bar,
    reads_tables,
    tell,
    trained_schema,
)
lazy from trivium.cli.results import classes_sheet, percent, scores_json
lazy from trivium.render.sheet import Table
lazy from trivium.render.text import to_text
lazy from trivium.tables.model_file import load


@reads_tables
def evaluate(
    reading: Reading,
    model: Model,
    files: Files,
    target: Annotated[str | None, Option(metavar="COL", help="The labels, if not named as in training.")] = None,
    allow_unknown_labels: Annotated[
        bool, Option("--allow-unknown-labels", help="Count a label that training never saw as a wrong prediction.")
    ] = False,
    as_json: Json = False,
    scheduler: Scheduler = None,
) -> None:
    """Score a model on a table with labels."""
    with scanned(files, reading, scheduler, like=trained_schema(model)) as table:
        classifier = load(model)
        tell(table.summary(), *table.grid.notes)
        with progress_bar() as progress:
            scores = classifier.evaluate(table, target, allow_unknown_labels=allow_unknown_labels, progress=progress)
    if as_json:
        print_json({"model": classifier.best_model_, **scores_json(scores)})
    else:
        summary = [classifier.best_model_, scores.rows, percent(scores.accuracy), percent(scores.baseline)]
        print(
            to_text([Table(["model", "rows", "accuracy", "baseline"], [summary]), *classes_sheet(scores)]), flush=True
        )
    if not scores.beats_baseline:
        tell("Note: on these rows the model does not clearly beat always answering the commonest class of training.")
