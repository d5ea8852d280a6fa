"""A table in batches gives what the same table gives whole."""

import gzip
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.tables.large_tables import BATCH_BYTES, mixed_table, numbers_table
from trivium import TableClassifier, load, read_table, save, scan_table
from trivium.tables import batched, batched_training, cell_types, memory
from trivium.tables.options import ReadOptions
from trivium.tables.reading import open_table


@pytest.fixture(scope="module")
def mixed_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("batched") / "mixed.csv"
    mixed_table().write_csv(path)
    return path


@pytest.fixture(scope="module")
def scanned(mixed_csv):
    table = scan_table(mixed_csv, batch_bytes=BATCH_BYTES)
    assert len(table.grids) > 5
    assert not table.is_small
    return table


def assert_reads_as_whole(path, batch_bytes, **options):
    whole = open_table(path, ReadOptions(**options))
    table = batched.open_batches([path], ReadOptions(**options), batch_bytes=batch_bytes)
    parts = table.grids.each(table.parse)
    assert len(parts) > 3
    assert table.schema == whole.schema
    assert_frame_equal(pl.concat([part.frame for part in parts], how="vertical_relaxed"), whole.frame)
    assert np.concatenate([part.grid.lines for part in parts]).tolist() == whole.grid.lines.tolist()
    assert sorted(table.grid.notes) == sorted(whole.grid.notes)


def lines(row, n=24):
    return "".join(row.format(at) for at in range(n))


