"""The columns of a training table, by which later files are read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

from trivium._inputs.parameters import BOOLEAN, NONE, instance_of, one_of
from trivium._inputs.state import SavedState
from trivium.tables.cell_types import DAY_FORMATS
from trivium.tables.cells import STRING, CellType
from trivium.tables.grid import Grid
from trivium.tables.names import match_names
from trivium.tables.wording import counted

TEXT = instance_of(str, "a str")


@dataclass(frozen=True)
class Schema:
    """`types` is in the table's order. It has the target too, if that was one of the table's columns."""

    types: dict[str, CellType]
    has_header: bool = True
    target: str | None = None

    def names_for(self, grid: Grid) -> dict[str, str]:
        """The grid's columns by their names here: matched by name, or by position if either table has no header."""
        columns = grid.cells.columns
        by_name = match_names([*self.types, *filter(None, [self.target])], columns)
        if grid.has_header and (self.has_header or by_name):
            return {column: name for name, column in by_name.items()}
        features = [name for name in self.types if name != self.target]
        if len(columns) > len(self.types) and not grid.cells[columns[-1]].count():
            columns = columns[:-1]  # each line ends with a separator
        for names in (list(self.types), features):
            if len(names) == len(columns):
                return dict(zip(columns, names, strict=True))
        with_target = f", or {len(self.types)} with the target" if self.target in self.types else ""
        raise ValueError(
            f"columns without names are matched by position, but there are {len(columns)} and the model takes "
            f"{counted(len(features), 'column')}{with_target}"
        )

    def ignoring(self, names: Collection[str | None]) -> Schema:
        """These columns are read as strings, so that nothing in them can be an error."""
        return replace(self, types={name: STRING if name in names else each for name, each in self.types.items()})

    def state(self) -> dict[str, Any]:
        types = [{"name": name, **vars(each), "gaps": list(each.gaps)} for name, each in self.types.items()]
        return {"types": types, "has_header": self.has_header, "target": self.target}

    @classmethod
    def restore(cls, state: SavedState) -> Self:
        types = {
            each.value("name", TEXT): CellType(
                each.value("kind", one_of("number", "date", "string")),
                tuple(each.strings("gaps")),
                each.value("decimal", one_of(".", ",")),
                each.value("unit", TEXT),
                each.value("day_format", one_of(*DAY_FORMATS)),
            )
            for each in state.groups("types")
        }
        return cls(types, state.value("has_header", BOOLEAN), state.value("target", NONE | TEXT))
