"""A table of any size, in any number of files: `scan_table`, and the `BatchedTable` that it gives."""

import os
import re
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trivium._inputs.parameters import check_parameter, integer
from trivium.tables import memory
from trivium.tables.cell_types import SAMPLE_CELLS
from trivium.tables.cells import CellKind, as_strings
from trivium.tables.forking import require_polars_threads
from trivium.tables.grid import Grid
from trivium.tables.local_store import LocalStore, held
from trivium.tables.options import ReadOptions
from trivium.tables.pieces import FEW_BATCHES, Piece, bytes_in, cut_files, find_files
from trivium.tables.progress import Progress, no_progress
from trivium.tables.reading import Table, Typing, errors_of, summarise
from trivium.tables.schema import Schema
from trivium.tables.sources import Source, read_as, source_name
from trivium.tables.wording import counted, listed, quoted
lazy from trivium.tables.classifier import TableClassifier
lazy from trivium.tables.store import Store

BATCH_BYTES = 2**24
SAMPLE_BYTES = 2**26

_HELD_BATCHES = 16
_GROWTH = 24  # the memory that work on some text takes, over its size

#: Puts a table's pieces on a cluster.
type Place = Callable[[list[Piece]], Store]

_COUNT = re.compile(r"([\d,]+) (row|place|such cell)s?\b")


@dataclass(frozen=True)
class BatchedTable:
    """A table whose rows wait in batches. `TableClassifier` takes it in `fit`, `evaluate` and `predict_batches`.

    `grids` has the cells as they were written. `grid` stands for them all: it has the notes, and the sample of cells
    from which `typing` was decided, by the `kinds` or the training table `like` that were asked for.
    """

    name: str
    n_rows: int
    n_bytes: int
    is_small: bool
    grids: Store
    grid: Grid
    options: ReadOptions
    typing: Typing
    kinds: Mapping[Any, CellKind]
    like: Schema | None

    @property
    def schema(self) -> Schema:
        return self.typing.schema

    def summary(self) -> str:
        batches = f" in {len(self.grids):,} batches" if len(self.grids) > 1 else ""
        return summarise(self.name + batches, self.n_rows, self.grid, self.schema)

    def read_as(self, kinds: Mapping[Any, CellKind], like: Schema | None) -> BatchedTable:
        require_polars_threads()
        if (kinds, like) == (self.kinds, self.like):
            return self
        with errors_of(self.name):
            return replace(self, typing=Typing.decide(self.grid, self.options, kinds, like), kinds=kinds, like=like)

    def whole(self) -> Table:
        """A table that is a single batch, as `open_table` gives it."""
        assert len(self.grids) == 1
        return self.parse(self.grid)

    @property
    def parse(self) -> Callable[[Grid], Table]:
        """Makes the values of one of `grids`, wherever that is."""
        return partial(_parse, self.name, self.typing)


