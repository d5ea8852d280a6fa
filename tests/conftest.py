import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example may have to compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def penguins_csv():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"


@pytest.fixture(scope="session")
def public_data():
    """Gives the path of a public data set in the folder that TRIVIUM_DATA names, or skips the test."""

    def find(name):
        path = Path(os.environ.get("TRIVIUM_DATA", "data"), name)
        if not path.is_file():
            pytest.skip(f"{name} is not in the folder that TRIVIUM_DATA names")
        return path

    return find
