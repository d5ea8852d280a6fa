"""A worked sheet: what there is to say about a record, before any format is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from trivium.render.cells import Formula, is_numeric


@dataclass(frozen=True)
class Table:
    """Cells are whatever `show` takes. A table to step through has a sentence in `story` for each row."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    story: Sequence[str] = ()

    def right_aligned(self) -> list[bool]:
        """For each column, whether it holds numbers and no text."""
        return [all(is_numeric(row[at]) for row in self.rows if row[at] is not None) for at in range(len(self.columns))]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Equation:
    """`name` = `formula`, on a line of its own."""

    name: str
    formula: Formula


@dataclass(frozen=True)
class Outline:
    """A tree of lines."""

    text: str
    children: Sequence[Outline] = ()


#: A str is a paragraph. All text is literal, and each format escapes it.
type Block = Heading | str | Equation | Table | Outline
type Sheet = Sequence[Block]


def stepped_tables(sheet: Sheet) -> list[Table]:
    return [block for block in sheet if isinstance(block, Table) and block.story]
