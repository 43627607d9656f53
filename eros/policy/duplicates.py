"""Near twins: pages with one title, whose texts differ by a line or a counter."""

import re
import struct
from operator import eq

from eros.policy.traits import fingerprint

# Ours, which changes with the shingles or the layout. The library's own version is stored beside it.
_VERSION = 1
_HASHES = 128
# Two versions, the number of shingles, and the low half of each minimum hash.
_SKETCH = struct.Struct(f"<BBI{_HASHES}H")
_HEAD = _SKETCH.size - 2 * _HASHES

_BANDS = 4
_HASHES_PER_BAND = 4

# In a shorter text a changed line is the content, and only an exact copy is a twin.
_FEWEST_SHINGLES = 50
# Twins share this much, and differ by no more than a few lines however long they are.
_LEAST_SHARED = 0.88
_MOST_CHANGED = 50
# Longer texts have no sketch: it could not tell a line from a chapter.
_LONGEST_TEXT = 200_000

# Thai, Lao, Burmese, Khmer, kana and Chinese characters have no spaces between words, so each is one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")


def sketch(text: str) -> bytes:
    """A MinHash of the text's runs of three words; empty if the text is too short or too long to judge."""
    if len(text) > _LONGEST_TEXT:
        return b""
    words = text.split() if text.isascii() else _WORD.findall(text)
    shingles = set(map(" ".join, zip(words, words[1:], words[2:], strict=False)))
    if len(shingles) < _FEWEST_SHINGLES:
        return b""
    from rensa import RMinHash

    minhash = RMinHash(num_perm=_HASHES, seed=1)
    minhash.update(list(shingles))
    hashes = (each & 0xFFFF for each in minhash.digest())
    return _SKETCH.pack(_VERSION, RMinHash.ALGORITHM_VERSION, len(shingles), *hashes)


def bands(title: str, sketch: bytes) -> tuple[int, ...]:
    """Keys to index a page by. Twins nearly always share one; pages with different titles never do."""
    if not sketch:
        return ()
    width = 2 * _HASHES_PER_BAND
    starts = range(_HEAD, _HEAD + _BANDS * width, width)
    return tuple(fingerprint([title, str(at), sketch[at : at + width].hex()]) for at in starts)


def alike(a: bytes, b: bytes) -> bool:
    """Whether two pages that share a band are twins. Sketches of different versions never are."""
    if not len(a) == len(b) == _SKETCH.size or a[:2] != b[:2]:
        return False
    size_a, *hashes_a = _SKETCH.unpack(a)[2:]
    size_b, *hashes_b = _SKETCH.unpack(b)[2:]
    shared = sum(map(eq, hashes_a, hashes_b)) / _HASHES
    changed = max((size_a + size_b) * (1 - shared) / (1 + shared), abs(size_a - size_b))
    return bool(shared >= _LEAST_SHARED and changed <= _MOST_CHANGED)
