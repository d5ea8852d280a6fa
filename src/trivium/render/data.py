"""Records for programs: JSON and data frames."""

import dataclasses
import json
import math
from typing import Any

import numpy as np
lazy import narwhals

from trivium.render.cells import Formula, show
from trivium.render.sheet import Table
from trivium.trace.record import Record


def to_json(record: Record) -> str:
    return json.dumps(_json_value(record), ensure_ascii=False, allow_nan=False, indent=2)


def _json_value(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        kind: dict[str, Any] = {"record": type(value).__name__} if isinstance(value, Record) else {}
        return kind | {field.name: _json_value(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # "-Infinity" as a string, which float() and JavaScript's Number() both read
    return value if isinstance(value, int | float | str | None) else str(value)


def to_frame(tables: list[Table], library: str) -> Any:
    """Tables with the same columns, end to end. A column of vectors becomes a column for each coordinate."""
    columns: dict[str, list[Any]] = {}

    def add(name: str, cells: list[Any]) -> None:
        while name in columns:  # a user's column or class may be named like one of ours
            name += "_"
        values = [cell.value if isinstance(cell, Formula) and cell.value is not None else cell for cell in cells]
        kinds = {type(value) for value in values if value is not None}
        if kinds == {int, float}:
            values = [value if value is None else float(value) for value in values]
        elif len(kinds) > 1 or Formula in kinds:
            values = [value if value is None else show(value) for value in values]
        columns[name] = values

    if len(tables) > 1:
        add("table", [table.caption for table in tables for _ in table.rows])
    for at, name in enumerate(tables[0].columns):
        cells: list[Any] = [row[at] for table in tables for row in table.rows]
        if width := max((len(cell) for cell in cells if isinstance(cell, tuple)), default=0):
            for index in range(width):
                add(f"{name}[{index}]", [cell and cell[index] for cell in cells])
        else:
            add(name, cells)
    return narwhals.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]
