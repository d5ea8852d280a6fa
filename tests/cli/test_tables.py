import gzip
import json
import os
import subprocess
import sys

import polars as pl
import pytest

from trivium.cli.app import main


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="table.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture(scope="module")
def models(tmp_path_factory, penguins_csv):
    paths = {name: tmp_path_factory.mktemp("models") / name for name in ("bayes", "knn", "perceptron")}
    for name, path in paths.items():
        assert main(["train", str(penguins_csv), "--target", "species", "--model", name, "--out", str(path)]) == 0
    return paths


@pytest.fixture
def lines(penguins_csv):
    return penguins_csv.read_text().splitlines(keepends=True)


def test_help_loads_no_heavy_library():
    script = "import sys; from trivium.cli.app import main; main(['train', '--help']); main([]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "neighbors" in loaded
    assert not {"numba", "sklearn", "polars", "matplotlib"} & set(loaded)


def test_standard_input_without_pandas_or_pyarrow(penguins_csv):
    script = """
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
from trivium.cli.app import main
sys.exit(main(["train", "-", "--target", "first", "--model", "bayes", "--json"]))
"""
    done = subprocess.run([sys.executable, "-c", script], input=gzip.compress(penguins_csv.read_bytes()), stdout=-1)
    assert json.loads(done.stdout)["rows"] == 344


