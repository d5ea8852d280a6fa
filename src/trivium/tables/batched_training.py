"""The rows that a `TableClassifier` learns from, when they come in batches.

The models are compared on a sample. The best is then fitted on every row, in a few passes.
"""

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from trivium._inputs.arrays import Integers
from trivium._inputs.batches import Batch
from trivium._inputs.labels import Codes
from trivium.bayes.batches import fit_bayes_batches
from trivium.perceptron.batches import fit_batches
from trivium.tables import limits, memory
from trivium.tables.batched import SAMPLE_BYTES, BatchedTable, merged_notes
from trivium.tables.candidates import Setting, inseparable_allowed, is_sparse, make_estimator
from trivium.tables.cells import is_nested
from trivium.tables.coding import Coding, Sightings
from trivium.tables.columns import CELL_KINDS, Column, Kind, decide_columns, features_of
from trivium.tables.folds import class_quotas
from trivium.tables.grid import Grid
from trivium.tables.intake import training_rows
from trivium.tables.outcomes import warn_of_unlabelled
from trivium.tables.pieces import bytes_in
from trivium.tables.predictor import Predictor
from trivium.tables.progress import Progress
from trivium.tables.reading import Table
from trivium.tables.scaling import Scaling, Spread
from trivium.tables.store import Store
from trivium.tables.target import NO_LABEL, encode_target, require_one_spelling

SAMPLE_ROWS = 100_000

_PARTS = 64  # of a batch, when the rows are mixed
_WITNESSES = 1000  # of a column


class _Values(NamedTuple):
    """A batch's columns and labels, and what reading them showed."""

    frame: pl.DataFrame
    labels: pl.Series
    first_unlabelled: str | None
    notes: list[str]
    #: Each fractional label with the ways that it is written.
    spellings: list[tuple[float, str]]


class _Labelled(NamedTuple):
    frame: pl.DataFrame
    codes: Codes

    def only(self, rows: Any) -> _Labelled:
        """A copy: the strings of a mere selection would keep the whole batch in memory."""
        return _Labelled(pickle.loads(pickle.dumps(self.frame[rows])), self.codes[rows])

    def known(self) -> _Labelled:
        labelled = self.codes != NO_LABEL
        return self if labelled.all() else _Labelled(self.frame.filter(labelled), self.codes[labelled])


