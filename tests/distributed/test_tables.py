"""`--scheduler` and `scan_table` on a cluster give what one machine gives."""

import socket

import numpy as np
import pytest

import trivium
from tests.tables.large_tables import BATCH_BYTES, mixed_table
from trivium import distributed
from trivium.cli.app import main
from trivium.tables import batched
from trivium.tables.pieces import ParquetRows, Piece


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay in another folder
    monkeypatch.setattr(batched, "BATCH_BYTES", int(1.5 * BATCH_BYTES))
    mixed_table().write_csv("table.csv")
    return "table.csv"


def test_the_commands_on_a_cluster(client, table, capsys):
    def run(*arguments):
        assert main(arguments) == 0
        return capsys.readouterr()

    def tasks_done():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    train = ("train", table, "--target", "tree", "--model", "bayes", "--folds", "2", "--out", "model")
    for command in (train, ("predict", "model", table), ("evaluate", "model", table)):
        before = tasks_done()
        assert run(*command, "--scheduler", client.scheduler.address) == run(*command)
        assert tasks_done() > before


def test_the_perceptron_is_that_of_one_machine(client, table):
    here, there = (
        trivium.TableClassifier("perceptron", cv=2).fit(scan(table), "tree")._predictor.estimator
        for scan in (trivium.scan_table, distributed.scan_table)
    )
    np.testing.assert_array_equal(here.coef_, there.coef_)


def test_a_workers_error_keeps_its_line(client, table, tmp_path, capsys):
    text = (tmp_path / table).read_text()
    (tmp_path / table).write_text(text + "1,2\n")
    assert main(["train", table, "--target", "tree", "--scheduler", client.scheduler.address]) == 1
    assert capsys.readouterr().err.startswith(f"error: table.csv: line {text.count(chr(10)) + 1} has 2 cells")


def test_a_file_that_the_workers_lack(client, tmp_path):
    store = distributed.tables.ClusterStore.of_pieces(client, [Piece("a", ParquetRows(tmp_path / "a", 0, 1), 1, False)])
    with pytest.raises(ValueError, match="a worker cannot find"):
        store.each(Piece.read)


def test_a_scheduler_that_is_not_there(penguins_csv, monkeypatch, capsys):
    monkeypatch.setattr("trivium.cli.scanning._CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
    for address, problem in (closed, "no Dask scheduler answered at"), ("127.0.0.1:port", "is not an address"):
        assert main(["train", str(penguins_csv), "--target", "species", "--scheduler", address]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert problem in line
        assert address in line
