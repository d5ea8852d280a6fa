import csv
import gzip
import io
import itertools
import json
from datetime import date, datetime, timedelta

import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from trivium import read_table
from trivium.tables import limits
from trivium.tables.options import ReadOptions
from trivium.tables.reading import open_table

NAMES = ["size", "count", "town", "kind"]
TOWNS = ["Zürich", "Genève", "Besançon", None]
ROWS = [[None if n == 7 else n / 4 + 0.5, 3 * n % 17, TOWNS[n % 4], "ab"[n % 2]] for n in range(40)]
CLEAN = pl.DataFrame(ROWS, NAMES, orient="row")


def text(separator=",", gap="", decimal=".", header=True):
    rows = [[gap if cell is None else str(cell).replace(".", decimal) for cell in row] for row in ROWS]
    return "".join(separator.join(row) + "\n" for row in [NAMES] * header + rows)


def with_line(content, at, line):
    lines = content.splitlines(keepends=True)
    return "".join([*lines[: at - 1], line + "\n", *lines[at - 1 :]])


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def column(file, cells, **options):
    """The values read for one column of cells."""
    content = "label\tx\n" + "".join(f"a\t{cell}\n" for cell in cells)
    return open_table(file(content), ReadOptions(**options)).frame["x"].to_list()


SAME_TABLE = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "aligned": text("   ", "?"),
    "decimal commas": text(";", decimal=","),
    "padding": text(" ,  ", "?"),
    "windows": text().replace("\n", "\r\n").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "mixed line ends": text().replace("\n", "\r\n", 9),
    "no last line end": text().rstrip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "separate accents": text().replace("è", "e\u0300"),
    "gzip": gzip.compress(text().encode()),
    "blank lines": with_line(with_line(text(), 5, ""), 9, "   ") + "\n\n",
    "separator after each row": text().replace("\n", ",\n"),
    "quoted": '"' + text('","').replace("\n", '"\n"')[:-1],
    **{f"gap {gap}": text(gap=gap) for gap in ["NA", "N/A", "#N/A", "NaN", "null", "?", "-"]},
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_another_spelling_gives_the_clean_table(file, content):
    assert_frame_equal(read_table(file(content)), CLEAN)


@pytest.mark.parametrize("separator", [",", "\t", "|"])
@pytest.mark.parametrize("mark", " \u00a0\u200b\u3000")
def test_the_only_padding_in_a_file_is_taken_off_wherever_it_is(file, separator, mark):
    rows = [["town", "kind"], *([town, "big cat"] for town in ["New York", "Oslo"] * 3)]
    for row, at, form in itertools.product([1, -1], [0, 1], [mark + "{}", "{}" + mark]):
        padded = [list(cells) for cells in rows]
        padded[row][at] = form.format(rows[row][at])
        path = file("".join(separator.join(cells) + "\n" for cells in padded))
        assert read_table(path, separator=separator, header=True).rows() == list(map(tuple, rows[1:]))


def test_columns_that_are_parsed_on_threads_keep_their_order_and_the_first_stray(file, monkeypatch):
    monkeypatch.setattr("trivium.tables.reading._CELLS_FOR_A_THREAD", 0)
    assert_frame_equal(read_table(file(text())), CLEAN)
    with pytest.raises(ValueError, match="line 30 has 'big' in 'size'"):
        read_table(file(with_line(with_line(text(), 29, "big,1,Genève,a"), 5, "1.5,many,Genève,a")))


LINES_LEFT_OUT = {
    "title": "Survey of towns\n\n" + text(),
    "padded title": "Survey,,,\n,,,\n" + text(),
    "export details": "Exported:,2024-01-31\nBy:,the office,east\n\n" + text(),
    "comment as wide as the table": "# one, two, three, four\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "group names": "measured,,known,\n" + text(),
    "totals": text() + "Total,320,,\n",
    "rows of separators": text() + ",,,\n,,,\n",
    "header again": with_line(text(), 20, ",".join(NAMES)),
}


@pytest.mark.parametrize("content", LINES_LEFT_OUT.values(), ids=LINES_LEFT_OUT)
def test_lines_that_are_not_data_are_left_out_and_told(file, content):
    with pytest.warns(UserWarning, match="Skipped|Left out"):
        assert_frame_equal(read_table(file(content)), CLEAN)


