"""Codes for a long column of text, in half of the time that Arrow takes, or less."""

import numpy as np
import pyarrow as pa
from numba import njit

from doxa.tables.arrays import flags, text_bytes

_WORD = 8
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_FEW = 100


def factorize(texts: pa.Array) -> tuple[np.ndarray, pa.Array] | None:
    """As `distinct`, for a column of a few values, or of a different one in each row; else None."""
    starts, data = text_bytes(texts)
    if len(data) < _WORD:
        return None
    # The eight bytes from each position, as one number.
    words = np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))
    words.flags.writeable = starts.flags.writeable = False
    nulls = flags(texts.is_null()) if texts.null_count else np.zeros(len(texts), bool)
    codes, firsts = np.empty(len(texts), np.int8), np.empty(_FEW, np.int64)
    count = _code_few(starts, words, nulls, codes, firsts)
    if count >= 0:
        return codes, texts.take(firsts[:count])
    if texts.null_count:
        return None
    hashes = np.empty(len(texts), np.uint64)
    _hash_all(starts, words, hashes)
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any():
        return None
    return np.arange(len(texts), dtype=np.int32), texts


@njit(cache=True, nogil=True, inline="always")
def _word(words: np.ndarray, start: int, end: int) -> np.uint64:
    """Up to eight bytes from `start`, stopping at `end`."""
    inside = min(start, len(words) - 1)
    word = words[np.uint64(inside)] >> np.uint64(8 * (start - inside) & 63)
    return word & _MASKS[np.uint64(min(end - start, _WORD))]


@njit(cache=True, nogil=True)
def _hash_all(starts: np.ndarray, words: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        mixed = np.uint64(0)
        for at in range(starts[row], starts[row + 1], _WORD):
            mixed = (mixed ^ _word(words, at, starts[row + 1])) * _MIX
            mixed ^= mixed >> np.uint64(32)
        hashes[row] = mixed


@njit(cache=True, nogil=True)
def _code_few(
    starts: np.ndarray, words: np.ndarray, nulls: np.ndarray, codes: np.ndarray, firsts: np.ndarray
) -> int:
    """Fills `codes` and each value's first row. Gives their count, or -1 if `firsts` is too short.

    A text of up to 16 bytes is its length and its first and last words, which compare with no loop.
    """
    slots = np.full(4096, -1, np.int8)
    known = np.empty((len(firsts), 3), np.uint64)
    count = 0
    for row in range(len(codes)):
        if nulls[row]:
            codes[row] = -1
            continue
        start, end = starts[row], starts[row + 1]
        size = np.uint64(end - start)
        head, tail = _word(words, start, end), _word(words, max(start, end - _WORD), end)
        slot = ((head * _MIX + tail + size) * _MIX) >> np.uint64(52)
        while True:
            code = slots[slot]
            if code < 0:
                if count == len(firsts):
                    return -1
                known[count, 0], known[count, 1], known[count, 2] = head, tail, size
                firsts[count] = row
                slots[slot] = code = count
                count += 1
                break
            differ = (known[code, 0] ^ head) | (known[code, 1] ^ tail) | (known[code, 2] ^ size)
            if differ == 0 and size > 2 * _WORD:
                other = starts[firsts[code]]
                for at in range(_WORD, end - start - _WORD, _WORD):
                    differ |= words[start + at] ^ words[other + at]
            if differ == 0:
                break
            slot = (slot + np.uint64(1)) & np.uint64(4095)
        codes[row] = code
    return count
