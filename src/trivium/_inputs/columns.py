"""The names of a table's columns, for what is not an estimator."""


def column_names(table: object) -> tuple[str, ...] | None:
    """Those of a pandas, Polars or Arrow table; None for anything else."""
    return tuple(map(str, getattr(table, "column_names", getattr(table, "columns", ())))) or None
