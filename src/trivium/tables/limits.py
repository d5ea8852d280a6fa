"""Sizes past which a table or a model file is refused."""

COLUMNS = 25_000
CLASSES = 2_000
CATEGORIES = 100_000  # in one column
CELL_BYTES = 1_000_000
LINE_BYTES = 4_000_000
MODEL_BYTES = 32 * 2**30
MODEL_JSON_BYTES = 256 * 2**20


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"too many {what}: {count:,}, and the limit is {limit:,}")
