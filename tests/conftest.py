import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public reference data, which is not part of the project."""
    folder = os.environ.get("FITLINE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FITLINE_DATA to the folder of public reference data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def houses():
    """The synthetic table that the project ships."""
    return Path(__file__).parent.parent / "examples/houses.csv"
