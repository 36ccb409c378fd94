from tests.report.cases import examined, report  # noqa: F401
from tests.simulated import simulated, workspace  # noqa: F401
