import gzip
import random
import zlib

import brotli
import pytest

from eros.core.compression import zstd
from eros.core.limits import MIB
from eros.fetch import FetchError, TooLarge
from eros.fetch.decoding import Decoder, codings
from tests.support.web import page

PAGE = page("Harbour").encode()
PACKERS = {
    "gzip": ("gzip", gzip.compress),
    "zlib": ("deflate", zlib.compress),
    "bare deflate": ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    "brotli": ("br", lambda data: brotli.compress(data, quality=2)),
    "zstd": ("zstd", zstd.compress),
    "stacked": ("X-Gzip, identity, zstd", lambda data: zstd.compress(gzip.compress(data))),
}
each_coding = pytest.mark.parametrize(("label", "pack"), PACKERS.values(), ids=PACKERS)


def steps(label, data, step=65536, limit=4 * MIB):
    decoder = Decoder(codings([label]), limit)
    for at in range(0, len(data), step):
        yield from decoder.feed(data[at : at + step])
    yield from decoder.finish()


def decode(*arguments, **options):
    return b"".join(steps(*arguments, **options))


@each_coding
@pytest.mark.parametrize("step", [1, 65536])
@pytest.mark.parametrize("body", [PAGE, b""], ids=["page", "empty"])
def test_a_coding_is_undone(label, pack, step, body):
    assert decode(label, pack(body), step) == body


@each_coding
def test_a_body_of_many_steps_is_whole(label, pack):
    body = bytes(MIB) + random.Random(1).randbytes(200_000) + PAGE * 1000
    assert decode(label, pack(body)) == body


@each_coding
def test_a_stream_cut_anywhere_is_a_passing_failure(label, pack):
    packed = pack(PAGE)
    for size in range(1, len(packed) - 8 * (label == "gzip")):
        with pytest.raises(FetchError, match="cut off") as error:
            decode(label, packed[:size])
        assert error.value.passing


@each_coding
def test_a_bomb_is_stopped_soon_after_the_limit(label, pack):
    sizes = []
    with pytest.raises(TooLarge):
        sizes.extend(map(len, steps(label, pack(bytes(16 * MIB)), limit=MIB)))
    assert sum(sizes) < 2 * MIB


def test_a_bomb_that_holds_nothing_is_stopped_too():
    empty_blocks = b"\0\0\0\xff\xff" * MIB
    with pytest.raises(TooLarge):
        decode("deflate, gzip", gzip.compress(empty_blocks))


@each_coding
def test_the_limit_is_exact(label, pack):
    assert decode(label, pack(PAGE), limit=len(PAGE)) == PAGE
    with pytest.raises(TooLarge):
        decode(label, pack(PAGE), limit=len(PAGE) - 1)


@pytest.mark.parametrize("step", [1, 65536])
@pytest.mark.parametrize("junk", [b"\n", b"<!-- served in 3 ms -->"])
@pytest.mark.parametrize("coding", ["gzip", "zlib", "bare deflate", "zstd"])
def test_junk_after_the_stream_is_ignored(coding, junk, step):
    label, pack = PACKERS[coding]
    assert decode(label, pack(PAGE) + junk, step) == PAGE


@pytest.mark.parametrize(("label", "pack"), [PACKERS["gzip"], PACKERS["zstd"]])
def test_every_frame_is_read(label, pack):
    assert decode(label, pack(b"one ") + pack(b"two")) == b"one two"


@pytest.mark.parametrize(
    ("label", "pack"),
    [("none", bytes), ("UTF-8", bytes), ("gzip", bytes), ("gzip", zlib.compress), ("deflate", gzip.compress)],
)
def test_a_wrong_label_loses_nothing(label, pack):
    assert decode(label, pack(PAGE)) == PAGE


def test_a_damaged_stream_is_refused():
    with pytest.raises(FetchError, match="not valid gzip"):
        decode("gzip", gzip.compress(PAGE)[:10] + b"\xff" * 20)


@pytest.mark.parametrize("footer", [b"", b"abc", bytes(8)])
def test_a_wrong_or_missing_gzip_footer_loses_nothing(footer):
    assert decode("gzip", gzip.compress(PAGE)[:-8] + footer) == PAGE


@pytest.mark.parametrize("step", [1, 65536])
def test_every_field_of_a_gzip_header_is_passed_over(step):
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\3\0a\0b" + b"page.html\0remark\0" + b"ck"
    assert decode("gzip", header + gzip.compress(PAGE)[10:], step) == PAGE


def test_a_tall_stack_of_codings_is_refused():
    with pytest.raises(FetchError, match="more than 3 times"):
        decode("gzip," * 4, b"")
