"""`trivium train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

import trivium
from trivium.cli.scanning import Files, Scheduler, scanned
from trivium.cli.shared import Json, Reading, check_outputs, print_json, progress_bar, reads_tables, tell
lazy from trivium.cli import results
lazy from trivium.cli.report import write_report
lazy from trivium.render.text import to_text
lazy from trivium.tables.columns import CELL_KINDS, Kind
lazy from trivium.tables.model_file import save
lazy from trivium.tables.names import find_column
lazy from trivium.tables.pieces import find_files


def _columns(purpose: str) -> Any:
    return Option(metavar="COL", help=f"A column {purpose}. Repeatable.")


@reads_tables
def train(
    reading: Reading,
    files: Files,
    target: Annotated[str, Option(metavar="COL", help="The column to predict: a name, a position, first or last.")],
    model: Annotated[Literal["auto", "perceptron", "knn", "bayes"], Option(help="auto keeps the best.")] = "auto",
    out: Annotated[Path | None, Option(metavar="MODEL", help="Save the model.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write one offline page with figures.")] = None,
    as_json: Json = False,
    folds: Annotated[int, Option(metavar="N", min=2, help="The number of folds.")] = 5,
    search_rows: Annotated[int | None, Option(metavar="N", min=10, help="The size of the search's sample.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the folds and the sample.")] = 0,
    number: Annotated[list[str] | None, _columns("of numbers")] = None,
    category: Annotated[list[str] | None, _columns("of categories")] = None,
    date: Annotated[list[str] | None, _columns("of dates")] = None,
    text: Annotated[list[str] | None, _columns("of free text")] = None,
    ignore: Annotated[list[str] | None, _columns("to leave out")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare the models on a table by cross-validation, and keep the best."""
    check_outputs([out, report], [*find_files(files)])
    flags: dict[Kind, Any] = {"number": number, "category": category, "date": date, "text": text, "ignore": ignore}
    kinds: dict[str, Kind] = {}
    for kind, columns in flags.items():
        for column in columns or ():
            if kinds.setdefault(column, kind) != kind:
                raise ValueError(f"column {column!r} is given both --{kinds[column]} and --{kind}")
    with scanned(files, reading, scheduler, {column: CELL_KINDS[kind] for column, kind in kinds.items()}) as batches:
        table = batches.whole() if len(batches.grids) == 1 else batches
        tell(table.summary(), *table.grid.notes)
        try:
            target = find_column(table.grid.cells.columns, target)
        except ValueError as error:
            hint = "" if table.grid.has_header else " If the first row holds names, give --header."
            raise ValueError(f"{error}{hint}") from None

        classifier = trivium.TableClassifier(
            model, kinds=kinds or None, cv=folds, search_rows=search_rows, random_state=seed
        )
        with progress_bar() as progress:
            classifier.fit(table, target, progress)
    tell(*results.describe_columns(classifier), "")
    if out:
        save(classifier, out)
    if as_json:
        print_json(results.trials_json(classifier))
    else:
        print(to_text(list(results.trials_sheet(classifier))), flush=True)
    tell("", *(f"Note: {note}" for note in classifier.notes_))
    if report:
        write_report(report, table, classifier)
        tell(f"Wrote the report to {report}.")
    if not out:
        tell("Nothing was saved; --out MODEL keeps the model.")
    elif classifier.best_model_ == "knn":
        tell(f"Saved the knn model to {out}. It contains the training rows, so guard it as you would the table.")
    else:
        tell(f"Saved the {classifier.best_model_} model to {out}.")
