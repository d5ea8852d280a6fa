"""`trivium neighbors`."""

from typing import Annotated, Literal

from typer import Argument, Option

from trivium.cli.preloading import importing
from trivium.cli.shared import Reading, TableOut, check_outputs, read, reads_tables, tell
lazy from trivium.tables.join import Points, choose_coordinates, nearest_join
lazy from trivium.tables.wording import counted, listed
lazy from trivium.tables.writing import write_table, writer_for

Metric = Literal["euclidean", "manhattan", "chebyshev", "cosine", "haversine"]


@reads_tables
def neighbors(
    reading: Reading,
    points: Annotated[str, Argument(metavar="POINTS", help="The table to search.")],
    queries: Annotated[str | None, Argument(metavar="QUERIES", help="By default, the points themselves.")] = None,
    k: Annotated[int | None, Option("--k", metavar="K", min=1, help="Find the K nearest.")] = None,
    radius: Annotated[float | None, Option(metavar="R", min=0, help="Find all within R (km for places).")] = None,
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The coordinates. Default: latitude and longitude, or all numbers."),
    ] = None,
    query_columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="If the queries' are named otherwise.")
    ] = None,
    metric: Annotated[Metric | None, Option(help="Default: haversine for latitude and longitude.")] = None,
    out: TableOut = None,
) -> None:
    """Join each query with its nearest points."""
    if (k is None) == (radius is None):
        raise ValueError("give one of --k and --radius")
    if query_columns and not queries:
        raise ValueError("--query-columns needs a table of queries")
    check_outputs([out], [points, queries])

    if out:
        writer_for(out)
    wanted = _split(columns)
    with importing("trivium.tables.join"):
        table = read(points, reading, only=wanted)

    names, measure = choose_coordinates(table, wanted, metric)
    searched, asking = Points.of(table, names, measure), None
    if queries:
        on_earth = measure == "haversine"
        wanted = _split(query_columns) or (wanted if on_earth else names)
        table = read(queries, reading, only=wanted)
        asking = Points.of(table, choose_coordinates(table, wanted, measure)[0], measure)
    tell(f"Distance: {'kilometres on the Earth' if measure == 'haversine' else measure}, from {listed(names)}.")
    pairs = nearest_join(searched, asking, measure, k, radius)
    write_table([pairs], out)
    if alone := len((asking or searched).rows) - pairs["query_row"].n_unique():
        tell(f"{counted(alone, 'query has', 'queries have')} no point within the radius, and so no row.")
    if out:
        tell(f"Wrote {counted(len(pairs), 'pair')} to {out}.")


def _split(lists: list[str] | None) -> list[str]:
    return [name for names in lists or () for name in names.split(",")]
