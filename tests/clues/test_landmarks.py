import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.clues.repeated.candidates import _REACH, _STRAIN, group_matches
from prnuloc.clues.repeated.landmarks import Matches, find_landmarks, match_landmarks
from tests.naive import clues as naive

seeds = st.integers(0, 2**16)


def test_landmarks_and_codes_equal_the_naive_ones_across_bands():
    grey = np.random.default_rng(0).normal(100, 5, (300, 60)).astype(np.float32)
    fine = cv2.GaussianBlur(grey, (7, 7), 1.1)
    band = fine - cv2.GaussianBlur(fine, (7, 7), 1.5)
    places, codes = find_landmarks(grey)
    expected = naive.extremes(band, 10, 0.03)
    assert places.shape == expected.shape and len(places) > 100
    assert np.abs(places - expected).max() < 1
    for place, code in zip(places, codes, strict=True):
        values = naive.landmark_code(band, *place)
        bits = np.array([int(code) >> k & 1 for k in range(64)])
        assert (bits == (values > 0))[np.abs(values) > 1e-3].all()


@given(seeds, st.integers(0, 3))
def test_a_planted_code_is_matched_however_it_is_mirrored(seed, flips):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 2**64, 3000, np.uint64)
    places = np.c_[np.arange(3000) * 30, np.zeros(3000)].astype(np.float32)
    mirror = sum(((flips & 1) * (k % 8) ^ (flips >> 1) * (k // 8)) % 2 << k for k in range(64))
    codes[1000:1050] = codes[:50] ^ np.uint64(mirror) ^ np.uint64(1) << rng.integers(0, 64, 50, np.uint64)
    matches = match_landmarks(places, codes)
    first, second = (np.rint(side[:, 0] / 30).astype(int) for side in (matches.here, matches.there))
    found = set(zip(first.tolist(), second.tolist(), matches.flips.tolist(), strict=True))
    assert all({(i, i + 1000, flips), (i + 1000, i, flips)} <= found for i in range(50))
    assert all(naive.differing_bits(codes[i], codes[j], flip) <= 13 for i, j, flip in found)


@given(seeds)
def test_groups_equal_the_naive_ones(seed):
    rng = np.random.default_rng(seed)
    here, flips = rng.uniform(0, 400, (300, 2)).astype(np.float32), rng.integers(0, 2, 300).astype(np.uint8)
    there = (np.c_[1 - 2.0 * flips, np.ones(300)] * here + rng.normal(2000, 8, (300, 2))).astype(np.float32)
    labels = naive.moving_together(here, there, flips, _REACH, _STRAIN)
    expected = {
        frozenset(np.flatnonzero(labels == label)) for label in np.flatnonzero(np.bincount(labels) >= 4)
    }
    assert {frozenset(group) for group in group_matches(Matches(here, there, flips))} == expected
