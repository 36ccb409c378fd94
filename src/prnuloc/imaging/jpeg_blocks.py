"""Counting off the blocks of a JPEG scan (ITU-T T.81, annexes F to H) without decoding their values.

libjpeg paints over blocks that are lacking or garbled, and gives the same warning for that as for padding.
Only where the last block ends tells them apart.
"""

from enum import IntEnum
from functools import lru_cache

import numpy as np

from prnuloc.compute import kernel

_SHORT = 10
"""Codes of up to this many bits are looked up in a table that fits the fastest cache."""
_LEAP = 12
"""So many bits of a sequential scan are passed at once, as a rule several coefficients."""
_ENDS = 128
_FULL = 2**_SHORT + 2**_LEAP
_MARGIN = 512
"""More bytes than one block can take."""
_SLACK = 8
"""Bytes of anything that may follow the last block: encoders flush whole words."""
_BLANK = 256
"""Zero bytes in a row that suggest a lost sector."""
_RESTART, _END = 0xD0, 0xD9


class Damage(IntEnum):
    """What is wrong with a scan."""

    NONE = 0
    LACKING = 1
    GARBLED = 2
    BLANK = 3
    TRAILER = 4
    """Other data follows the last block in place of a marker, which is harmless after the last scan."""


@lru_cache(maxsize=16)
def lookup_table(definition: bytes) -> np.ndarray:
    """A Huffman table by the next `_SHORT` bits, its `_leaps`, and the table by the next 16 bits.

    An entry is a code's length · 256 + its symbol.
    """
    lengths = np.repeat(np.arange(1, 17), list(definition[:16]))
    if len(lengths) != len(definition) - 16 or np.sum(2**16 >> lengths) > 2**16:
        raise ValueError("a Huffman table is invalid")
    entries = np.repeat(lengths * 256 + np.frombuffer(definition[16:], np.uint8), 2**16 >> lengths)
    table = np.pad(entries, (0, 2**16 - len(entries))).astype(np.uint16)
    short = table[:: 2 ** (16 - _SHORT)]
    return np.concatenate([short * (short >> 8 <= _SHORT), _leaps(table), table])


