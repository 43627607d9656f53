"""The answer to one request: a head and many records, as compressed JSON lines."""

import re
import zlib
from collections.abc import Iterable, ValuesView
from io import BytesIO
from itertools import islice
from typing import Literal

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from eros.core.compression import zstd
from eros.core.limits import DATA_DEPTH, KIB, MIB, URL_LENGTH
from eros.core.options import Selectors, SummaryOptions
from eros.core.records import AVOID, NOT_MODIFIED, USE_HTTP, Record, read_record
from eros.core.urls import is_serialized, without_anchor
from eros.protocol.fields import Malformed
from eros.protocol.requests import CURSOR

# Before compression. A server stops adding records at the first figure when a feed starts, so that results
# show early, and later at the second, past which a parcel compresses no better.
FIRST_BYTES = 256 * KIB
FULL_BYTES = 4 * MIB
# Room for a 15 MB document in base64, with its text. A larger record is answered "use HTTP".
RECORD_BYTES = 27 * MIB
# A receiver refuses a parcel that is larger, as sent or as unpacked, or that has more records.
PARCEL_BYTES = 32 * MIB
PARCEL_RECORDS = 100_000

# What a JSON number holds exactly in any language, and any database can store.
_NUMBERS = range(2**53)
# Those whose times can be told in any zone.
_YEARS = range(2, 9999)
_UNREADABLE = (DecodeError, UnicodeError, RecursionError)

End = Literal["more", "done", "truncated"]


class ParcelHead(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """`options` are the ones honoured. Only a parcel of the feed has `cursor`, `reset` and `end`."""

    site: str
    options: SummaryOptions
    selectors: Selectors = Selectors()
    summarizer: int
    cursor: str | None = None
    reset: bool = False
    end: End | None = None
    gateway: bool = False  # The server has one, so the site's robots should reach it.


class Outline(Struct, frozen=True):
    """Enough of a parcel to ask for the next. `sample` has its first URL and its last."""

    cursor: str | None = None
    end: End | None = None
    records: int = 0
    sample: tuple[str, ...] = ()


class Parcel(Struct, frozen=True):
    head: ParcelHead
    records: tuple[Record, ...]

    @property
    def outline(self) -> Outline:
        ends = self.records[:1] + self.records[-1:]
        return Outline(self.head.cursor, self.head.end, len(self.records), tuple(each.url for each in ends))


class _Named(Struct):
    url: str


class _PageUrls(dict[str, str]):
    """Gives each sound URL of a page back, and raises KeyError for any other.

    A site's pages share most of their links, and each is thus checked once, and held once.
    """

    def __missing__(self, url: str) -> str:
        if not is_serialized(url) or ("#" in url and without_anchor(url) != url):
            raise KeyError(url)
        self[url] = url
        return url


def pack(head: ParcelHead, records: Iterable[Record | bytes], encodings: Iterable[str]) -> bytes:
    """A record may be given as its JSON already, without a newline."""
    lines = (record if isinstance(record, bytes) else json.encode(record) for record in records)
    text = b"\n".join([json.encode(head), *lines, b""])
    if "zstd" not in encodings:
        return zlib.compress(text, wbits=31)
    parameter = zstd.CompressionParameter
    options: dict[int, int] = {parameter.compression_level: 9, parameter.checksum_flag: 1}
    if head.options.words is None:  # Whole texts are where the bytes are, and a longer search saves up to 4%.
        options |= {parameter.search_log: 6, parameter.min_match: 6}
    else:  # This takes under half the time, for 1% more bytes.
        options |= {parameter.strategy: zstd.Strategy.greedy, parameter.hash_log: 19}
        options |= {parameter.search_log: 5, parameter.min_match: 6}
    return zstd.compress(text, options=options)


def unpack(data: bytes, site: str) -> Parcel:
    """Raises Malformed. Every record that comes out is of `site`, and every URL in it is safe to act on."""
    lines = BytesIO(_inflate(data))
    head = _read_head(lines.readline(), site)
    pages, others = _PageUrls(), set[str]()
    read = [_read(line, site, pages, others) for line in islice(lines, PARCEL_RECORDS)]
    if lines.read(1):
        raise Malformed(f"a parcel has over {PARCEL_RECORDS:,} records")
    return Parcel(head, tuple(record for record in read if record is not None))


def _inflate(data: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=31) if data.startswith(b"\x1f\x8b") else zstd.ZstdDecompressor()
    try:
        text = inflater.decompress(data, PARCEL_BYTES + 1)
    except (zlib.error, zstd.ZstdError):
        raise Malformed("a parcel is damaged") from None
    if len(text) > PARCEL_BYTES:
        raise Malformed(f"a parcel unpacks to over {PARCEL_BYTES // MIB} MiB")
    if not inflater.eof or inflater.unused_data:
        raise Malformed("a parcel is not one whole frame")
    return text


def _read_head(line: bytes, site: str) -> ParcelHead:
    try:
        head = json.decode(line, type=ParcelHead)
    except _UNREADABLE:
        raise Malformed("a parcel has no readable head") from None
    if head.site != site:
        raise Malformed("a parcel is for another site")
    if head.cursor is not None and not re.fullmatch(CURSOR, head.cursor):
        raise Malformed("a parcel has a bad cursor")
    return head


def _read(line: bytes, site: str, pages: _PageUrls, others: set[str]) -> Record | None:
    """A faulty record becomes "use HTTP": were it left out, the cursor would pass its page for good."""
    try:
        record = read_record(line)
    except _UNREADABLE:
        try:
            record = Record(json.decode(line, type=_Named).url, verdict=USE_HTTP)
        except _UNREADABLE:
            return None
    try:
        url = pages[record.url]
    except KeyError:
        return None
    if not url.startswith(site + "/") or len(url) > URL_LENGTH:
        return None
    try:
        links = record.links and tuple(map(pages.__getitem__, record.links))
    except KeyError:
        return Record(url, verdict=USE_HTTP)
    is_sound = _has_sound_values(record) and _has_sound_urls(record, others)
    return replace(record, url=url, links=links) if is_sound else Record(url, verdict=USE_HTTP)


def _has_sound_values(record: Record) -> bool:
    return (
        record.verdict in (None, USE_HTTP, NOT_MODIFIED, AVOID)
        and (record.verdict is not None if record.status is None else 100 <= record.status <= 999)
        and (record.size or 0) in _NUMBERS
        and (record.word_count or 0) in _NUMBERS
        and (not (modified := record.modified) or (modified.tzinfo is not None and modified.year in _YEARS))
        and (
            not record.headings
            or all(1 <= each.level <= 6 and each.at in _NUMBERS for each in record.headings)
        )
        and record.duplicate_of is None
        and record.fields is None
        and (not record.data or _is_shallow(record.data))
        and (record.hash or "").isprintable()  # It is stored as text, where PostgreSQL takes no NUL.
    )


def _is_shallow(data: Iterable[object]) -> bool:
    level = list(data)
    for _ in range(DATA_DEPTH):
        holders = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for holder in holders if isinstance(holder, list | ValuesView) for value in holder]
    return not any(isinstance(each, dict | list) for each in level)


def _has_sound_urls(record: Record, sound: set[str]) -> bool:
    """Those other than its own and its `links`. The ones that have passed are remembered in `sound`."""
    named = {url for url in (record.location, record.canonical, record.refresh) if url is not None}
    if record.nofollow or record.assets or record.previews or record.anchors:
        named.update(record.nofollow or (), record.assets or (), record.previews or ())
        named.update(anchor.url for anchor in record.anchors or ())
    if is_sound := all(map(is_serialized, named - sound)):
        sound |= named
    return is_sound
