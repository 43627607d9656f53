"""Near duplicates: pages with one title, whose texts differ by a line or a counter.

A text is taken as the set of its shingles, or runs of three words. Its least hashes find candidates, as in
MinHash. They cannot judge them: in a heavy template two products are as alike, by share, as two copies. So
each shingle also flips one of 1,024 bits. Shared shingles cancel when two such rows are compared, and the
bits that differ count what changed, however long the template is.
"""

import re
import struct
from bisect import bisect_left
from zlib import crc32

from eros.core import urls
from eros.core.records import Record
from eros.policy.traits import fingerprint

_VERSION = 1
_BANDS = 4
_HASHES_PER_BAND = 4
_HASHES = _BANDS * _HASHES_PER_BAND
_BITS = 1024
# The version, the number of shingles, the least hashes and the bits.
_SKETCH = struct.Struct(f"<BI{4 * _HASHES}s{_BITS // 8}s")

# A line of a dozen words, replaced; or one twice as long, added.
_MOST_CHANGED = 30
_LARGEST_SHARE_CHANGED = 0.25
# In a shorter text a changed line is the content, and only an exact copy is a duplicate.
_FEWEST_SHINGLES = 40
_LONGEST_TEXT = 1_000_000
# A longer number is likelier to be a time, and one among letters a code.
_SERIAL = re.compile(r"(?<![^\W_])\d{1,8}(?![^\W_])")

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words, so each character is one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_CHARACTER = f"([{_UNSPACED}])"  # Slow to compile, and most texts do without.


def overlaps(text: str, other: str) -> bool:
    """Whether most of what a text says is in the other, in whatever order."""
    own = shingles(text[:_LONGEST_TEXT])
    return 2 * len(own & shingles(other[:_LONGEST_TEXT])) >= len(own)


def sketch(text: str) -> bytes:
    """What `bands` and `alike` need of a text; empty if it is too short or too long to judge."""
    if len(text) > _LONGEST_TEXT:
        return b""
    hashes = sorted(shingles(text))
    if len(hashes) < _FEWEST_SHINGLES:
        return b""
    # The least hash from each of several starting points. A band takes every fourth, so they lie far apart.
    starts = range(0, 2**32, 2**32 // _HASHES)
    least = [hashes[bisect_left(hashes, start) % len(hashes)] for start in starts]
    banded = b"".join(each.to_bytes(4) for band in range(_BANDS) for each in least[band::_BANDS])
    bits = bytearray(_BITS // 8)
    for each in hashes:
        bits[(each >> 3) % len(bits)] ^= 1 << (each & 7)
    return _SKETCH.pack(_VERSION, len(hashes), banded, bits)


def bands(title: str, sketch: bytes) -> tuple[int, ...]:
    """Keys to index a page by. Duplicates nearly always share one; pages with different titles do not."""
    if not _is_current(sketch):
        return ()
    banded, width = _SKETCH.unpack(sketch)[2], 4 * _HASHES_PER_BAND
    return tuple(
        fingerprint([title, str(at), banded[at : at + width].hex()]) for at in range(0, len(banded), width)
    )


def alike(a: bytes, b: bytes) -> bool:
    """Whether two pages that share a band are duplicates."""
    if not (_is_current(a) and _is_current(b)):
        return False
    (_, size_a, _, bits_a), (_, size_b, _, bits_b) = _SKETCH.unpack(a), _SKETCH.unpack(b)
    changed = (int.from_bytes(bits_a) ^ int.from_bytes(bits_b)).bit_count()
    allowed: float = min(_MOST_CHANGED, _LARGEST_SHARE_CHANGED * min(size_a, size_b))
    return changed <= allowed


def have_other_values(a: Record, b: Record) -> bool:
    return (a.fields, a.data) != (b.fields, b.data)


def are_separate_items(a: Record, b: Record) -> bool:
    """Whether their values, headings or numbers tell two pages apart, however little else does."""
    if have_other_values(a, b):
        return True
    targets = urls.target(a.url), urls.target(b.url)
    if targets[0] != targets[1] and _SERIAL.split(targets[0]) == _SERIAL.split(targets[1]):
        return True
    one, other = ({heading.text for heading in page.headings or ()} for page in (a, b))
    return bool(one - other and other - one)


def shingles(text: str) -> set[int]:
    spaced = text if text.isascii() else " ".join(re.split(_UNSPACED_CHARACTER, text))
    words = spaced.encode(errors="replace").split()
    return set(map(crc32, map(b" ".join, zip(words, words[1:], words[2:], strict=False))))


def _is_current(sketch: bytes) -> bool:
    return len(sketch) == _SKETCH.size and sketch[0] == _VERSION