class BatchedRows:
    """As `HeldRows`, but `frame` and `codes` are a stratified sample of at least `search_rows`."""

    has_names = True

    def __init__(
        self, X: BatchedTable, y: str | int, kinds: Mapping[Any, Kind], search_rows: int, seed: int, progress: Progress
    ) -> None:
        self._n_rows, self._is_small, self._progress = X.n_rows, X.is_small, progress
        X = X.read_as({**X.kinds, **{column: CELL_KINDS[kind] for column, kind in kinds.items()}}, X.like)
        rowless = replace(X.grid, cells=X.grid.cells.clear())
        _, self.schema, named = training_rows(X.parse(rowless), y, kinds)
        values, outlines = X.grids.watched("Reading the values", progress).keep(partial(_values, X.parse, y), _outline)
        self.notes = merged_notes(outline.notes for outline in outlines)

        tallies = [outline.frame.with_columns(batch=at) for at, outline in enumerate(outlines)]
        tally = pl.concat(tallies, how="vertical_relaxed").drop_nulls()
        labels = tally["label"].alias(outlines[0].labels.name)
        if spellings := [pair for outline in outlines for pair in outline.spellings]:
            numbers, cells = zip(*spellings, strict=True)
            require_one_spelling(pl.Series(labels.name, numbers), pl.Series(cells))
        self.classes, codes = encode_target(labels, int(tally["rows"].sum()))
        counts = np.zeros((len(outlines), len(self.classes)), np.int64)
        np.add.at(counts, (tally["batch"].to_numpy(), codes), tally["rows"].to_numpy())
        self.sizes = counts.sum(axis=0)
        if first := next((each.first_unlabelled for each in outlines if each.first_unlabelled), None):
            warn_of_unlabelled(X.n_rows - int(self.sizes.sum()), first)
        self._batches = values.map(partial(_coded, labels[np.unique(codes, return_index=True)[1]]))

        size = X.n_rows if X.is_small else min(SAMPLE_ROWS, SAMPLE_BYTES * X.n_rows // X.n_bytes)
        picks = _stratified_picks(counts, max(size, search_rows), seed)
        self.frame, self.codes = _joined(self._pass("Drawing a sample").each(_picked, picks))
        self.columns = self._decide_columns(named)

    def _pass(self, doing: str) -> Store:
        return self._batches.watched(doing, self._progress)

    def _decide_columns(self, kinds: Mapping[str, Kind]) -> list[Column]:
        """A column with one value or none in the sample is judged with rows that show otherwise, if there are any."""
        columns = decide_columns(self.frame, kinds)
        blank = [
            column.name
            for column in columns
            if column.reason in ("empty", "constant")
            or (column.kind == "category" and self.frame[column.name].drop_nulls().n_unique() == 1)
        ]
        if not blank or len(self.codes) == self.sizes.sum():
            return columns
        most = 1 + _WITNESSES // len(self._batches)
        usual = self.frame[blank].select(pl.all().drop_nulls().first())
        others = self._pass("Checking the blank columns").each(partial(_unlike, usual, most))
        shown = decide_columns(_joined([_Labelled(self.frame, self.codes), *others]).frame, kinds)
        return [again if column.name in blank else column for column, again in zip(columns, shown, strict=True)]

    def affordable(self, models: Sequence[str]) -> Sequence[str]:
        """The models that can be fitted here. k-NN holds its rows, which may not fit."""
        if "knn" not in models or self._is_small:
            return models
        needed, free = _knn_bytes(features_of(self.frame, self.columns), self.columns, self._n_rows), memory.free()
        if needed <= free:
            return models
        why = (
            f"knn must hold all {self._n_rows:,} rows, which takes about {needed / 1e9:,.2f} GB of memory, "
            f"and {free / 1e9:,.2f} GB is free"
        )
        if len(models) == 1:
            raise ValueError(f"{why}. The bayes and perceptron models take any number of rows")
        self.notes.append(f"One model was not tried: {why}.")
        return [model for model in models if model != "knn"]

    def fit(self, model: str, setting: Setting, seed: int) -> Predictor:
        batches = self._pass(f"Fitting {model} on all rows")
        if model == "knn" or self._is_small:
            features, codes = _joined(batches.each(partial(_features, self.columns)))
            return Predictor.fit(model, setting, features, codes, self.columns, seed)
        rows = batches.map(partial(_training_batch, self.columns))
        surveyed = rows.watched("Surveying the features", self._progress)
        coding = Coding.of(surveyed.reduce(partial(_sightings, self.columns, model != "bayes"), Sightings.merge))
        estimator = make_estimator(model, setting, self.columns, seed)
        if model == "bayes":
            return Predictor(model, setting, coding, fit_bayes_batches(estimator, rows))
        # The coding is that of these very rows, so they have every category and need not be searched for them.
        spread = surveyed.reduce(partial(_spread, replace(coding, categories={}, with_gaps=[])), Spread.merge)
        scaling = Scaling.of(replace(spread, flags_seen=np.ones(coding.n_flags, bool)), setting["scale"])
        # A run of one class teaches a perceptron little, so each new batch has rows from all over the table.
        split = partial(_matrix_parts, coding, scaling, is_sparse(model, coding, self._n_rows))
        mixed = rows.watched("Mixing the rows", self._progress).deal(split, _PARTS, _stacked)
        with inseparable_allowed():
            fit_batches(estimator, mixed.watched("Fitting perceptron, epoch by epoch", self._progress))
        return Predictor(model, setting, coding, estimator, scaling)


def _knn_bytes(sample: pl.DataFrame, columns: Sequence[Column], n_rows: int) -> int:
    """The bytes at the peak of a fit: the features, their copies while they are scaled, the matrix and its index."""
    coding = Coding.decide(sample, columns, with_words=False)
    flags = len(coding.categories) + len(coding.with_gaps) if is_sparse("knn", coding, n_rows) else coding.n_flags
    texts = bytes_in(sample.select(pl.selectors.by_name(coding.words)))
    row_bytes = (3 * bytes_in(sample) + 8 * texts) / len(sample) + 24 * len(coding.numbers) + 12 * flags + 64
    return int(n_rows * row_bytes)


def _values(parse: Callable[[Grid], Table], target: str | int, grid: Grid) -> _Values:
    table = parse(grid)
    rows, _, _ = training_rows(table, target, {})
    unlabelled = rows.labels.is_null().arg_true()
    first_unlabelled = rows.where(unlabelled[0]) if len(unlabelled) else None
    cells, spellings = table.grid.cells[rows.labels.name], []
    if rows.labels.dtype.is_float() and cells.dtype == pl.String:
        spellings = pl.DataFrame({"label": rows.labels, "cell": cells}).drop_nulls().unique().rows()
    return _Values(rows.frame, rows.labels, first_unlabelled, table.grid.notes, spellings)


def _outline(values: _Values) -> _Values:
    """The frame becomes a count of each label's rows."""
    labels = values.labels
    if is_nested(labels) or labels.drop_nulls().n_unique() > limits.CLASSES:
        encode_target(labels)  # says why these are not classes
    tally = labels.alias("label").value_counts(name="rows").cast({"rows": pl.Int64})
    return values._replace(frame=pickle.loads(pickle.dumps(tally)), labels=pl.Series(labels.name))


def _coded(classes: pl.Series, values: _Values) -> _Labelled:
    labels = values.labels.cast(classes.dtype)
    codes = labels.replace_strict(classes, np.arange(len(classes)), default=NO_LABEL, return_dtype=pl.Int32)
    return _Labelled(values.frame, codes.cast(pl.Int32).to_numpy())


def _stratified_picks(counts: Integers, size: int, seed: int) -> list[Integers]:
    """For each batch, its rows in the sample, as places among its labelled rows when those are sorted by class."""
    generator, sizes = np.random.default_rng(seed), counts.sum(axis=0)
    batches, places = [], []
    above = counts.cumsum(axis=1) - counts
    for code, quota in enumerate(class_quotas(sizes, size)):
        chosen, ends = generator.choice(sizes[code], quota, replace=False, shuffle=False), counts[:, code].cumsum()
        batch = ends.searchsorted(chosen, "right")
        batches.append(batch)
        places.append(chosen - ends[batch] + counts[batch, code] + above[batch, code])
    batch = np.concatenate(batches)
    return np.split(np.concatenate(places)[batch.argsort()], np.bincount(batch, minlength=len(counts)).cumsum()[:-1])


def _picked(batch: _Labelled, places: Integers) -> _Labelled:
    batch = batch.known()
    return batch.only(np.sort(batch.codes.argsort(kind="stable")[places]))


def _unlike(usual: pl.DataFrame, most: int, batch: _Labelled) -> _Labelled:
    batch = batch.known()
    rows = []
    for cell in usual:
        is_gap = batch.frame[cell.name].is_null()
        rows += [(batch.frame[cell.name].ne_missing(cell) & ~is_gap).arg_true().head(most), is_gap.arg_true().head(1)]
    return batch.only(pl.concat(rows).unique().sort().to_numpy())


def _joined(batches: Sequence[_Labelled]) -> _Labelled:
    frames, codes = zip(*batches, strict=True)
    return _Labelled(pl.concat(frames, how="vertical_relaxed", rechunk=True), np.concatenate(codes))


def _features(columns: Sequence[Column], batch: _Labelled) -> _Labelled:
    return _Labelled(features_of(batch.frame, columns), batch.codes)


def _training_batch(columns: Sequence[Column], batch: _Labelled) -> Batch:
    return Batch(*_features(columns, batch.known()))


def _sightings(columns: Sequence[Column], with_words: bool, batch: Batch) -> Sightings:
    return Sightings.of(batch.X, columns, with_words=with_words)


def _spread(coding: Coding, batch: Batch) -> Spread:
    return Spread.of(coding.apply(batch.X))


def _matrix_parts(coding: Coding, scaling: Scaling, as_sparse: bool, batch: Batch) -> list[Batch]:
    X = scaling.matrix(coding.apply(batch.X), as_sparse=as_sparse)
    return [Batch(X[at::_PARTS].copy(), batch.y[at::_PARTS].copy()) for at in range(_PARTS)]


def _stacked(*parts: Batch) -> Batch:
    tables = [part.X for part in parts]
    X = sparse.vstack(tables, "csr") if sparse.issparse(tables[0]) else np.concatenate(tables)
    return Batch(X, np.concatenate([part.y for part in parts]))