def _leaps(table: np.ndarray) -> np.ndarray:
    """For the AC codes in the next `_LEAP` bits: their bits · 256 + places passed, + `_ENDS` at an end."""
    window = np.arange(2**_LEAP) << (16 - _LEAP)
    bits, places, ended = np.zeros((3, 2**_LEAP), int)
    for _ in range(_LEAP // 2):
        entry = table[window << bits & 0xFFFF].astype(int)
        code, run, length = entry >> 8, entry >> 4 & 15, entry & 15
        fits = (code > 0) & (bits + code <= _LEAP) & (places < 48) & (ended == 0)
        ends = fits & (length == 0) & (run < 15)
        bits, places, ended = bits + fits * (code + length), places + (fits & ~ends) * (run + 1), ended | ends
    return (bits * 256 + places + ended * _ENDS).astype(np.uint16)


@kernel
def walk_scan(
    data: np.ndarray,
    start: int,
    tables: np.ndarray,
    units: int,
    interval: int,
    band: tuple[int, int, int],
    nonzero: np.ndarray,
) -> tuple[Damage, int]:
    """Check one scan, and find the marker that follows it.

    Parameters
    ----------
    data, start : the file, and where the scan's coded data begins
    tables : blocks in a unit x 2 x entries: each block's DC and AC `lookup_table`
    units, interval : the minimum coded units in the scan, and between two restart markers
    band : the first and last coefficient, and the bit position of the scan before, or 0 if there was none
    nonzero : in a progressive scan of AC coefficients, each block's known ones as bits; it is updated
    """
    bits = np.empty(len(data) - start + _MARGIN, np.uint8)
    sequential = band[0] == 0 and band[1] > 0
    zeros_are_noise = sequential and tables[0, 1, -(2**16)] & 255 != 0
    outcome = Damage.NONE
    for number, first in enumerate(range(0, units, interval)):
        if number:
            if start + 1 >= len(data) or data[start + 1] != _RESTART + (number - 1) % 8:
                return Damage.LACKING, start
            start += 2
        size, start = _unstuff(data, start, bits)
        count = min(interval, units - first)
        end = _skip_units(bits, size, tables, count, band, nonzero[first:])
        used = (end + 7) // 8
        if end < 0 or used > size:
            return Damage.GARBLED if end < 0 else Damage.LACKING, start
        left_over = size - used > _SLACK
        if bits[used:size].any():
            filling = (1 << (-end % 8)) - 1  # A last block is filled up to a whole byte with one kind of bit.
            marked = start + 1 < len(data) and data[start + 1] == _END
            if 0 < bits[used - 1] & filling < filling or (left_over and (marked or first + count < units)):
                return Damage.GARBLED, start
            outcome = Damage.TRAILER if left_over else outcome
        # Zeros always decode, but a long run of them is picture only where they stand for empty blocks.
        if (left_over or zeros_are_noise) and _has_blank(bits[:used]):
            return Damage.BLANK, start
    return outcome, start


@kernel
def _unstuff(data: np.ndarray, start: int, bits: np.ndarray) -> tuple[int, int]:
    """Copy coded data up to the next marker, without its escapes. Returns its size and the marker's place."""
    size = 0
    while start < len(data):
        byte = data[np.uint64(start)]
        if byte == 0xFF:
            while start + 1 < len(data) and data[start + 1] == 0xFF:
                start += 1
            if start + 1 == len(data) or data[start + 1]:
                break
            start += 1
        bits[np.uint64(size)] = byte
        size, start = size + 1, start + 1
    bits[size : size + _MARGIN] = 0
    return size, start


@kernel
def _has_blank(bits: np.ndarray) -> bool:
    for probe in range(0, len(bits), _BLANK):
        left = right = probe
        while right < len(bits) and bits[right] == 0 and right - left < _BLANK:
            right += 1
        while left and bits[left - 1] == 0 and right - left < _BLANK:
            left -= 1
        if right - left == _BLANK:
            return True
    return False


@kernel
def _skip_units(
    bits: np.ndarray,
    size: int,
    tables: np.ndarray,
    count: int,
    band: tuple[int, int, int],
    nonzero: np.ndarray,
) -> int:
    """The bit at which `count` units end, which is past `size` bytes if some lack; -1 if they are garbled."""

    def peek(at: int) -> int:
        i = np.uint64(at >> 3)
        word = np.int64(bits[i]) << 16 | np.int64(bits[i + np.uint64(1)]) << 8 | bits[i + np.uint64(2)]
        return word >> (8 - (at & 7)) & 0xFFFF

    def look_up(block: int, kind: int, at: int) -> int:
        code = peek(at)
        entry = np.int64(tables[block, kind, np.uint64(code >> (16 - _SHORT))])
        return int(entry if entry else np.int64(tables[block, kind, _FULL + code]))

    first, last, refining = band
    at = empty = 0
    for unit in range(count):
        for block in range(len(tables)):
            if first == 0 and refining:
                at += 1
            elif first == 0:
                entry = look_up(block, 0, at)
                if entry == 0:
                    return -1
                at += (entry >> 8) + (entry & 15)
            k, known = max(first, 1), nonzero[unit] if first else 0
            while k <= last and not empty:
                if first == 0:
                    leap = int(np.int64(tables[block, 1, np.uint64(2**_SHORT + (peek(at) >> 16 - _LEAP))]))
                    if leap and k + (leap & (_ENDS - 1)) <= last:
                        at, k = at + (leap >> 8), k + (leap & (_ENDS - 1))
                        if leap & _ENDS:
                            break
                        continue
                entry = look_up(block, 1, at)
                if entry == 0:
                    return -1
                run, length = entry >> 4 & 15, entry & 15
                at += (entry >> 8) + length
                if length == 0 and run < 15:  # The end of this block, and perhaps of some more.
                    empty = (1 << run) + (peek(at) >> (16 - run)) if first else 1
                    at += run if first else 0
                    break
                if refining:  # A run counts only zeros; each known coefficient on the way takes a bit.
                    while k <= last and (known >> k & 1 or run):
                        at, run, k = at + (known >> k & 1), run - (~known >> k & 1), k + 1
                k += run
                if k > last and length:
                    return -1
                known |= np.int64(length > 0) << min(k, 63)
                k += 1
            if empty and refining:
                for rest in range(k, last + 1):
                    at += known >> rest & 1
            empty = max(empty - 1, 0)
            if first:
                nonzero[unit] = known
            if at > 8 * size:
                return at
    return at
