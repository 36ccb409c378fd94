from tests.batch.small import prnuloc  # noqa: F401
from tests.simulated import simulated, workspace  # noqa: F401
