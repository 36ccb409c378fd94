from tests.simulated import simulated, workspace  # noqa: F401
