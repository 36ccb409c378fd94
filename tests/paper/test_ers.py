import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prnuloc.paper.segmentation.buckets import CHUNK, UNRANKED, new_queue, push, sort_keys, take
from prnuloc.paper.segmentation.ers import ers
from prnuloc.settings import SegmentationSettings
from tests.naive.segmentation import greedy_ers


@given(
    st.integers(0, 999),
    st.integers(4, 16),
    st.integers(4, 16),
    st.integers(1, 16),
    st.sampled_from([0.1, 0.5, 5]),
)
def test_equals_the_naive_greedy(seed, height, width, count, balance):
    rgb = np.random.default_rng(seed).integers(100, 120, (height, width, 3), np.uint8)
    labels = ers(rgb, count, SegmentationSettings(ers_balance=balance))
    np.testing.assert_array_equal(labels, greedy_ers(rgb, count, balance))


@pytest.mark.parametrize("count", [3, 40])
def test_equals_the_naive_greedy_where_edges_share_buckets(count):
    rgb = np.random.default_rng(count).integers(100, 125, (40, 48, 3), np.uint8)
    np.testing.assert_array_equal(
        ers(rgb, count, SegmentationSettings(ers_sigma=8)), greedy_ers(rgb, count, sigma=8)
    )


def test_buckets_return_their_items_in_order():
    count, out = 5 * CHUNK + 7, np.empty(CHUNK, np.int64)
    queue = new_queue(count)
    queue.items[:count] = np.arange(count)
    while queue.heads[UNRANKED] >= 0:
        for item in out[: take(queue, UNRANKED, out)]:
            push(queue, item % 3, item)
    for bucket in range(3):
        found = []
        while queue.heads[bucket] >= 0:
            found += out[: take(queue, bucket, out)].tolist()
        assert found == list(range(bucket, count, 3))


def test_keys_are_sorted_stably():
    keys = np.random.default_rng(0).integers(0, 1 << 24, 300).repeat(2) << 32 | np.arange(600)
    out = np.empty_like(keys)
    sort_keys(keys.copy(), len(keys), out)
    np.testing.assert_array_equal(out, np.sort(keys))