TEXTS = {
    "quoted lines": "n,say\n" + lines('{0},"one\n{0},""two""\n\n,three"\n', 8),
    "quotes inside cells": "n,size,say\n" + lines('{0},5" disk,"a\nb"\n'),
    "backslashes": "n,say\n" + lines('{0},"say \\"{0}\n\\" again"\n', 12),
    "title, blanks and totals": "Sales\n\nshop,n,\n" + lines("s{0},{0},\n\n,,\n") + "Total,276,\n",
    "header again": "n,word\n" + 3 * (lines("{0},a{0}\n", 15) + "n,word\n"),
    "late decimal comma": "n;x\n" + lines("{0};1,{0:03}\n") + "7;2,5\n",
    "late day first": "n,day\n" + lines("{0},01/02/20{0:02}\n", 16) + "7,25/02/2020",
    "late value in a margin": "n,x,\n" + lines("{0},{0}.5,\n") + "1,2,note\n",
    "aligned": "n   x\n" + lines(" {0:3}   {0}.25\n"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_batches_read_as_the_whole_file(name, tmp_path):
    (tmp_path / "t").write_text(TEXTS[name])
    assert_reads_as_whole(tmp_path / "t", len(TEXTS[name]) // 6)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("gbk", "\r"), ("utf-8-sig", "\r\n")])
def test_any_encoding_and_line_end_can_be_cut(encoding, newline, tmp_path):
    text = ("名字,数\n" + lines("张三{0},{0}\n")).replace("\n", newline)
    (tmp_path / "t").write_bytes(gzip.compress(text.encode(encoding)))
    assert_reads_as_whole(tmp_path / "t", 30, encoding=encoding)


def test_parquet_is_cut_across_row_groups(tmp_path):
    mixed_table().write_parquet(tmp_path / "t", row_group_size=70)
    assert_reads_as_whole(tmp_path / "t", 2 * BATCH_BYTES)


def test_types_are_decided_from_the_same_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(batched, "SAMPLE_CELLS", 5)
    monkeypatch.setattr(cell_types, "SAMPLE_CELLS", 5)
    (tmp_path / "t").write_text("a,b\n" + lines("{0},\n{0},{0}\n", 12))
    cells = open_table(tmp_path / "t", ReadOptions()).grid.cells
    for sample in scan_table(tmp_path / "t", batch_bytes=20).grid.cells:
        assert sample.drop_nulls().to_list() == cell_types._spread(cells[sample.name]).to_list()


@pytest.mark.parametrize("fault", ["7,oops,a", "7,1,a,more", '7,"1,a'])
def test_a_late_fault_is_told_with_its_line(fault, tmp_path):
    (tmp_path / "t").write_text("n,x,y\n" + lines('{0},{0}.5,"a\nb"\n\n', 30) + fault + "\n1,2,b\n")
    with pytest.raises(ValueError, match="line 92 ") as whole:
        read_table(tmp_path / "t")
    with pytest.raises(ValueError, match="line 92 ") as cut:
        TableClassifier().fit(scan_table(tmp_path / "t", batch_bytes=80), "y")
    assert str(cut.value) == str(whole.value)


@pytest.mark.parametrize("name", ["bayes", "knn"])
def test_the_model_is_that_of_the_whole_table(name, mixed_csv, scanned, tmp_path):
    frame = read_table(mixed_csv)
    whole = TableClassifier(name, cv=2).fit(frame, "tree")
    save(TableClassifier(name, cv=2).fit(scanned, "tree"), tmp_path / "model")
    model = load(tmp_path / "model")
    for attribute in ("columns_", "best_params_", "best_score_", "notes_"):
        assert getattr(model, attribute) == getattr(whole, attribute)
    np.testing.assert_allclose(model.predict_proba(frame), whole.predict_proba(frame), rtol=1e-9)
    answers = pl.concat(model.predict_batches(scanned))
    assert answers["prediction"].to_list() == whole.predict(frame).tolist()
    assert model.evaluate(scanned).confusion.tolist() == whole.evaluate(frame).confusion.tolist()


def test_a_perceptron_has_the_whole_tables_coding_and_scaling(mixed_csv, scanned):
    whole, cut = (TableClassifier("perceptron", cv=2).fit(X, "tree") for X in (read_table(mixed_csv), scanned))
    ours, theirs = cut._predictor, whole._predictor
    assert ours.coding.sources() == theirs.coding.sources()
    np.testing.assert_allclose(ours.coding.extents, theirs.coding.extents)
    for name, values in ours.scaling.state().items():
        np.testing.assert_allclose(values, theirs.scaling.state()[name])
    assert cut.evaluate(scanned).accuracy > whole.evaluate(scanned).accuracy - 0.02


def test_a_model_does_not_depend_on_where_its_batches_wait(mixed_csv, monkeypatch, tmp_path):
    monkeypatch.setattr(batched, "_HELD_BATCHES", 1000)
    for name, free in {"memory": 10**12, "disk": 0}.items():
        monkeypatch.setattr(memory, "free", lambda free=free: free)
        table = scan_table(mixed_csv, batch_bytes=BATCH_BYTES)
        assert table.grids.in_memory == (name == "memory")
        save(TableClassifier("perceptron", cv=2).fit(table, "tree"), tmp_path / name)
    assert (tmp_path / "memory").read_bytes() == (tmp_path / "disk").read_bytes()


def test_a_file_sorted_by_class_trains_a_good_perceptron(tmp_path, monkeypatch):
    monkeypatch.setattr(batched_training, "SAMPLE_ROWS", 200)
    numbers_table(40_000).write_parquet(tmp_path / "t")
    table = scan_table(tmp_path / "t", batch_bytes=250_000)
    model = TableClassifier("perceptron", cv=2, search_rows=200).fit(table, "y")
    assert "a sample of 200 rows; the model is fitted on all 40,000" in model.notes_[0]
    assert model.evaluate(numbers_table(20_000, seed=1)).accuracy > 0.835  # the best possible is Φ(1) = 0.841


def test_what_the_sample_misses_still_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(batched_training, "SAMPLE_ROWS", 50)
    row = pl.int_range(pl.len())
    rare = {"rare": (row == 1234).cast(int), "flat": 1, "y": pl.when(row == 77).then(2).when(row != 5).then("y")}
    numbers_table(3000).with_columns(**rare).write_parquet(tmp_path / "t")
    with pytest.warns(UserWarning, match="left out 1 row with no label, from row 6"):
        model = TableClassifier("bayes", search_rows=50).fit(scan_table(tmp_path / "t", batch_bytes=25_000), "y")
    assert [(column.name, column.reason) for column in model.columns_[4:]] == [("rare", ""), ("flat", "constant")]
    assert model._predictor.estimator.class_count_.tolist() == [1498, 1500, 1]


def test_batches_with_no_labels_or_no_rows(tmp_path):
    rows = numbers_table(200).write_csv()
    (tmp_path / "t").write_text(rows + lines("{0},1,1,1,\n", 200) + ",,,,\n" * 500)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*eft out")
        table = scan_table(tmp_path / "t", batch_bytes=1000)
        for name in ("bayes", "perceptron"):
            model = TableClassifier(name, cv=2).fit(table, "y")
            with pytest.warns(UserWarning, match="far outside"):
                assert model.evaluate(table).rows == 200


def test_a_continuous_target_is_refused(scanned):
    with pytest.raises(ValueError, match="'mass' is a continuous number"):
        TableClassifier().fit(scanned, "mass")


def test_knn_says_beforehand_that_its_rows_will_not_fit(scanned, monkeypatch):
    monkeypatch.setattr(memory, "free", lambda: 10_000)
    steps = []
    with pytest.raises(ValueError, match=r"knn must hold all 600 rows.*bayes and perceptron"):
        TableClassifier("knn").fit(scanned, "tree", lambda doing, *_: steps.append(doing))
    assert steps
    assert "Trying knn" not in steps
    model = TableClassifier(cv=2).fit(scanned, "tree")
    assert list(model.trials_) == ["bayes", "perceptron"]
    assert "knn must hold" in model.notes_[-1]


def test_free_memory_heeds_a_containers_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    (tmp_path / "limit").write_text("max\n")
    assert memory.free() > 0
    (tmp_path / "limit").write_text("1000\n")
    assert memory.free() == 0


def test_warnings_count_the_rows_of_all_batches(tmp_path):
    model = TableClassifier("bayes", cv=2).fit(mixed_table().drop("remark"), "tree")
    odd = pl.int_range(pl.len()) % 100 == 7
    # The legs of the first batches are as small as if their unit had changed, but the later ones show that it has not.
    new = mixed_table().with_columns(
        soil=pl.when(odd).then(pl.format("new{}", "id")).otherwise("soil"),
        mass=pl.when(odd).then(1e6).otherwise("mass"),
        legs=pl.when(pl.col("id") < 300).then(0.001).otherwise("legs"),
    )
    new.write_csv(tmp_path / "t")
    with pytest.warns(UserWarning, match="in 6 rows") as whole:
        model.evaluate(new)
    with pytest.warns(UserWarning, match="in 6 rows") as cut:
        model.evaluate(scan_table(tmp_path / "t", batch_bytes=BATCH_BYTES))
    assert [str(each.message) for each in cut] == [str(each.message) for each in whole]


def test_calls_that_need_a_whole_table_say_so(scanned):
    with pytest.raises(ValueError, match="name or the position"):
        TableClassifier().fit(scanned, np.zeros(600))
    model = TableClassifier("bayes", cv=2).fit(mixed_table(60), "tree")
    with pytest.raises(TypeError, match="predict_batches"):
        model.predict(scanned)


def test_two_spellings_of_a_label_are_found_across_batches(tmp_path):
    (tmp_path / "a.csv").write_text("x,section\n" + lines("{0},1.1\n") + lines("{0},2.5\n"))
    (tmp_path / "b.csv").write_text("x,section\n" + lines("{0},1.10\n"))
    with pytest.raises(ValueError, match="spells one number in several ways"):
        TableClassifier("bayes").fit(scan_table(tmp_path / "*.csv"), "section")


@pytest.mark.parametrize(("first", "second"), [([2**60 + 1], [1.5]), ([True], ["True"])])
def test_files_whose_types_would_change_a_value_are_refused(first, second, tmp_path):
    for name, values in {"a": first, "b": second}.items():
        pl.DataFrame({"x": values}).write_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(ValueError, match=r"column 'x' is .* in .*a\.parquet"):
        scan_table(tmp_path / "*.parquet")


def test_a_later_file_that_is_read_another_way_is_named(tmp_path):
    for name, encoding in {"a": "utf-8", "b": "utf-16"}.items():
        (tmp_path / f"{name}.csv").write_text("x,word\n" + lines("{0},café\n"), encoding)
    with pytest.warns(UserWarning, match=r"b\.csv is UTF-16"):
        scan_table(tmp_path / "*.csv")


def test_a_number_column_with_one_value_in_the_sample_stays_a_number(tmp_path, monkeypatch):
    monkeypatch.setattr(batched_training, "SAMPLE_ROWS", 20)
    refunds = [0, None] * 1000
    refunds[1001], refunds[1501] = 12.5, 7.25
    columns = {"x": np.arange(2000) % 7, "refund": pl.Series(refunds, strict=False), "y": ["a", "b"] * 1000}
    pl.DataFrame(columns).write_csv(tmp_path / "t")
    model = TableClassifier("bayes").fit(scan_table(tmp_path / "t", batch_bytes=2000), "y")
    assert [column.kind for column in model.columns_] == ["number", "number"]


def test_parquet_batches_are_sized_by_the_widest_rows(tmp_path):
    pl.DataFrame({"say": [None] * 3000 + ["x" * 1000] * 3000, "n": range(6000)}).write_parquet(tmp_path / "t")
    sizes = scan_table(tmp_path / "t", batch_bytes=500_000).grids.each(lambda grid: grid.cells.estimated_size())
    assert max(sizes) <= 500_000