@pytest.mark.parametrize("content", [text(header=False), text(";", decimal=",", header=False)])
def test_no_header(file, content):
    table = read_table(file(content))
    assert table.columns == ["column1", "column2", "column3", "column4"]
    assert table.rows() == CLEAN.rows()


def test_a_first_row_of_words_is_data_if_they_recur(file):
    rows = "".join(f"{'ham' if n % 3 else 'spam'}\tmessage, number {n} of many\n" for n in range(30))
    assert len(read_table(file(rows))) == 30
    assert read_table(file("label\ttext\n" + rows)).columns == ["label", "text"]


def test_a_sparse_first_row_without_a_header_is_kept(file):
    assert read_table(file("1.5,,,\n" + text(header=False))).row(0) == (1.5, None, None, None)


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("names", [",,,kind", "size,,,", ",count,town,", "Survey,,,\n,,town,"])
def test_a_header_of_mostly_empty_names(file, names, header):
    table = open_table(file(f"{names}\n{text(header=False)}"), ReadOptions(header=header)).frame
    assert table.rows() == CLEAN.rows()
    assert table.columns == [name or f"column{at}" for at, name in enumerate(names.splitlines()[-1].split(","), 1)]


def test_a_mostly_empty_first_row_may_be_a_title_data_or_in_doubt(file):
    with pytest.warns(UserWarning, match="Skipped 1 line"):
        assert read_table(file("Survey,,,\n\n" + text(header=False))).columns[0] == "column1"
    assert read_table(file(",,,a\n" + text(header=False))).row(0) == (None, None, None, "a")
    path = file(",,,remark\n" + "".join(f"1,2,3,said {n}\n" for n in range(20)))
    with pytest.raises(ValueError, match="line 1 could be a header or data"):
        read_table(path)
    assert (len(read_table(path, header=True)), len(read_table(path, header=False))) == (20, 21)


@pytest.mark.parametrize("name", ["date", "Date Egg", "order_date", "shipDate", "出生日期"])
def test_a_spreadsheets_day_numbers_are_dates_under_such_a_name(file, name):
    path = file(f"{name},price\n45323,45323\nNA,45000\n45324.25,45100\n")
    with pytest.warns(UserWarning, match="'45323' is read as 2024-02-01"):
        table = read_table(path, encoding="utf-8")
    assert table.rows() == [(datetime(2024, 2, 1), 45323), (None, 45000), (datetime(2024, 2, 2, 6), 45100)]
    assert read_table(path, encoding="utf-8", types={name: "number"})[0, 0] == 45323


def test_day_numbers_are_dates_among_dates_and_when_asked(file):
    assert column(file, ["45323"] * 20 + ["13/02/2024"] * 3)[19:21] == [date(2024, 2, 1), date(2024, 2, 13)]
    assert read_table(file("x\n45323\n"), types={"x": "date"})[0, 0] == date(2024, 2, 1)
    assert read_table(file("date\n1999\n45323\n"))["date"].to_list() == [1999, 45323]


@pytest.mark.parametrize("name", ["sales_to_date", "Year to date", "priceAtDate", "timestamp_ms", "date_id"])
def test_amounts_with_a_date_in_their_name_are_numbers(file, name):
    assert read_table(file(f"{name}\n45323\n21000\n"))[name].to_list() == [45323, 21000]


@pytest.mark.parametrize("slip", ["2024-01-02", "1.2.3"])
def test_one_date_does_not_make_dates_of_salaries(file, slip):
    with pytest.raises(ValueError, match=f"line 32 has '{slip}' in 'salary', a column of numbers"):
        read_table(file("salary\n" + "".join(f"{20000 + 1371 * n}\n" for n in range(30)) + slip))


@pytest.mark.parametrize("other", ["$0.50", ".5", "+0.5", "5e-1"])
def test_a_number_in_two_notations_is_a_number(file, other):
    assert column(file, ["0.5", other, "2.25"]) == [0.5, 0.5, 2.25]