def test_training_does_not_wait_for_pandas(tmp_path):
    (tmp_path / "t.csv").write_text("a;c,b\n" + '1;"x,y"\n2;z\n' * 9)  # DuckDB looks for pandas too
    script = "import sys; from trivium.cli.app import main; main(); print('pandas' in sys.modules)"
    command = [sys.executable, "-c", script, "train", "t.csv", "--target", "last", "--model", "bayes"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "Read 18 rows" in done.stderr
    assert done.stdout.endswith("False\n")


def test_train_puts_results_on_stdout_and_the_rest_on_stderr(run, penguins_csv):
    status, out, err = run("train", penguins_csv, "--target", " SPECIES ")
    assert status == 0
    assert all(word in out for word in ("perceptron", "knn", "bayes", "baseline", "44.2%", "±", "recall", "Confusion"))
    assert all(words in err for words in ("344 rows", "Numbers: 'bill_length_mm'", "Categories: 'island', 'sex'"))
    assert "\x1b" not in out + err


def test_train_json_and_overrides(run, penguins_csv):
    flags = ["--model", "knn", "--category", "year", "--ignore", "2", "--folds", "3", "--out", "m"]
    _, out, err = run("train", penguins_csv, "--target", "1", "--json", *flags)
    result = json.loads(out)
    kinds = {column["name"]: column["kind"] for column in result["columns"]}
    assert (kinds["year"], kinds["island"], len(result["models"]["knn"]["folds"])) == ("category", "ignore", 3)
    assert sum(result["confusion"][at][at] for at in range(3)) / 344 == result["accuracy"] > 0.95
    assert "contains the training rows" in err


def test_a_terminal_gets_a_progress_bar(run, penguins_csv, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "Fitting bayes on all rows" in run("train", penguins_csv, "--target", "1", "--model", "bayes").err


def test_the_report_is_offline_and_keeps_labels_as_text(run, write, lines, tmp_path):
    table = write("".join(lines).replace("Adelie", "<script>$a$").replace("island", "<b>"))
    assert run("train", table, "--target", "species", "--report", "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 3
    assert "&lt;script&gt;$a$" in page
    assert not any(markup in page for markup in ("<script", "<b>", "src=", 'href="http'))


@pytest.mark.parametrize("model", ["bayes", "knn", "perceptron"])
def test_predict_writes_the_inputs_rows_in_order(run, models, penguins_csv, lines, model):
    result = run("predict", models[model], penguins_csv)
    assert all(new.startswith(old.rstrip() + ",") for old, new in zip(lines, result.out.splitlines(), strict=True))
    accuracy = sum(row["prediction"] == row["species"] for row in result.rows) / 344
    assert ("probability_Gentoo" in result.rows[0]) == (model != "perceptron")
    scores = json.loads(run("evaluate", models[model], penguins_csv, "--json").out)
    assert (scores["accuracy"], scores["baseline"], scores["rows"]) == (accuracy, 152 / 344, 344)


@pytest.mark.parametrize(
    "content",
    [
        "Year,sex,body mass g,flipper_length_mm,bill_depth_mm,bill_length_mm,island,z\n2008,,5100,215,14,46,Biscoe,?",
        "Biscoe,46.1,14.2,215,5100,,2008",
        "?,Biscoe,46.1,14.2,215,5100,female,2008",
        "Biscoe;46,1;14,2;215;5100;NA;2008",
    ],
)
def test_one_row_by_name_or_by_position(run, write, models, content):
    result = run("predict", models["knn"], write(content))
    assert [row["prediction"] for row in result.rows] == ["Gentoo"]
    assert "warning" not in result.err


def test_values_are_read_as_in_training(run, write):
    rows = [f"{code};{n},5;{13 + n % 9}/02/2024;{'ab'[code == 'NA']}" for n in range(12) for code in ("NA", "ZA", "DE")]
    run("train", write("code;x;day;y\n" + "\n".join(rows)), "--target", "y", "--model", "bayes", "--out", "m")
    cells = json.loads(run("explain", "m", write("code;x;day\nNA;1,250;10/02/2024"), "--row", 1, "--json").out)["cells"]
    assert (cells["code"], cells["x"], cells["day (weekday)"]) == ("NA", 1.25, "Sat")


def test_other_units_and_unseen_categories_are_told_once(run, write, models, lines):
    result = run("predict", models["bayes"], write(lines[0] + "Adelie,Atlantis,39.1,18.7,181,3.75,male,2007"))
    assert result.status == 0
    assert (result.err.count("'body_mass_g' has values far outside"), result.err.count("'Atlantis'")) == (1, 1)


def test_cells_for_a_spreadsheet_stay_text(run, write, models, lines, tmp_path):
    table = write(f"=A,b,c,prediction,{lines[0]}=1+1,@x,-5,+A1,{lines[1]}")
    row = run("predict", models["bayes"], table).rows[0]
    assert [row[name] for name in ("'=A", "b", "c", "prediction_2", "prediction")] == [
        "'=1+1",
        "'@x",
        "-5",
        "'+A1",
        "Adelie",
    ]
    run("predict", models["bayes"], table, "--out", "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["=A"].to_list() == ["=1+1"]


@pytest.mark.parametrize(("model", "words"), [("bayes", "3750"), ("knn", "this row"), ("perceptron", "mass_g = 3750")])
def test_explain(run, models, penguins_csv, model, words):
    out = run("explain", models[model], penguins_csv, "--row", 1).out
    assert all(each in out for each in ("line 2", "Torgersen", "Adelie", words))


PLACES = """name,Longitude,Latitude
Paris,2.3522,48.8566
London,-0.1276,51.5072
Suva,178.44,-18.14
Apia,-171.77,-13.83
"""


def test_neighbors_of_places_are_in_kilometres(run, write):
    rows = run("neighbors", write(PLACES), "--k", 1).rows
    assert [row["neighbor_name"] for row in rows] == ["London", "Paris", "Apia", "Suva"]
    assert float(rows[0]["distance_km"]) == pytest.approx(343.5, abs=0.2)
    assert len(run("neighbors", "table.csv", "--radius", rows[0]["distance_km"]).rows) == 2
    result = run("neighbors", "table.csv", write("lat,lng\n50,1\n0,0\n,\n3,\n", "q.csv"), "--radius", 200)
    assert [(row["query_row"], row["rank"], row["neighbor_name"]) for row in result.rows] == [
        ("1", "1", "Paris"),
        ("1", "2", "London"),
    ]
    assert "1 query has no point" in result.err
    assert "gap in the coordinates, from line 5" in result.err


def test_neighbors_by_chosen_columns_and_metric(run, write):
    points, queries = write("x,y,z\n0,0,9\n3,4,1\n5,5,0\n"), write("y,x\n0,0.5\n", "q.csv")
    rows = run("neighbors", points, queries, "--k", 2, "--columns", "x,y", "--metric", "manhattan").rows
    assert [(row["neighbor_row"], float(row["distance"])) for row in rows] == [("1", 0.5), ("2", 6.5)]
    assert run("neighbors", points, "--radius", 0.1).rows == []


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("train nowhere.csv --target a --out new", "", "nowhere.csv: No such file"),
        ("train . --target a --out new", "", "Is a directory"),
        ("train table.csv --target a --out new", "", "empty"),
        ("train table.csv --target lable --out new", "x,label\n1,a\n2,b", "Did you mean 'label'?"),
        ("train table.csv --target 3 --out new", "x,label\n1,a\n2,b", "from 1 to 2"),
        ("train table.csv --target label --out new", "x,label\n1,a\n2,a", "only one class"),
        ("train table.csv --target label --out ./table.csv", "x,label\n1,a\n2,b", "would be overwritten"),
        ("train table.csv --target label --out new --report new", "x,label\n1,a\n2,b", "two outputs"),
        ("train table.csv --target label --out no/new", "x,label\n1,a\n2,b", "no folder"),
        ("train table.csv", "", "--target"),
        ("predict MODEL table.csv --out new", "1,2,5\n4,5,6", "there are 3 and the model takes 7 columns"),
        ("predict MODEL table.csv --out new", "island,year\nDream,2007", "lacks: 'bill_length_mm'"),
        ("predict MODEL table.csv --out new", "island,year\nDream,soon", "line 2 has 'soon' in 'year'"),
        ("predict MODEL table.csv --out new.xlsx", "", "must end in"),
        ("predict MODEL table.csv --out MODEL", "", "would be overwritten"),
        ("predict table.csv table.csv", "a,b", "not a trivium model file"),
        ("evaluate MODEL table.csv", "Adelie.,Dream,39,18,181,3750,male,2007", "Found: 'Adelie.'. Known: 'Adelie'"),
        ("evaluate MODEL table.csv", "Dream,39,18,181,3750,male,2007", "no column 'species'"),
        ("explain MODEL table.csv --row 2", "Dream,39,18,181,3750,male,2007", "no row 2"),
        ("neighbors table.csv --out new", PLACES, "one of --k and --radius"),
        ("neighbors table.csv --k 4 --out new", PLACES, "only 3 points"),
        ("neighbors table.csv --k 1 --columns name", PLACES, "does not hold numbers"),
        ("neighbors table.csv --k 1", "lat,lon\n10,20\n120,3", "line 3 has 120 in 'lat'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(run, write, models, tmp_path, command, content, cause):
    table = write(content)
    status, out, err = run(*(models["bayes"] if word == "MODEL" else word for word in command.split()))
    assert (status != 0, out, err.count("error: ")) == (True, "", 1)
    assert cause in err.splitlines()[-1]
    assert (list(tmp_path.iterdir()), table.read_text()) == ([table], content)


def test_an_input_is_known_through_a_link(run, write, models, lines):
    os.link(write("".join(lines)), "link.csv")
    assert "would be overwritten" in run("predict", models["bayes"], "table.csv", "--out", "link.csv").err
