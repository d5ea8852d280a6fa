"""The commands on files that come in batches, and on several files."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.tables.large_tables import BATCH_BYTES, mixed_table
from trivium import read_table
from trivium.tables import batched

TRAIN = ("--target", "tree", "--folds", 2, "--json")


@pytest.fixture
def model(run):
    mixed_table().write_csv("whole.csv")
    assert run("train", "whole.csv", *TRAIN, "--model", "bayes", "--out", "model").status == 0
    return "model"


@pytest.fixture
def parts(tmp_path):
    """The same table in files that differ in format and in the order of their columns. One has no rows."""
    (tmp_path / "parts").mkdir()
    table = mixed_table()
    table[:200].write_csv(tmp_path / "parts/0")
    table[:0].write_csv(tmp_path / "parts/1")
    table[200:400].select(table.columns[::-1]).write_csv(tmp_path / "parts/2", separator="\t")
    table[400:].write_parquet(tmp_path / "parts/3")
    return "parts/*"


def test_a_large_file_streams_by_itself(run, model, monkeypatch, tmp_path):
    commands = [
        ("train", "whole.csv", *TRAIN, "--model", "bayes", "--report", "report.html"),
        ("evaluate", model, "whole.csv"),
        ("predict", model, "whole.csv"),
    ]
    whole = [run(*command) for command in commands]
    monkeypatch.setattr(batched, "BATCH_BYTES", BATCH_BYTES)
    for command, expected in zip(commands, whole, strict=True):
        result = run(*command)
        assert "batches" in result.err
        assert "batches" not in expected.err
        assert (result.status, result.out) == (0, expected.out)
    assert "batches" in (tmp_path / "report.html").read_text()


def test_a_glob_is_one_table(run, model, parts):
    expected = run("train", "whole.csv", *TRAIN, "--model", "perceptron", "--out", "whole")
    assert run("train", parts, *TRAIN, "--model", "perceptron", "--out", "cut").out == expected.out
    scores = run("evaluate", "cut", "parts/0", "parts/[23]", "--json").out
    assert json.loads(scores)["rows"] == 600
    assert scores == run("evaluate", "whole", "whole.csv", "--json").out


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_batches_are_written_as_one_file(run, model, monkeypatch, suffix):
    run("predict", model, "whole.csv", "--out", f"a.{suffix}")
    monkeypatch.setattr(batched, "BATCH_BYTES", BATCH_BYTES)
    assert "Wrote 600 predictions" in run("predict", model, "whole.csv", "--out", f"b.{suffix}").err
    assert_frame_equal(read_table(f"a.{suffix}"), read_table(f"b.{suffix}"))


def test_a_fault_in_a_late_file_is_placed_and_leaves_the_output_alone(run, model, parts, tmp_path):
    mixed_table()[:3].with_columns(mass=pl.Series(["1", "heavy", "2"]), remark=None).write_csv("parts/4")
    (tmp_path / "out.csv").write_text("before")
    result = run("predict", model, parts, "--out", "out.csv")
    assert result.status == 1
    assert "line 3 of parts/4 has 'heavy' in 'mass'" in result.err
    assert (tmp_path / "out.csv").read_text() == "before"
    assert not list(tmp_path.glob(".trivium*"))


def test_unknown_labels_are_counted_over_all_files(run, model, parts):
    mixed_table()[:3].with_columns(tree=pl.lit("elm")).write_csv("parts/4")
    assert "from line 2 of parts/4 on. Found: 'elm'" in run("evaluate", model, parts).err
    scores = json.loads(run("evaluate", model, parts, "--allow-unknown-labels", "--json").out)
    assert (scores["rows"], scores["classes"][-1]["rows"]) == (603, 3)


def test_files_that_are_refused(run, parts, tmp_path):
    before = (tmp_path / "parts/2").read_bytes()
    assert "parts/2 is an input" in run("train", parts, *TRAIN, "--out", "parts/2").err
    assert "parts/2 is an input" in run("predict", "parts/0", "parts/[12]", "--out", "parts/2").err
    assert (tmp_path / "parts/2").read_bytes() == before
    assert "no file matches none/*.csv" in run("train", "none/*.csv", *TRAIN).err
    assert "parts/0 is given twice" in run("train", parts, "parts/0", *TRAIN).err
    assert "has no rows" in run("train", "parts/1", *TRAIN).err
    mixed_table().drop("soil").write_csv("parts/4")
    assert "parts/0 and parts/4 differ in their columns: only one has 'soil'" in run("train", parts, *TRAIN).err


def test_words_among_numbers_are_counted_in_batches_that_have_no_number(run, monkeypatch):
    monkeypatch.setattr(batched, "BATCH_BYTES", 200)
    levels = [f"{n % 9 - 4}.5" for n in range(200)] + ["low"] * 100
    pl.DataFrame({"level": levels, "tree": ["ash", "elm"] * 150}).write_csv("levels.csv")
    err = run("train", "levels.csv", *TRAIN, "--model", "bayes").err
    assert "line 202 has 'low' (100 such cells)" in err
    assert "spelled in several ways" not in err  # -1.5 and 1.5