def test_numbers_that_would_merge_stay_strings(file):
    path = file("x,section\n" + "0.5,1.1\n1.5,1.10\n2.5,.\n")
    with pytest.warns(UserWarning, match=r"'1\.1', '1\.10' would merge"):
        assert read_table(path).rows() == [(0.5, "1.1"), (1.5, "1.10"), (2.5, None)]
    assert read_table(path, types={"section": "number"})["section"].to_list() == [1.1, 1.1, None]


def test_ctrl_c_in_duckdb_is_a_keyboard_interrupt(file, monkeypatch):
    def interrupted(**_):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr("duckdb.connect", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read_table(file('x,y\n"a\nb",1\n'))


def test_text_that_starts_as_compressed_data_does_is_text(file):
    assert read_table(file("formula,n\nx^2,1\nx^3,2\n")).rows() == [("x^2", 1), ("x^3", 2)]


def test_a_short_row_is_not_made_up_for_by_a_long_one(file):
    with pytest.raises(ValueError, match="line 5 has 3 cells"):
        read_table(file(with_line(with_line(text(), 5, "1,2,Bern"), 9, "1,2,Bern,a,")))


def test_a_doubtful_header_stops_and_names_the_flag(file):
    path = file("0,1,2,3\n" + "0.5,1.5,7,9\n" * 5)
    with pytest.raises(ValueError, match=r"line 1 could be a header or data.*--no-header"):
        read_table(path)
    assert read_table(path, header=True).shape == (5, 4)
    assert read_table(path, header=False).shape == (6, 4)


def test_years_as_names(file):
    assert read_table(file("town,2019,2020,kind\n" + "x,5,6,a\ny,7,8,b\n" * 4)).columns[1] == "2019"


def test_unnamed_and_repeated_names(file):
    assert read_table(file(",x,x,x_2\n1,2,3,4\n")).columns == ["column1", "x", "x_3", "x_2"]
    assert read_table(file('"x","y"\n"1",5,6\n"2",7,8\n')).columns == ["column1", "x", "y"]


def test_bare_quotes_in_tab_separated_text_keep_every_row(file):
    messages = ['"Hello" he said', 'a 5" nail', '"never closed', "plain, simple", "it's", "'tis"] * 5
    table = read_table(file("".join(f"ham\t{message}\n" for message in messages)))
    assert table["column2"].to_list() == messages


def test_lines_joined_by_quotes_in_tab_separated_text_are_told(file):
    path = file('n\tx\n1\t"Hello\n2\tbye"\n3\tplain\n')
    with pytest.warns(UserWarning, match="from line 2.*--quote none"):
        assert len(read_table(path)) == 2
    assert len(read_table(path, quote="none")) == 3


def test_a_hash_sign_and_an_apostrophe_are_text(file):
    assert read_table(file("n,x\n1,#a\n2,'tis\n3,dogs'\n"))["x"].to_list() == ["#a", "'tis", "dogs'"]


@given(
    st.lists(st.text("ab ,;\t|\"'\n\\#é", max_size=8).map("x{}y".format), min_size=1, max_size=8), st.sampled_from(",;")
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, cells, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([["n", "x", "m"], *([n, x, n] for n, x in enumerate(cells))])
    path = tmp_path_factory.mktemp("written") / "table.csv"
    path.write_bytes(content.getvalue().encode())
    assert read_table(path)["x"].str.replace_all(r"[ \t]", "").to_list() == [
        cell.replace(" ", "").replace("\t", "") for cell in cells
    ]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "-3e2"], [1234.5, 12, -300]),
        (["1.234,5", "12", "0,25"], [1234.5, 12, 0.25]),
        (["1 234 567", "12'000"], [1234567, 12000]),
        (["$1,200.50", "($3)", "-$4", "0"], [1200.5, -3, -4, 0]),
        (["12 %", "7.5%"], [12, 7.5]),
        (["39.1 mm", "4mm", "2.5-"], [39.1, 4, -2.5]),
        (["New\u00a0York"], ["New York"]),
        (["4G", "5G"], ["4G", "5G"]),
        (["−4", "１２"], [-4, 12]),
        (["3", "None", "missing", "#DIV/0!", "."], [3, None, None, None, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["01234", "99999"], ["01234", "99999"]),
        (["1" * 25, "2" * 25], ["1" * 25, "2" * 25]),
        (["None", "Low", "NA"], ["None", "Low", None]),
        (["NA", "ZA", "DE", ""], ["NA", "ZA", "DE", None]),
        (["NA", "M", "F"], [None, "M", "F"]),
        (["NA", "YES", "NO"], [None, "YES", "NO"]),
        (["+", "-", "?"], ["+", "-", None]),
        (["2024-02-01", "NA"], [date(2024, 2, 1), None]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/24", "2/13/24"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["1 Feb 2024", "2 March 2024"], [date(2024, 2, 1), date(2024, 3, 2)]),
        (["25 Feb 24"], [date(2024, 2, 25)]),
        (["2024年2月1日"], [date(2024, 2, 1)]),
        (["2024-02-01T10:30:00+01:00", "2024-02-01 08:15"], [datetime(2024, 2, 1, 9, 30), datetime(2024, 2, 1, 8, 15)]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_what_cells_mean(file, cells, values):
    assert column(file, cells) == values


def test_doubtful_numbers_and_dates_stop_and_name_the_flag(file):
    with pytest.raises(ValueError, match=r"'1,234'.*--decimal"):
        column(file, ["1,234", "5"])
    assert column(file, ["1,234"], decimal=",") == [1.234]
    assert column(file, ["1,234"], decimal=".") == [1234]
    with pytest.raises(ValueError, match=r"'01/02/2024'.*--dates"):
        column(file, ["01/02/2024"])
    assert column(file, ["01/02/2024"], dates="mdy") == [date(2024, 1, 2)]


def test_other_columns_settle_the_decimal_mark(file):
    assert read_table(file("a;b;c\n1,234;2,5;1.000\n")).row(0) == (1.234, 2.5, 1000)


def test_gap_marks_can_be_added_and_taken_away(file):
    assert column(file, ["1", "-999", "-999.0"], missing=["-999"]) == [1, None, None]
    assert column(file, ["NA", "EMEA", "APAC"], keep=["NA"]) == ["NA", "EMEA", "APAC"]


@pytest.mark.parametrize("mark", ["1e+20", "-9.99E8", "+99", ".5", "99.", "9007199254740993"])
@pytest.mark.parametrize("others", [["1", "2"], ["1.25", "2"], ["1.25", "NA"]])
def test_a_gap_mark_may_be_any_spelling_of_a_number(file, mark, others):
    assert column(file, [*others, mark], missing=[mark]) == [*column(file, others), None]


@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Int8, pl.UInt64, pl.Float32])
def test_a_gap_mark_need_not_fit_the_column(tmp_path, dtype):
    pl.DataFrame({"size": pl.Series([1, 99], dtype=dtype)}).write_parquet(tmp_path / "sizes.parquet")
    marks = ["-999", "1e300", "99", "0.5", str(2**63 + 5), "9" * 30]
    assert read_table(tmp_path / "sizes.parquet", missing=marks)["size"].to_list() == [1, None]


@pytest.mark.parametrize("written", ["-99.9", "-99.90"])
@pytest.mark.parametrize("first", [1, 2**53 + 1])
def test_a_fraction_that_marks_gaps_leaves_integers_whole(file, first, written):
    sizes = read_table(file(f"size,kind\n{first},k\n2,k\nNA,k\n{written},k\n"), missing=["-99.9"])["size"]
    assert (sizes.dtype, sizes.to_list()) == (pl.Int64, [first, 2, None, None])


def test_a_gap_mark_matches_its_rounding_in_float32(tmp_path):
    marks = ["9.96921e+36", "-3.4028235e+38", "-999.9"]
    pl.DataFrame({"size": pl.Series([1.5, *map(float, marks)], dtype=pl.Float32)}).write_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", missing=marks)["size"].to_list() == [1.5, None, None, None]


def test_a_long_gap_mark_takes_no_neighbour(file):
    assert column(file, [str(2**53), str(2**53 + 1)], missing=[str(2**53 + 1)]) == [2**53, None]


@pytest.mark.parametrize("word", ["tall", "inf", "3;5", "12%"])
def test_a_stray_word_is_reported_with_its_line(file, word):
    content = with_line(with_line("Title\n" + text(), 4, ""), 6, '1,2,"two\n\nlines",a')
    path = file(with_line(content, 30, f"{word},1,Bern,a"))
    with pytest.raises(ValueError, match=f"line 30 has '{word}' in 'size', a column of numbers.*--missing"):
        read_table(path)
    assert open_table(path, ReadOptions(missing=[word])).frame["size"].null_count() == 2
    assert word in open_table(path, ReadOptions(), {"size": "string"}).frame["size"]


def test_a_word_on_a_short_scale_makes_strings_and_is_told(file):
    with pytest.warns(UserWarning, match=r"not read as numbers, since line 42 has '3\+'"):
        assert read_table(file("n\n" + "1\n2\n" * 20 + "3+\n" * 3))["n"].dtype == pl.String


@pytest.mark.parametrize(
    ("line", "fault"), [("1,2", "has 2 cells"), ("1,2,3,4,5", "has 5 cells"), ('1,2,"open,a', "has a quote")]
)
def test_a_broken_row_is_reported_with_its_line(file, line, fault):
    content = with_line(with_line(text(), 3, '1,2,"two\nlines",a'), 6, "")
    with pytest.raises(ValueError, match=f"line 25 {fault}"):
        read_table(file(with_line(content, 25, line)))


def test_chinese_in_a_legacy_encoding(file):
    content = "色泽,根蒂,好瓜\n" + "青绿,蜷缩,是\n乌黑,稍蜷,否\n浅白,硬挺,否\n" * 6
    assert read_table(file(content.encode("gbk")))["色泽"][0] == "青绿"
    with pytest.raises(ValueError, match="--encoding"):
        read_table(file(content.encode("gbk")), encoding="utf-8")


def test_parquet_and_json_lines(file):
    parquet = io.BytesIO()
    CLEAN.write_parquet(parquet)
    assert_frame_equal(read_table(file(parquet.getvalue(), "no suffix")), CLEAN)
    assert_frame_equal(read_table(file(CLEAN.write_ndjson())), CLEAN)
    assert_frame_equal(read_table(file(CLEAN.write_json())), CLEAN)
    with pytest.raises(ValueError, match="--separator does not apply"):
        read_table(file(parquet.getvalue()), separator=";")


def test_json_lines_flatten_and_report_strays(file):
    rows = [{"at": {"x": n}, "tags": [n]} for n in range(20)]
    assert read_table(file("\n".join(map(json.dumps, rows)))).columns == ["at.x", "tags"]
    assert read_table(file('{"x": NaN}\n{"x": 1, "y": "a"}\n{"x": 2.5}')).rows() == [
        (None, None),
        (1, "a"),
        (2.5, None),
    ]
    with pytest.raises(ValueError, match="line 22 has 'far'"):
        read_table(file("\n".join(map(json.dumps, rows)) + '\n\n{"at": {"x": "far"}}'))


def test_excel(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("Towns")
    for row in [[], ["Survey"], [], NAMES, *ROWS]:
        sheet.append(row)
    other = book.create_sheet("Other")
    other.append(["tiny", "day", "taken"])
    other.append([1.234567891e-12, date(2024, 2, 1), timedelta(hours=30)])
    typed = book.create_sheet("Typed")
    typed.append(["length", "mass"])
    typed.append(["2,5", "3.750"])
    book.save(path := tmp_path / "book.xlsx")
    table = open_table(path, ReadOptions())
    assert_frame_equal(table.frame, CLEAN)
    assert table.grid.where(0) == "row 5"
    assert read_table(path, sheet="other").row(0) == (1.234567891e-12, date(2024, 2, 1), 108_000)
    assert read_table(path, sheet=4).row(0) == (2.5, 3750)
    with pytest.raises(ValueError, match=r"no sheet 'x'.*'Towns'"):
        read_table(path, sheet="x")


def test_a_name_is_never_a_pattern(file):
    file("x\n1\n", "t1.csv")
    assert read_table(file("x\n2\n", "t[1].csv"))["x"].to_list() == [2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("^a$,b\n1,2\n", "rename column"),
        ("a,b\n", "only a header"),
        (gzip.compress(text().encode(), mtime=0)[:-20], "gzip data is damaged"),
        (b"PAR1 and no more", "cannot be read as parquet"),
        (b"PK\x03\x04 and no more", "cannot be read as excel"),
        ('{"a": 1}\n{"a": ', "line 2 is not valid JSON"),
        ('{"a": 1}\n5', "line 2 is not a JSON object"),
        (bytes(range(256)) * 9, "not text"),
        ("1," * limits.COLUMNS + "1\n", "too many columns"),
        ("a,b\n1," + "x" * (limits.CELL_BYTES + 1), "too many bytes in the cell of 'b' on line 2"),
        ("a,b\n1," + "x" * 2 * limits.LINE_BYTES, "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable_files_name_the_cause(file, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(file(content))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("adult.data", (32561, 15)),
        ("SMSSpamCollection", (5574, 2)),
        ("agaricus-lepiota.data", (8124, 23)),
        ("Raisin_Dataset.xlsx", (900, 8)),
        ("watermelon_gbk.csv", (17, 9)),
        ("winequality-red.csv", (1599, 12)),
    ],
)
def test_public_files(public_data, name, shape):
    assert read_table(public_data(name)).shape == shape


def test_namibia(public_data):
    assert (read_table(public_data("cities15000.csv"))["countrycode"] == "NA").sum() == 19


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["£ band", "none given"], "cp1252"),
        (["don’t", "it’s – ok"], "cp1252"),
        (["Forlì", "Cantù", "Roma"], "cp1252"),
        (["Łódź", "Kraków", "Gdańsk"], "cp1250"),
        (["да", "нет"], "cp1251"),
        (["a+AGE-b", "x+AOk-", "~{abcd~}"], "ascii"),
    ],
)
def test_a_few_words_among_many_numbers_show_the_encoding(file, words, encoding):
    content = "word,size\n" + "".join(f"{word},{n}\n" for n, word in enumerate(words * 200))
    assert read_table(file(content.encode(encoding)))["word"].to_list() == words * 200


def test_a_codec_that_is_not_for_text_is_refused(file):
    with pytest.raises(ValueError, match="no encoding named 'rot13'"):
        read_table(file(text()), encoding="rot13")


def test_a_multiplier_is_not_dropped_beside_bare_numbers(file):
    cells = ["1.5k", "2.5k", "300", "4.5k", "5.5k"]
    assert column(file, cells) == cells


@pytest.mark.parametrize("cell", ["1.5k", "12%"])
def test_a_multiplier_is_not_dropped_where_training_had_none(file, cell):
    trained = open_table(file(text()), ReadOptions()).schema
    with pytest.raises(ValueError, match=f"line 2 has '{cell}' in 'size'"):
        open_table(file(f"size,count,town,kind\n{cell},1,Bern,a\n"), ReadOptions(), like=trained)


def test_wavelengths_are_a_header(file):
    names = [*(str(400.5 + 2 * at) for at in range(10)), "kind"]
    rows = [[*(str(n * at % 7 / 8) for at in range(10)), "ab"[n % 2]] for n in range(20)]
    assert read_table(file("".join(",".join(row) + "\n" for row in [names, *rows]))).columns == names


def test_a_short_row_near_the_top_is_not_the_end_of_a_title(file):
    with pytest.raises(ValueError, match="line 3 has 2 cells"):
        read_table(file("name,colour,y\nal,red,x\nbob,red\nann,green,w\n" + "ed,red,z\nfay,blue,x\n" * 10))


def test_a_last_row_named_total_can_be_kept(file):
    assert len(read_table(file("brand,pumps\nShell,2\nBP,4\nEsso,6\nTotal,3\n"), keep=["Total"])) == 4


@pytest.mark.parametrize(("first", "second"), [({"b": 2}, 5), (1, 10**41)])
def test_a_json_value_that_its_column_cannot_hold_is_not_made_a_gap(file, first, second):
    with pytest.raises(ValueError, match=r"line 2 has '\d+.*' in 'a'"):
        read_table(file(f"{json.dumps({'a': first})}\n{json.dumps({'a': second})}\n"))
