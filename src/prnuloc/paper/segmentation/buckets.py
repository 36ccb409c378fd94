"""A bucket queue of integers in one block of memory, which is read and written in runs."""

from typing import NamedTuple

import numpy as np

from prnuloc.compute import inline_kernel, kernel

BUCKETS = 1 << 15
UNRANKED = -1
"""The extra bucket that holds all items at first."""
FINE_BITS = 24
"""The bits of a rank that order the items of one bucket. They make an odd number of bytes."""
CHUNK = 256
"""A bucket is a linked list of chunks of this many items."""
_FREE = -2


class Queue(NamedTuple):
    """The buckets. The list of free chunks is one more."""

    items: np.ndarray
    heads: np.ndarray
    """Each bucket's first chunk, or -1."""
    tails: np.ndarray
    """The position in `items` after each bucket's last item."""
    links: np.ndarray
    """The chunk after each chunk, or -1."""


def new_queue(count: int) -> Queue:
    """A queue whose first `count` items, which the caller writes, are in the bucket `UNRANKED`."""
    last = max(count - 1, 0) // CHUNK
    links = np.arange(1, last + min(BUCKETS, count) + 3)
    heads, tails = np.full(BUCKETS + 2, -1), np.zeros(BUCKETS + 2, np.int64)
    heads[UNRANKED], tails[UNRANKED], links[last], heads[_FREE] = 0, count, -1, last + 1
    return Queue(np.empty(len(links) * CHUNK, np.int64), heads, tails, links)


@inline_kernel
def push(queue: Queue, bucket: int, item: int) -> None:
    """Append an item to a bucket from which nothing has been taken."""
    tail = queue.tails[bucket]
    if tail & CHUNK - 1 == 0:
        chunk = queue.heads[_FREE]
        queue.heads[_FREE], queue.links[chunk] = queue.links[chunk], -1
        if tail == 0:
            queue.heads[bucket] = chunk
        else:
            queue.links[tail // CHUNK - 1] = chunk
        tail = chunk * CHUNK
    queue.items[tail] = item
    queue.tails[bucket] = tail + 1


@inline_kernel
def take(queue: Queue, bucket: int, out: np.ndarray) -> int:
    """Move the first chunk of a bucket that is not empty to `out`, and return its length."""
    chunk = queue.heads[bucket]
    length = CHUNK if queue.links[chunk] >= 0 else queue.tails[bucket] - chunk * CHUNK
    for i in range(length):
        out[i] = queue.items[np.uintp(chunk * CHUNK + i)]
    queue.heads[bucket] = queue.links[chunk]
    queue.links[chunk], queue.heads[_FREE] = queue.heads[_FREE], chunk
    return length


@kernel
def sort_keys(keys: np.ndarray, length: int, out: np.ndarray) -> None:
    """Sort the first `length` keys into `out`, stably, by the fine rank above their lowest 32 bits."""
    starts = np.empty(257, np.int64)
    for shift in range(32, 32 + FINE_BITS, 8):
        for digit in range(257):
            starts[digit] = 0
        for i in range(length):
            starts[(keys[i] >> shift & 255) + 1] += 1
        for digit in range(256):
            starts[digit + 1] += starts[digit]
        for i in range(length):
            digit = keys[i] >> shift & 255
            out[starts[digit]] = keys[i]
            starts[digit] += 1
        keys, out = out, keys
