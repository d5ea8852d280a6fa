import csv
import io
from typing import NamedTuple

import pytest

from trivium.cli.app import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: Result(main(list(map(str, arguments))), *capsys.readouterr())
