import cv2
import numpy as np
import pytest

from prnuloc import enroll
from prnuloc.simulation.camera import SimulatedCamera


class Device:
    """A simulated camera, with references and a model."""

    def __init__(self, seed, shape=(240, 320), count=8, **options):
        self.camera, self.seed = SimulatedCamera(shape, seed, **{"strength": 0.006, **options}), seed
        self.references = [self.photo(100 + number) for number in range(count)]

    def photo(self, number=0, brightness=150):
        rng = np.random.default_rng([self.seed, number])
        blobs = brightness * rng.uniform(0.6, 1.4, (6, 8, 3))
        scene = cv2.resize(blobs, self.camera.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return self.camera.shoot(scene, rng)


@pytest.fixture(scope="session")
def make_device():
    return Device


@pytest.fixture(scope="session")
def own():
    return Device(1)


@pytest.fixture(scope="session")
def other():
    return Device(2)


@pytest.fixture(scope="session")
def model(own):
    return enroll(own.references)


@pytest.fixture(scope="session")
def other_model(other):
    return enroll(other.references)
