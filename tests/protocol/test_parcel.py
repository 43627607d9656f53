import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.core.compression import zstd
from eros.core.options import Selectors, SummaryOptions
from eros.core.records import USE_HTTP, Anchor, Heading, Record
from eros.protocol.fields import Malformed
from eros.protocol.parcel import PARCEL_BYTES, PARCEL_RECORDS, Parcel, ParcelHead, pack, unpack
from tests.protocol.damage import damaged

SITE = "http://example.org"
HEAD = ParcelHead(
    site=SITE, options=SummaryOptions(), selectors=Selectors("main"), summarizer=1, cursor="c", end="more"
)
PAGE = Record(
    f"{SITE}/a",
    200,
    text="one\ntwo\u2028é",
    headings=(Heading(level=1, text="one", at=0),),
    links=("https://other.example/?q",),
    anchors=(Anchor(f"{SITE}/b#c", "b"),),
    body=b"\x00\n\xff",
)
PACKED = pack(HEAD, [PAGE], ["zstd"])


def unpacked(**fields):
    line = json.dumps({"url": f"{SITE}/x", "status": 200} | fields).encode()
    return unpack(pack(HEAD, [line, PAGE], []), SITE)


@pytest.mark.parametrize(("encodings", "magic"), [(["gzip"], b"\x1f\x8b"), (["zstd", "gzip"], b"\x28\xb5")])
def test_a_parcel_survives_each_encoding(encodings, magic):
    data = pack(HEAD, [PAGE, PAGE], encodings)
    assert data.startswith(magic)
    assert unpack(data, SITE) == Parcel(HEAD, (PAGE, PAGE))


@pytest.mark.parametrize("encoding", ["gzip", "zstd"])
def test_no_changed_cut_or_added_byte_changes_a_record(encoding):
    data = pack(HEAD, [PAGE], [encoding])
    for at in range(len(data)):
        with pytest.raises(Malformed):
            unpack(data[:at], SITE)
        try:
            parcel = unpack(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], SITE)
        except Malformed:
            continue
        assert parcel == Parcel(HEAD, (PAGE,))
    with pytest.raises(Malformed):
        unpack(data + data, SITE)


@pytest.mark.parametrize("compress", [zstd.compress, lambda data: gzip.compress(data, 1)])
def test_a_parcel_that_unpacks_past_the_limit_is_refused(compress):
    with pytest.raises(Malformed, match="unpacks to over"):
        unpack(compress(bytes(PARCEL_BYTES + 1)), SITE)


def test_a_parcel_of_too_many_lines_is_refused():
    with pytest.raises(Malformed, match="records"):
        unpack(pack(HEAD, [b'{"url":""}'] * (PARCEL_RECORDS + 1), ["zstd"]), SITE)


def test_a_parcel_for_another_site_is_refused():
    with pytest.raises(Malformed, match="another site"):
        unpack(PACKED, "https://example.org")


def test_a_cursor_that_could_not_be_sent_back_is_refused():
    head = ParcelHead(site=SITE, options=SummaryOptions(), summarizer=1, cursor="c\nURL: /admin")
    with pytest.raises(Malformed, match="cursor"):
        unpack(pack(head, [], []), SITE)


@pytest.mark.parametrize(
    "url",
    [
        "http://other.example/",
        f"{SITE}.evil.example/",
        f"{SITE}@evil.example/",
        f"{SITE}:81/",
        f"{SITE}/../a",
        f"{SITE}/a b",
        f"{SITE}/a#b",
        f"{SITE}/{'a' * 9000}",
        SITE,
        7,
    ],
    ids=lambda url: str(url)[:40],
)
def test_a_record_that_names_no_url_of_the_site_is_dropped(url):
    assert unpacked(url=url) == Parcel(HEAD, (PAGE,))


@pytest.mark.parametrize("line", [b"", b"{", b"[]", b'{"url":"\xff"}', b'{"x":' + b"[" * 100_000], ids=len)
def test_a_line_that_is_no_record_is_dropped(line):
    assert unpack(pack(HEAD, [line, PAGE], []), SITE) == Parcel(HEAD, (PAGE,))


@pytest.mark.parametrize(
    "fields",
    [
        {"verdict": "of-tomorrow"},
        {"status": None},
        {"status": 7},
        {"title": 5},
        {"size": 2**70},
        {"word_count": -1},
        {"modified": "2026-01-01T00:00:00"},
        {"modified": "0001-01-01T00:00:00+23:00"},
        {"headings": [{"level": 900, "text": "", "at": 0}]},
        {"duplicate_of": f"{SITE}/a"},
        {"hash": "a\x00"},
        {"links": ["javascript:alert(1)"]},
        {"links": ["/relative"]},
        {"links": [f"{SITE}/b#c"]},
        {"links": [f"{SITE}/a\r\nHost: x"]},
        {"links": [f"{SITE}/\x00"]},
        {"location": "file:///etc/passwd"},
        {"canonical": "http://EXAMPLE.org/"},
        {"refresh": ""},
        {"assets": ["http://0x7f.1/"]},
        {"anchors": [{"url": "http://", "text": ""}]},
    ],
    ids=str,
)
def test_a_faulty_record_means_use_http(fields):
    assert unpacked(**fields).records == (Record(f"{SITE}/x", verdict=USE_HTTP), PAGE)


def test_unknown_fields_are_ignored():
    assert unpacked(smell="sweet").records[0] == Record(f"{SITE}/x", 200)


@given(st.binary() | damaged(PACKED) | damaged(zstd.decompress(PACKED)).map(zstd.compress))
def test_any_bytes_are_malformed_or_give_sound_records_of_the_site(data):
    try:
        parcel = unpack(data, SITE)
    except Malformed:
        return
    assert all(record.url.startswith(SITE + "/") for record in parcel.records)
    assert unpack(pack(parcel.head, parcel.records, []), SITE).records == parcel.records
