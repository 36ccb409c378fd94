import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.enrolment.fingerprint import FingerprintSums
from prnuloc.errors import PhotoError
from prnuloc.noise.residual import analyse
from tests.naive.camera import plain_fingerprint


@given(st.integers(32, 80), st.integers(32, 80), st.lists(st.sampled_from([1, 3]), min_size=2, max_size=4))
def test_sums_and_leave_one_out_follow_the_definition(height, width, channels):
    rng = np.random.default_rng([height, width])
    photos = [rng.integers(235, 256, (height, width, count), np.uint8) for count in channels]
    photos[1] = photos[1] - rng.integers(0, 16, photos[1].shape).astype(np.float32) / 16
    analyses = [analyse(photo, keep_channels=True) for photo in photos]
    sums = FingerprintSums((height, width))
    for analysis in analyses:
        sums.add(analysis)
    np.testing.assert_allclose(sums.fingerprint(), plain_fingerprint(analyses), atol=1e-3)
    np.testing.assert_allclose(
        sums.fingerprint(without=analyses[0]), plain_fingerprint(analyses[1:]), atol=1e-3
    )


def test_another_size_is_refused(own):
    with pytest.raises(PhotoError, match="one size"):
        FingerprintSums((100, 100)).add(analyse(own.photo(), keep_channels=True))
