import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick. Compiling a kernel would break any deadline.
settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real test photos."""
    folder = os.environ.get("PRNULOC_TEST_DATA")
    if not folder:
        pytest.skip("PRNULOC_TEST_DATA does not name the folder of real test photos")
    return Path(folder)
