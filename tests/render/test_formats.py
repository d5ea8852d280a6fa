import html
import json
import re
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from trivium import ComplementNB, MultinomialNB, Perceptron, RadiusNeighborsClassifier, steps
from trivium.render.cells import plain
from trivium.render.latex import to_latex
from trivium.render.markdown import to_markdown
from trivium.render.sheet import Table
from trivium.render.sheets import sheet_of
from trivium.render.text import to_text
from trivium.render.words import Words

markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


def test_every_record_has_every_format_in_both_languages(records):
    for name, record in records.items():
        assert json.loads(record.to_json())["record"] == type(record).__name__
        assert len(record.to_frame()) == len(record.to_frame("polars")) == len(record.to_frame("pyarrow")) > 0, name
        n_tables = sum(isinstance(block, Table) for block in sheet_of(record, Words("en")))
        assert markdown(record.to_markdown()).count("<table>") == record._repr_html_().count("<table>") == n_tables
        assert record.to_latex().count(r"\toprule") == n_tables
        assert not re.search("[\u4e00-\u9fff]", str(record)), name
        assert not re.search(r"\b(the|is|and|of)\b", record.to_text("zh")), name


def test_columns_line_up_around_chinese_characters():
    lines = to_text([Table(["色泽", "n"], [("青绿色", 1), ("ab", 22.5)])]).splitlines()
    assert lines == ["色泽       n", "------  ----", "青绿色     1", "ab      22.5"]
    assert set(map(cell_len, lines)) == {12}


def test_labels_stay_text(marked_up_records, markup):
    for record in marked_up_records:
        assert plain(markup) in str(record)
        assert "\x1b" not in str(record)
        for page in (markdown(record.to_markdown()), record._repr_html_()):
            assert plain(markup) in html.unescape(page)
            assert not re.search("<(b|em|a)[ >]", page)
        assert r"$<$b$>$\$x\_1\$$<$/b$>$\&$|${*}{[}a{]}{*}\%\#\textbackslash{}\{" in record.to_latex()


@pytest.mark.parametrize("line", ["- a", "+ a", "1. a", "2) a", "> a", "# a", "---", "===", "![a](b)", "`a`", "~~a~~"])
def test_a_paragraph_stays_one_in_markdown(line):
    assert html.unescape(markdown(to_markdown([line]))) == f"<p>{line}</p>\n"


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles(engine, records, marked_up_records, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    if engine == "xelatex" and subprocess.run(["kpsewhich", "ctexart.cls"], capture_output=True).returncode:
        pytest.skip("ctex is not installed")
    chosen, lang = (
        (marked_up_records, "zh") if engine == "xelatex" else ([*records.values(), steps.nand(eta=0.02)], "en")
    )
    source = to_latex([block for record in chosen for block in sheet_of(record, Words(lang))], document=True)
    assert ("xelatex" in source) == (engine == "xelatex")
    (tmp_path / "sheet.tex").write_text(source, encoding="utf-8")
    run = subprocess.run([engine, "-halt-on-error", "sheet.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout[-1000:]
    assert b"Missing character" not in (tmp_path / "sheet.log").read_bytes()


def test_a_data_frame_holds_numbers(records):
    updates = records["perceptron"].to_frame()
    assert updates["w[0]"].tolist() == [0, 3, 2, 1, 0, 3, 2, 1]
    assert updates["b"].tolist() == [0, 1, 0, -1, -2, -1, -2, -3]
    assert steps.bayes(alpha=1).to_frame()["Y = -1"].tolist() == pytest.approx(
        [7 / 17, 3 / 9, 4 / 9, 28 / 459, 28 / 43]
    )
    assert records["three classes"].to_frame()["table"].nunique() == 3


def test_json_is_strict(records):
    first = json.loads(records["kdtree"].to_json(), parse_constant=pytest.fail)["parts"][1]["steps"][0]
    assert first["radius"] == "Infinity"


def test_a_score_shows_each_product():
    text = str(Perceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).explain([2, 4]))
    rows = [line.split() for line in text.splitlines()[5:9]]
    assert rows == [["x⁽¹⁾", "2", "1", "2"], ["x⁽²⁾", "4", "1", "4"], ["intercept", "b", "-3"], ["score", "3"]]


def test_counts_show_as_powers_and_a_product_never_underflows():
    model = MultinomialNB().fit([[2, 0], [1, 1]], [0, 1])
    assert "1/2 × (3/4)² × 1/4 = 9/128" in str(model.explain([2, 1]))
    assert "(2/4)²⁰⁰⁰ = 4.355e-603" in str(model.explain([2000, 0]))


def test_the_sheet_says_which_form_and_which_counts_are_smoothed():
    text = str(ComplementNB().fit([[2, 0], [1, 1]], [0, 1]).explain([1, 0]))
    assert "divides by each feature's probability outside the class" in text
    assert "The features' counts are smoothed with λ = 1." in text
    assert "(3/4)⁻¹" in text


def test_a_vote_with_no_voters():
    vote = RadiusNeighborsClassifier(outlier_label=0).fit([[0], [1]], [0, 1]).explain([9])
    assert "the query is an outlier" in str(vote)
    assert "the query is an outlier" in vote.to_html()
    with pytest.raises(ValueError, match="nothing to draw"):
        vote.plot()


def test_a_record_loads_no_renderer_until_it_is_shown():
    check = "import sys, trivium.trace.kdtree; sys.exit(any('render' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
