"""A document as the catalog stores it: in pieces, so that a short summary loads little."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import msgpack, structs

from eros.core.compression import zstd
from eros.core.digest import OPENING_WORDS, Content, Digest
from eros.core.options import SummaryOptions
from eros.core.responses import Response

_CONTENT_PARTS = frozenset({"h1", "h2", "h3", "bold", "italic"})

# Making a compressor costs as much as a page does. Threads may share it, as each call makes a whole frame.
_compressor = zstd.ZstdCompressor(level=1)
_read_digest = msgpack.Decoder(Digest).decode
_read_content = msgpack.Decoder(Content).decode


class Document(NamedTuple):
    """`short_digest` is the digest without its inventory, and with only the opening of its content.

    `dates` are those that a sitemap or a news feed gives to its links.
    """

    links: bytes
    short_digest: bytes | None = None
    content: bytes | None = None
    inventory: bytes | None = None
    response: bytes | None = None
    dates: bytes | None = None


def document_of(
    links: Iterable[str], digest: Digest | None = None, response: Response | None = None
) -> Document:
    if not digest:
        return Document(packed(list(links)))
    content = digest.content
    short_digest = structs.replace(digest, content=content and _opening(content), packed_inventory=b"")
    return Document(
        packed(list(links)),
        msgpack.encode(short_digest),  # Every summary needs it; inflating it would be a quarter of the cost.
        packed(content) if content else None,
        _compressed(digest.packed_inventory),
        packed(response) if response else None,
    )


def packed(value: object) -> bytes:
    return _compressed(msgpack.encode(value))


def _compressed(data: bytes) -> bytes:
    return _compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def links_in(piece: bytes) -> list[str]:
    return msgpack.decode(zstd.decompress(piece), type=list[str])


def dates_in(piece: bytes) -> dict[str, str]:
    return msgpack.decode(zstd.decompress(piece), type=dict[str, str])


def markdown_in(piece: bytes) -> str | None:
    markdown: str | None = msgpack.decode(zstd.decompress(piece))
    return markdown


def response_in(piece: bytes) -> Response:
    return msgpack.decode(zstd.decompress(piece), type=Response)


def revalidated(piece: bytes, not_modified: Response) -> bytes:
    """A stored response with the headers of a 304. Age and Date were true of the earlier exchange alone."""
    old = response_in(piece)
    lasting = tuple(header for header in old.headers if header[0] not in ("age", "date"))
    return packed(structs.replace(old, headers=lasting).updated_by(not_modified))


def digest_in(short_digest: bytes, content: bytes | None = None, inventory: bytes | None = None) -> Digest:
    """As much of the digest as these pieces hold."""
    digest = _read_digest(short_digest)
    if content:
        digest = structs.replace(digest, content=_read_content(zstd.decompress(content)))
    if inventory:
        digest = structs.replace(digest, packed_inventory=zstd.decompress(inventory))
    return digest


def needs_content(options: SummaryOptions) -> bool:
    long = options.words is None or options.words > OPENING_WORDS
    return options.type != "L" and (long or not _CONTENT_PARTS.isdisjoint(options.parts))


def _opening(content: Content) -> Content:
    short = content.word_count <= len(content.word_ends)
    text = content.text if short else content.text[: content.word_ends[-1]]
    return structs.replace(content, text=text, headings=(), bold=(), italic=())
