"""A sheet as Markdown, with pipe tables."""

import re

from trivium.render.cells import show
from trivium.render.sheet import Block, Equation, Heading, Outline, Sheet, Table
from trivium.render.text import padded

# Entities where some dialects ignore a backslash.
_ENTITIES = {"&": "&amp;", "<": "&lt;", "$": "&#36;", "~": "&#126;", ":": "&#58;", "@": "&#64;"}
_MARKUP = re.compile(r"[\\`*_\[\]{}|#&$~@]|<(?! )|:(?=\S)|(?<=www)\.")
_BLOCK_MARK = re.compile(r"^\d+\b(?=[.)](?: |$))|^(?=[-+>=])")


def to_markdown(sheet: Sheet) -> str:
    return "\n\n".join(map(_block, sheet))


def _escape(cell: object) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), show(cell))


def _line(text: str) -> str:
    """At the start of a line, more characters have a meaning: lists, quotations and indented code."""
    return _BLOCK_MARK.sub(lambda found: found[0] + "\\", _escape(text).strip(), count=1)


def _block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {_escape(text)}"
        case Equation(name, formula):
            return _line(f"{name} = {formula.text}")
        case Table(columns, rows, caption):
            right = block.right_aligned()
            rule = ["--:" if numeric else ":--" for numeric in right]
            lines = padded([list(map(_escape, columns)), rule, *(list(map(_escape, row)) for row in rows)], right)
            lines[1] = [cell.replace(" ", "-") for cell in lines[1]]
            table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
            return f"{_line(caption)}\n\n{table}" if caption else table
        case Outline(text, children):
            return "\n    ".join([f"- {_line(text)}", *(line for c in children for line in _block(c).split("\n"))])
    return _line(block)
