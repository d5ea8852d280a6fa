"""A sheet for the terminal."""

from collections.abc import Iterator

from rich.cells import cell_len

from trivium.render.cells import plain, show
from trivium.render.sheet import Block, Equation, Heading, Outline, Sheet, Table


def to_text(sheet: Sheet) -> str:
    text = ""
    for before, block in zip([None, *sheet], sheet, strict=False):
        if before is not None:
            text += "\n" if isinstance(before, Equation) and isinstance(block, Equation) else "\n\n"
        text += "\n".join(_lines(block))
    return text


def padded(rows: list[list[str]], right_aligned: list[bool]) -> list[list[str]]:
    """Cells of one width down each column, where a Chinese character takes two places."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, width: int, right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if right else cell + space

    return [list(map(pad, row, widths, right_aligned, strict=True)) for row in rows]


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Heading(text):
            yield plain(text)
            yield "=" * cell_len(plain(text))
        case Equation(name, formula):
            yield f"  {plain(name)} = {formula.text}"
        case Table(columns, rows, caption):
            head, *body = padded([list(map(show, row)) for row in (columns, *rows)], block.right_aligned())
            if caption:
                yield plain(caption)
            for cells in (head, ["-" * cell_len(cell) for cell in head], *body):
                yield "  ".join(cells).rstrip()
        case Outline(text, children):
            yield plain(text)
            for at, child in enumerate(children, 1):
                first, *rest = _lines(child)
                branch, trunk = ("└── ", "    ") if at == len(children) else ("├── ", "│   ")
                yield branch + first
                yield from (trunk + line for line in rest)
        case _:
            yield plain(block)
