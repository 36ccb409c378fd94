import subprocess
import sys

from tests.simulated import simulated, workspace  # noqa: F401

SCRIPT = """
import sys

import cv2
import numpy as np
from numba.extending import is_jitted

import prnuloc
from prnuloc.rehearsal import rehearse


def versions():
    modules = [module for name, module in sys.modules.items() if name.startswith("prnuloc.")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}


rehearse()
before = versions()
prnuloc.group("other-cameras", "sorted", min_photos=4)
pixels = cv2.imread("questioned.jpg")
pixels.flags.writeable = False
for photo in ("questioned.jpg", "photos/foreign.jpg", "reference/1.jpg", pixels, pixels * np.uint16(255)):
    prnuloc.localize(photo, "camera.prnu")
for method in ("sg", "eg-etps+mo+ms", "ers+aw"):
    prnuloc.localize(pixels, "camera.prnu", method=method)
sys.exit(str(versions() - before) if versions() != before else 0)
"""


def test_later_runs_need_no_kernel_that_the_rehearsal_left_out(workspace):  # noqa: F811
    finished = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
