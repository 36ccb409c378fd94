"""Bringing references that were stabilised, zoomed or bent into the fingerprint's frame."""

import math

import numpy as np

from prnuloc.geometry.alignment import Alignment
from prnuloc.geometry.correlation import FALSE_MATCHES, USUAL_THRESHOLD, correlate, log_p_value
from prnuloc.geometry.resampling import warp
from prnuloc.geometry.search import Subject
from prnuloc.geometry.stages import nearby_stages, turn_stages
from prnuloc.noise.residual import Analysis

_GAIN = 1.5
"""The factor by which the PCE must rise, since resampling a reference costs some of its detail."""


def find_warp(analysis: Analysis, others: np.ndarray) -> Alignment | None:
    """How a reference lies on the fingerprint of the others, if that is clearly not as it is stored."""
    subject, frame = Subject(analysis), (others.shape[0], others.shape[1])
    stages = turn_stages(subject.shape, frame)[:1] + nearby_stages(subject.shape, frame)[::-1]
    stored = correlate(subject.weighted, others).pce if subject.shape == frame else 0
    for _, found in subject.placements(others, stages):
        if found and log_p_value(found.score, found.trials * found.freedom * len(stages)) <= math.log(
            FALSE_MATCHES
        ):
            alignment = subject.settle(others, found, layers=False).alignment
            pce = correlate(subject.weighted, alignment.project(others)).pce
            return alignment if pce >= max(_GAIN * stored, USUAL_THRESHOLD) else None
    return None


def unwarp(pixels: np.ndarray, alignment: Alignment) -> np.ndarray:
    """H x W x C pixels in the sensor's frame, float32. What they do not show is black, and has no weight."""
    return warp(pixels.astype(np.float32), alignment.to_photo, alignment.frame).clip(0, 255)
