"""The quick way to split text gives DuckDB's cells, or leaves the text to DuckDB."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivium.tables.cells import cleaned
from trivium.tables.delimited import Dialect, _parse
from trivium.tables.layout import Layout
from trivium.tables.regular import regular_cells

WELL_WRITTEN = ["a", "", "b c", " d", "é\u00a0", '"a"', '""', '"a,b"', '"a""b"', '""""', '" a"', '","', '"a"","']


@settings(max_examples=60)
@given(st.lists(st.tuples(*[st.sampled_from(WELL_WRITTEN)] * 3), min_size=1, max_size=3), st.sampled_from(",\t|"))
def test_the_cells_are_those_of_duckdb(rows, separator):
    body = "".join(",".join(row) + "\n" for row in rows).replace(",", separator).encode()
    cells, needs_cleaning = regular_cells(b"\n" + body + b"\n", separator, '"', 3)
    theirs = _parse(body, Dialect(separator, '"', '"'), Layout(None, 3, 0, []))
    assert (cleaned(cells) if needs_cleaning else cells).rows() == cleaned(theirs).rows()


@pytest.mark.parametrize("place", [*range(58, 68), *range(2**18 - 6, 2**18 + 3)])
def test_marks_carry_across_words_and_blocks(place):
    def split(cells):
        return regular_cells(f"\n{'x' * place},{cells}\n".encode(), ",", '"', 3)

    cells, needs_cleaning = split('"a,b",c')
    assert (cells.row(0)[1:], needs_cleaning) == (("a,b", "c"), False)
    assert split(" a,c")[1]
    assert split('"a ",c')[1]
    assert split('"a"b,c') is None


@pytest.mark.parametrize(
    "lines",
    [
        "a\n",
        "a,b,c\n",
        "a,b,\nc\n",
        '"a,b"\n',
        "\na,b\n",
        '"a\nb",c\n',
        'a"b,c"d,e\n',
        '"a"b,c\n',
        ' "a",b\n',
        'a,"b\n',
    ],
)
def test_anything_else_is_declined(lines):
    assert regular_cells(f"\nx,y\n{lines}x,y\n".encode(), ",", '"', 2) is None
