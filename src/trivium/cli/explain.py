"""`trivium explain`."""

import json
from typing import Annotated

from typer import Option

from trivium.cli.preloading import importing
from trivium.cli.shared import File, Json, Model, Reading, print_json, read, reads_tables, trained_schema
lazy from trivium.render.sheet import Block, Table
lazy from trivium.render.text import to_text
lazy from trivium.tables.columns import features_of
lazy from trivium.tables.model_file import load
lazy from trivium.tables.wording import counted
lazy from trivium.trace.vote import Vote

_MOST_COLUMNS = 20
_LONGEST_CELL = 60
_PERCEPTRON_KEY = {
    "standard": "A number's value is its distance from the training mean, in standard deviations.",
    "range": "A number's value is its distance from the training mean, in halves of the training range.",
    "none": "A number's value is its distance from the training mean.",
}


@reads_tables
def explain(
    reading: Reading,
    model: Model,
    file: File,
    row: Annotated[int, Option(metavar="N", min=1, help="The row to explain, from 1, not counting the header.")],
    as_json: Json = False,
) -> None:
    """Show why one row gets its prediction."""
    schema = trained_schema(model)
    with importing("trivium.tables.classifier"):
        table = read(file, reading, like=schema.ignoring([schema.target]))
    classifier = load(model)
    if row > table.frame.height:
        raise ValueError(f"there is no row {row}: {table.name} has {counted(table.frame.height, 'row')}")
    record = classifier.explain(table.only(row - 1))
    cells = features_of(table.frame[row - 1], classifier.columns_)
    voters = []
    if isinstance(record, Vote) and classifier.training_rows_ is not None:
        voters = [(voter, classifier.training_rows_.row(voter.row, named=True)) for voter in record.neighbors]
    if as_json:
        content = {"row": row, "model": classifier.best_model_, "cells": cells.row(0, named=True)}
        neighbors = {"neighbor_cells": [each for _, each in voters]} if voters else {}
        print_json(content | json.loads(record.to_json()) | neighbors)
        return
    print(f"Row {row} of {table.name} ({table.grid.where(row - 1)})\n\n{record}")
    more: list[Block] = []
    if voters:
        names = cells.columns[:_MOST_COLUMNS]
        rows = [("this row", None, cells.row(0, named=True)), *((f"x{v.row + 1}", v.label, each) for v, each in voters)]
        caption = "The row beside its neighbours; x1 is the first row of the training table"
        caption += f" (the first {len(names)} of {cells.width} columns)" * (cells.width > len(names))
        lines = [(name, label, *(_short(each[column]) for column in names)) for name, label, each in rows]
        more.append(Table(["row", "class", *names], lines, caption))
    elif classifier.best_model_ == "perceptron" and any(dtype.is_float() for dtype in cells.dtypes):
        more.append(_PERCEPTRON_KEY[classifier.best_params_["scale"]])
    if more:
        print(f"\n{to_text(more)}")


def _short(cell: object) -> object:
    return cell[: _LONGEST_CELL - 1] + "…" if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell
