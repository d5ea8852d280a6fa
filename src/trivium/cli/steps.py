"""`trivium steps`: work an exercise, and show every step."""

import csv
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from trivium.cli.shared import Reading, check_outputs, read, reads_tables
lazy from trivium import steps as exercises
lazy from trivium.render.figures.records import picture
lazy from trivium.steps.columns import features_and_labels
lazy from trivium.tables.atomic import atomic_write
lazy from trivium.tables.names import find_column
lazy from trivium.trace.record import Record

Algorithm = Literal["perceptron", "dual", "nand", "descent", "kdtree", "bayes", "knn"]
Format = Literal["text", "markdown", "latex", "json", "html"]

_FORMATS = {".md": "markdown", ".tex": "latex", ".json": "json", ".html": "html", ".htm": "html"}


def _listing(help: str) -> Any:
    return Option(metavar="LIST", help=help)


@reads_tables
def steps(
    reading: Reading,
    algorithm: Annotated[Algorithm, Argument(help="nand is the perceptron's threshold form.")],
    file: Annotated[str | None, Argument(help="Your table. Without one, the book's example is worked.")] = None,
    target: Annotated[str | None, Option(metavar="COL", help="The labels. Default: the last column.")] = None,
    columns: Annotated[str | None, _listing("The features. Default: all other columns.")] = None,
    query: Annotated[str | None, _listing("kdtree, knn, bayes: the point to ask about, such as 2,4.5.")] = None,
    eta: Annotated[float | None, Option(help="Perceptrons, descent: the learning rate.")] = None,
    start: Annotated[str | None, _listing("The first w and b (nand: w0 first), or descent's first point.")] = None,
    order: Annotated[str | None, _listing("Perceptrons: the rows of an epoch, from 1. Default: file order.")] = None,
    threshold: Annotated[float | None, Option(help="perceptron, nand: the output is 1 above this sum.")] = None,
    batch: Annotated[bool, Option("--batch", help="perceptron: update on all misclassified rows at once.")] = False,
    epochs: Annotated[int | None, Option(min=1, help="Perceptrons: the most passes over the rows.")] = None,
    coefficients: Annotated[str | None, _listing("descent: from the highest power; ';' starts a variable.")] = None,
    stop: Annotated[Literal["gradient", "step", "value"] | None, Option(help="descent: what must be small.")] = None,
    tol: Annotated[float | None, Option(min=0, help="descent: how small.")] = None,
    k: Annotated[int | None, Option(min=1, help="kdtree, knn: the number of neighbours.")] = None,
    p: Annotated[float | None, Option(help="kdtree, knn: the p of the Lp distance, or inf.")] = None,
    compare: Annotated[str | None, _listing("knn: more values of p for the table of distances.")] = None,
    error: Annotated[float | None, Option(help="knn: a 1-NN error rate, to bracket the Bayes error.")] = None,
    axis: Annotated[Literal["cycle", "variance"] | None, Option(help="kdtree: how a split's axis is chosen.")] = None,
    median: Annotated[Literal["upper", "lower"] | None, Option(help="kdtree: the median of an even count.")] = None,
    alpha: Annotated[float | None, Option(min=0, help="bayes: the smoothing of prior and likelihoods.")] = None,
    normal: Annotated[str | None, _listing("bayes: the features that have a normal density, or ''.")] = None,
    format: Annotated[Format | None, Option(help="Default: by the ending of --out, or else text.")] = None,
    lang: Annotated[Literal["en", "zh"], Option(help="English or Chinese.")] = "en",
    features: Annotated[str | None, _listing("The two features to draw. Default: the first two.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, and print nothing.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the last step as PNG, SVG or PDF.")] = None,
) -> None:
    """Work an exercise step by step, as the book does."""
    solve = getattr(exercises, algorithm)
    options: dict[str, Any] = {
        "query": _items(query, "--query", str if algorithm == "bayes" else float),
        "start": _items(start, "--start", float),
        "order": _items(order, "--order", int),
        "compare": _items(compare, "--compare", float),
        "normal": _items(normal, "--normal", str),
        "coefficients": coefficients and [_items(part, "--coefficients", float) for part in coefficients.split(";")],
    }
    options |= {"eta": eta, "threshold": threshold, "batch": batch or None, "epochs": epochs, "stop": stop, "tol": tol}
    options |= {"k": k, "p": p, "error": error, "axis": axis, "median": median, "alpha": alpha}
    options = {name: value for name, value in options.items() if value is not None}
    takes = inspect.signature(solve).parameters
    chosen = format or _FORMATS.get(out.suffix.lower() if out else "", "text")
    if unused := [name for name in options if name not in takes]:
        raise BadParameter(f"{algorithm} has no use for --{unused[0]}")
    if file is not None and "X" not in takes:
        raise BadParameter(f"{algorithm} takes --coefficients, not a file")
    if file is None and (target or columns or reading):
        raise BadParameter("--target, --columns and the options for reading need a file")
    if features and not (plot or chosen == "html"):
        raise BadParameter("--features needs a drawing: --plot or --format html")
    if out and out.suffix.lower() in (".png", ".svg", ".pdf"):
        raise BadParameter(f"--out writes text, so it cannot make {out.name}. --plot draws a picture")
    check_outputs([out, plot], [file])

    drawn: Any = _items(features, "--features", str)
    if file is not None:
        names, labelled = _items(columns, "--columns", str), "y" in takes
        target = target or ("last" if labelled else None)
        # Which column is the last that is not empty shows only once all are read.
        only = [*names, *filter(None, [target])] if names and target != "last" else []
        table = read(file, reading, only=only).frame
        X, y = features_and_labels(table, target=target, columns=names, numeric=algorithm != "bayes")
        options |= {"X": X, "y": y} if labelled else {"X": X}
        drawn = drawn and [find_column(X.columns, name) for name in drawn]
    elif drawn:
        drawn = [int(name) - 1 if name.isdecimal() else name for name in drawn]
    _deliver(solve(**options), chosen, lang, drawn, out, plot)


def _items(text: str | None, option: str, kind: Callable[[str], Any]) -> list[Any] | None:
    if text is None:
        return None
    try:
        return [kind(item.strip()) for item in next(csv.reader([text.replace("，", ",")], skipinitialspace=True))]
    except ValueError, csv.Error:
        wanted = {int: "whole numbers", float: "numbers"}.get(kind, "values")  # type: ignore[call-overload]
        raise BadParameter(f"{option} takes {wanted} with commas between them, not {text!r}") from None


def _deliver(lesson: Record, format: str, lang: str, features: Any, out: Path | None, plot: Path | None) -> None:
    writers: dict[str, Callable[[], str]] = {
        "text": lambda: lesson.to_text(lang),
        "markdown": lambda: lesson.to_markdown(lang),
        "latex": lambda: lesson.to_latex(lang, document=True),
        "json": lesson.to_json,
        "html": lambda: lesson.to_html(lang, features=features),
    }
    text = writers[format]() + "\n"
    if plot:
        with atomic_write(plot) as file:
            file.write(picture(lesson, plot.suffix[1:] or "png", features=features, lang=lang))
    if out:
        with atomic_write(out) as file:
            file.write(text.encode())
    else:
        sys.stdout.write(text)