def scan_table(
    source: Source | Sequence[Source],
    *,
    types: Mapping[str | int, CellKind] | None = None,
    like: TableClassifier | None = None,
    batch_bytes: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> BatchedTable:
    """Read large CSV or Parquet files in batches, by the rules of `read_table`, in bounded memory.

    The batches wait in the temporary folder for as long as the result lives; up to sixteen, in memory if there is room.

    Parameters
    ----------
    source : str or path, or a list of them
        Files with the same columns, or patterns such as "parts/*.csv". They are one table, in order.
    types, like, **options
        As for `read_table`.
    batch_bytes : int, optional
        The size of a batch, by default 16 MiB. A table of up to four batches is fitted as a whole one is.
    progress : callable, optional
        Called as the work goes on, with a description and the steps done and in all.

    Returns
    -------
    BatchedTable
        For a `TableClassifier`'s `fit`, `evaluate` and `predict_batches`. It has `n_rows`.

    Examples
    --------
    >>> scan_table("examples/pen*.csv").n_rows
    344
    """
    return scan_at(None, source, types, like, batch_bytes, progress, options)


def scan_at(
    place: Place | None,
    source: Source | Sequence[Source],
    types: Mapping[Any, CellKind] | None,
    like: TableClassifier | None,
    batch_bytes: int | None,
    progress: Progress | None,
    options: dict[str, Any],
) -> BatchedTable:
    sources = [source] if isinstance(source, str | os.PathLike) else source
    schema = like.schema_ if like else None
    table = open_batches(sources, ReadOptions(**options), types, schema, batch_bytes, progress, place)
    for note in table.grid.notes:
        warnings.warn(f"{table.name}: {note}", stacklevel=3)
    return table


def open_batches(
    sources: Sequence[Source],
    options: ReadOptions,
    kinds: Mapping[Any, CellKind] | None = None,
    like: Schema | None = None,
    batch_bytes: int | None = None,
    progress: Progress | None = None,
    place: Place | None = None,
) -> BatchedTable:
    """Split the files into cells, once, and decide from all of them how the cells are to be read."""
    batch_bytes, progress = BATCH_BYTES if batch_bytes is None else batch_bytes, progress or no_progress
    check_parameter("scan_table", "batch_bytes", batch_bytes, integer(1))
    require_polars_threads()
    files = find_files(sources)
    name = source_name(sources[0]) + (f" and {len(sources) - 1:,} more" if len(sources) > 1 else "")
    scratch = _Scratch()
    pieces = cut_files(files, options, like.types if like else (), batch_bytes, scratch.path, progress)
    size = sum(piece.size for piece in pieces)
    is_small = len(pieces) == 1 or size <= FEW_BATCHES * batch_bytes
    # Free memory decides only where the batches wait, so a model is the same on any machine.
    in_memory = is_small or size <= min(_HELD_BATCHES * batch_bytes, memory.free() // _GROWTH)
    store: Store = LocalStore(list(map(held, pieces)), in_memory, _GROWTH * batch_bytes)
    store = place(pieces) if place and pieces else store
    grids, outlines = store.watched("Reading", progress).keep(Piece.read, _outline)
    with errors_of(name):
        n_rows = sum(outline.n_rows for outline in outlines)
        if not n_rows:
            raise ValueError("the table has no rows, only a header")
        columns = _common_columns(outlines)
        grids = grids.map(partial(_aligned, columns))
        if len(grids) == 1:
            [grid] = grids.each(replace)
        else:
            cells = _spread_cells(grids.watched("Finding the columns' types", progress), outlines, columns)
            grid = replace(outlines[0].grid, cells=cells)
        forms = {outline.grid.description: outline.grid.file for outline in reversed(outlines)}
        grid.notes = merged_notes(outline.grid.notes for outline in outlines)
        grid.notes += [f"{file} is {form}." for form, file in forms.items() if form != grid.description]
        typing = Typing.decide(grid, options, kinds, like)
    grids = grids.watched("", no_progress)
    if place:  # a worker that dies has its pieces read again, so the unpacked files last as long as the batches
        weakref.finalize(grids, id, scratch)
    n_bytes = sum(outline.n_bytes for outline in outlines)
    return BatchedTable(name, n_rows, n_bytes, is_small, grids, grid, options, typing, kinds or {}, like)


def target_column(y: Any) -> str | int:
    if not isinstance(y, str | int):
        raise ValueError("for a table in batches, y must be the name or the position of one of its columns")
    return y


def merged_notes(by_batch: Iterable[Iterable[str]]) -> list[str]:
    """What several batches tell alike is told once, with the first one's place and the sum of their counts."""
    merged: dict[str, str] = {}
    for note in (note for notes in by_batch for note in notes):
        topic, count = re.split(", from |, since ", _COUNT.sub("", note))[0], _COUNT.search(note)
        if topic in merged and count and (before := _COUNT.search(merged[topic])):
            total = sum(int(found[1].replace(",", "")) for found in (before, count))
            merged[topic] = _COUNT.sub(counted(total, count[2]), merged[topic], count=1)
        merged.setdefault(topic, note)
    return list(merged.values())


class _Scratch:
    """A temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="trivium-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class _Outline(NamedTuple):
    """A batch's grid without its rows, and the number of cells that each column fills."""

    grid: Grid
    n_rows: int
    n_bytes: int
    filled: dict[str, int]


def _outline(grid: Grid) -> _Outline:
    rowless = replace(grid, cells=pl.DataFrame(schema=grid.cells.schema), lines=np.empty(0, np.intp))
    return _Outline(rowless, len(grid.cells), bytes_in(grid.cells), {cells.name: cells.count() for cells in grid.cells})


def _common_columns(outlines: list[_Outline]) -> pl.Schema:
    """The first file's columns, in types that can hold those of every file. Margins are left out."""
    unnamed = {name for each in outlines for name in each.grid.unnamed}
    margins = {name for name in unnamed if not any(each.filled.get(name) for each in outlines)}
    first = outlines[0].grid
    names = [name for name in first.cells.columns if name not in margins]
    for grid in (each.grid for each in outlines):
        if different := sorted((set(grid.cells.columns) - margins) ^ set(names)):
            raise ValueError(f"{first.file} and {grid.file} differ in their columns: only one has {listed(different)}")
    with read_as("one table"):
        return pl.concat([each.grid.cells[names] for each in outlines], how="vertical_relaxed").schema


def _aligned(columns: pl.Schema, grid: Grid) -> Grid:
    if grid.cells.schema == columns:
        return replace(grid, notes=[])
    for name, dtype in columns.items():
        own = grid.cells[name]
        is_rounded = own.dtype.is_integer() and dtype.is_float() and (own.cast(dtype).abs() >= 2**53).any()
        if is_rounded or (own.dtype == pl.Boolean and dtype == pl.String):
            raise ValueError(
                f"column {quoted(name)} is {own.dtype} in {grid.file} and {dtype} in another file, "
                f"which would change its values. Give it one type in all of them"
            )
    with read_as("one table"):
        cells = [as_strings(grid.cells[n]) if t == pl.String else grid.cells[n].cast(t) for n, t in columns.items()]
    return replace(grid, cells=pl.DataFrame(cells), notes=[])


def _spread_cells(grids: Store, outlines: list[_Outline], columns: pl.Schema) -> pl.DataFrame:
    """The very cells by which the whole table's types would be decided, unless they take too much memory."""
    names = [name for name, dtype in columns.items() if dtype == pl.String]
    filled = np.array([[each.filled[name] for name in names] for each in outlines], np.int64)
    totals, n_bytes = filled.sum(axis=0), sum(each.n_bytes for each in outlines)
    steps = np.where(totals > SAMPLE_CELLS, 1 + totals // SAMPLE_CELLS, 1)
    n_rows = sum(each.n_rows for each in outlines)
    steps = np.maximum(steps, 1 + (totals / n_rows * (n_bytes / SAMPLE_BYTES)).astype(np.int64))
    offsets = (filled - filled.cumsum(axis=0)) % steps
    found: dict[str, list[str]] = {name: [] for name in columns}
    for part in grids.stream(partial(_every, dict(zip(names, steps.tolist(), strict=True))), offsets.tolist()):
        for name, cells in zip(names, part, strict=True):
            found[name] += cells
    height = max(map(len, found.values()))
    return pl.DataFrame({name: cells + [None] * (height - len(cells)) for name, cells in found.items()}, columns)


def _every(steps: dict[str, int], grid: Grid, offsets: list[int]) -> list[list[str]]:
    pairs = zip(steps.items(), offsets, strict=True)
    return [grid.cells[name].drop_nulls().gather_every(step, offset).to_list() for (name, step), offset in pairs]


def _parse(name: str, typing: Typing, grid: Grid) -> Table:
    with errors_of(name):
        return typing.apply(name, grid)
