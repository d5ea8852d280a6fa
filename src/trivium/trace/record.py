"""What every record has in common."""


class Record:
    """Base of the frozen dataclasses that hold what an algorithm did."""
