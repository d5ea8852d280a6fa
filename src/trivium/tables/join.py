"""The nearest-point join of two tables."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from trivium._inputs.arrays import Doubles, Integers
from trivium.neighbors.unsupervised import NearestNeighbors
from trivium.tables.columns import decide_columns
from trivium.tables.names import distinct_names, find_column, loose_name
from trivium.tables.reading import Table
from trivium.tables.wording import counted, listed, quoted

EARTH_RADIUS_KM = 6371.0088  # the mean radius

_LATITUDE = re.compile(r"\b(lat|latitude)\b|纬度")
_LONGITUDE = re.compile(r"\b(lon|lng|long|longitude)\b|经度")


@dataclass(frozen=True)
class Points:
    """The coordinates of those `rows` of a table that have them all. Places have latitude first, in radians."""

    table: Table
    columns: list[str]
    rows: Integers
    coordinates: Doubles

    @classmethod
    def of(cls, table: Table, columns: list[str], metric: str) -> Points:
        if words := [name for name in columns if not table.frame[name].dtype.is_numeric()]:
            raise ValueError(f"{table.name}: column {quoted(words[0])} does not hold numbers")
        coordinates = table.frame[columns].cast(pl.Float64).to_numpy()
        whole = ~np.isnan(coordinates).any(axis=1)
        if not whole.any():
            raise ValueError(f"{table.name}: no row has a value in each of {listed(columns)}")
        if not whole.all():
            rows, first = counted(int((~whole).sum()), "row"), table.grid.where(int(whole.argmin()))
            warnings.warn(f"{table.name}: left out {rows} with a gap in the coordinates, from {first}", stacklevel=2)
        if metric == "haversine":
            _require_degrees(table, columns, coordinates)
            coordinates = np.radians(coordinates)
        return cls(table, columns, np.flatnonzero(whole), coordinates[whole])


def choose_coordinates(table: Table, wanted: Sequence[str], metric: str | None) -> tuple[list[str], str]:
    """The columns and the metric. By default, latitude and longitude, or else every number that is not an ID."""
    names = [find_column(table.frame.columns, name) for name in wanted]
    if len(set(names)) < len(names):
        raise ValueError(f"a column is named twice among {listed(names)}")
    place = [_only(pattern, names or table.frame.columns) for pattern in (_LATITUDE, _LONGITUDE)]
    if all(place) and len(names) in (0, 2):
        metric = metric or "haversine"
        return (place if metric == "haversine" else names or place), metric
    if not names:
        numbers = table.frame.select(pl.selectors.numeric())
        if not numbers.width:
            raise ValueError(f"{table.name}: no column holds numbers")
        names = [column.name for column in decide_columns(numbers, {}) if column.reason not in ("ID", "empty")]
    if metric == "haversine" and len(names) != 2:
        raise ValueError("haversine takes two columns, latitude and longitude. Name them with --columns")
    return names, metric or "euclidean"


def nearest_join(
    points: Points, queries: Points | None, metric: str, k: int | None, radius: float | None
) -> pl.DataFrame:
    """A row for each query and neighbour, nearest first. With no queries, each point's neighbours among the rest."""
    asking = queries or points
    if len(asking.columns) != len(points.columns):
        raise ValueError(f"the points have {len(points.columns)} coordinates and the queries {len(asking.columns)}")
    unit = EARTH_RADIUS_KM if metric == "haversine" else 1
    search, asked = NearestNeighbors(metric=metric).fit(points.coordinates), queries.coordinates if queries else None
    if radius is None:
        assert k is not None
        if k > (available := len(points.rows) - (queries is None)):
            raise ValueError(f"k is {k}, but each query has only {counted(available, 'point')} to choose from")
        distances, found = search.kneighbors(asked, k)
    else:
        # A little wider, so that the conversion from kilometres loses no point on the edge.
        distances, found = search.radius_neighbors(asked, radius / unit * (1 + 1e-12), sort_results=True)
    counts = np.array([len(each) for each in found])
    pairs = pl.DataFrame(
        {
            "query": np.repeat(asking.rows, counts),
            "rank": 1 + np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts),
            "distance": unit * np.concatenate(distances),
            "point": points.rows[np.concatenate(found)],
        }
    ).filter(pl.col("distance") <= (np.inf if radius is None else radius))
    columns = [
        (pairs["query"] + 1).alias("query_row"),
        *(column.alias(f"query_{column.name}") for column in asking.table.grid.cells[pairs["query"]]),
        pairs["rank"],
        pairs["distance"].alias("distance_km" if metric == "haversine" else "distance"),
        (pairs["point"] + 1).alias("neighbor_row"),
        *(column.alias(f"neighbor_{column.name}") for column in points.table.grid.cells[pairs["point"]]),
    ]
    return pl.DataFrame(
        list(map(pl.Series.alias, columns, distinct_names(column.name for column in columns), strict=True))
    )


def _only(pattern: re.Pattern[str], names: Sequence[str]) -> str:
    found = [name for name in names if pattern.search(loose_name(name))]
    return found[0] if len(found) == 1 else ""


def _require_degrees(table: Table, columns: list[str], coordinates: Doubles) -> None:
    for name, values, (what, most) in zip(columns, coordinates.T, [("latitude", 90), ("longitude", 360)], strict=True):
        if (beyond := abs(values) > most).any():
            row = int(beyond.argmax())
            raise ValueError(
                f"{table.name}: {table.grid.where(row)} has {values[row]:g} in {quoted(name)}, which is not a {what} "
                f"in degrees. Check the order of --columns, or give another --metric"
            )
