"""What kind of thing a response holds, from its label, its name and its first bytes."""

import re
import zlib

from eros.core import urls
from eros.core.responses import Response

HTML = "text/html"
XHTML = "application/xhtml+xml"
TEXT = "text/plain"
MARKDOWN = "text/markdown"
CSS = "text/css"
XML = "application/xml"
PDF = "application/pdf"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
ODT = "application/vnd.oasis.opendocument.text"
EPUB = "application/epub+zip"
_GZIP = "application/gzip"
_ZIP = "application/zip"
_UNKNOWN = "application/octet-stream"

_BY_EXTENSION = {
    "html": HTML,
    "htm": HTML,
    "xhtml": XHTML,
    "txt": TEXT,
    "md": MARKDOWN,
    "markdown": MARKDOWN,
    "xml": XML,
    "rss": XML,
    "atom": XML,
    "pdf": PDF,
    "docx": DOCX,
    "odt": ODT,
    "epub": EPUB,
}
DOCUMENTS = frozenset(_BY_EXTENSION.values())
_PACKAGES = frozenset({DOCX, ODT, EPUB})
BINARY_DOCUMENTS = _PACKAGES | {PDF}

# Servers differ in what they call one thing, and a record must not.
_SYNONYMS = {
    "text/x-markdown": MARKDOWN,
    "text/xml": XML,
    "application/rss+xml": XML,
    "application/x-rss+xml": XML,
    "application/atom+xml": XML,
    "application/rdf+xml": XML,
    "application/x-pdf": PDF,
    "application/x-gzip": _GZIP,
    "application/x-zip-compressed": _ZIP,
    "application/unknown": _UNKNOWN,
    "application/download": _UNKNOWN,
    "application/x-download": _UNKNOWN,
    "application/force-download": _UNKNOWN,
    "binary/octet-stream": _UNKNOWN,
    "unknown/unknown": _UNKNOWN,
}
# Under no useful label, these are not worth a download to see what they are.
_BINARY_NAME = re.compile(
    r"7z|aac|apk|avif?|bin|bmp|bz2|deb|dll|dmg|eot|exe|flac|gif|gz|ico|img|iso|jar|jpe?g|m4[av]|mkv|mov"
    r"|mp[34]|msi|og[gv]|otf|pkg|png|rar|rpm|so|tar|tgz|tiff?|ttf|wasm|wav|web[mp]|whl|woff2?|xz|zip|zst"
)
_ESSENCE = re.compile(r"[a-z\d][\w.+-]*/[\w.+-]+", re.ASCII)

GZIP_LAYERS = 3
_SNIFFED_BYTES = 1445  # as the MIME Sniffing Standard has it
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_PROLOGUE = r"(?isa)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*+"
_WHOLE_PAGE = re.compile(_PROLOGUE + r"<(!doctype\s+html|html)[\s>]")
_PIECE_OF_PAGE = re.compile(
    _PROLOGUE + r"<(head|meta|link|base|title|script|style|body|main|header|nav|div|table|p|h1|a|b|br)[\s>]"
)
_LISTING = re.compile(
    _PROLOGUE + r"(?:(?:<\?[^>]*>|<!doctype[^>]*>|<!--.*?-->)\s*)*+"
    r"<((\w+:)?(urlset|sitemapindex|rss|feed)|rdf:RDF)[\s>]"
)
JSON_FEED = re.compile(r'(?s)\s*+\{.{0,8000}?"version"\s*:\s*"https?:[\\/]+jsonfeed\.org')
# The last line may be cut short.
_URL_LINES = re.compile(
    r"(?i)\s*+(?:#[^\r\n]*+\s*+)*+https?://\S++(?![ \t]+\S)(?:\s*+(?:https?://|#)[^\r\n]*+)*+\s*+[htps:/]{0,7}"
)
_LISTING_LABEL = re.compile(
    r"text/plain|(application|text)/(x-)?(xml|rss|atom|rdf|feed|sitemap|gzip|gunzip).*"
)
_LISTING_NAME = re.compile(r"sitemap|(\.(xml|txt|rss|atom|rdf)(\.gz)?|feed(/|\.json)?)$", re.IGNORECASE)


def type_of_file(name: str) -> str | None:
    """The type of a document with this file name; None if it is no kind that we read."""
    _, dot, ending = name.rpartition(".")
    return _BY_EXTENSION.get(ending.lower()) if dot else None


def wanted(head: Response) -> bool:
    """Whether the body that follows this status and these headers may be worth reading."""
    label = _label(head)
    if not 200 <= head.status < 300:
        return head.status in (401, 403, 429, 503) and label == HTML  # It may be a challenge.
    if label in (_UNKNOWN, _ZIP, _GZIP) and (_named(head) or _is_packed_listing(head)):
        return True
    if label == _UNKNOWN:
        return not _BINARY_NAME.fullmatch(urls.extension(head.url))
    return label in DOCUMENTS


def may_be_listing(head: Response) -> bool:
    """Whether a sitemap or a news feed may follow this status and these headers."""
    if head.status != 200:
        return False
    label, path = _label(head), urls.path(head.url)
    if label == _UNKNOWN and not _BINARY_NAME.fullmatch(urls.extension(head.url)):
        return True
    is_archive = path.lower().endswith((".tar.gz", ".tgz"))
    return not is_archive and bool(_LISTING_LABEL.fullmatch(label) or _LISTING_NAME.search(path))


def is_listing(response: Response) -> bool:
    """Whether the body opens as a sitemap or a news feed does: in XML, in JSON, or with a URL to a line."""
    start = response.body[: 8 * _SNIFFED_BYTES]
    try:
        for _ in range(GZIP_LAYERS):
            if start.startswith(b"\x1f\x8b"):
                start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, 8 * _SNIFFED_BYTES)
    except zlib.error:
        return False
    opening = _as_ascii(start)
    return bool(_LISTING.match(opening) or JSON_FEED.match(opening) or _URL_LINES.fullmatch(opening))


def kind_of(response: Response) -> str:
    """The media type, which is the label's unless that says nothing or the bytes plainly contradict it."""
    label = _label(response)
    if not response.body or label not in {*DOCUMENTS, _UNKNOWN, _ZIP, _GZIP}:
        return label
    opening = _as_ascii(response.body[:_SNIFFED_BYTES])
    is_plain_file = label in (TEXT, MARKDOWN, _UNKNOWN) and _named(response) in (TEXT, MARKDOWN)
    if _WHOLE_PAGE.match(opening) and not is_plain_file:
        return XHTML if label == XHTML else HTML
    if _LISTING.match(opening) and not is_plain_file:
        return XML
    return _binary_kind(response, label, opening) or _text_kind(response, label, opening)


def _as_ascii(start: bytes) -> str:
    """Markup is ASCII in every encoding but UTF-16, where it is ASCII among NULs."""
    return start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").decode("latin-1")


def _binary_kind(response: Response, label: str, opening: str) -> str | None:
    from xtractmime import extract_mime  # type: ignore[import-untyped]

    start = response.body[:_SNIFFED_BYTES]
    essence = (extract_mime(start) or b"").decode()
    signature = _SYNONYMS.get(essence, essence)
    if signature == PDF or (label == PDF and "%PDF-" in opening):
        return PDF
    if signature == _ZIP:
        claimed = next((kind for kind in (label, _named(response)) if kind in _PACKAGES), _ZIP)
        return _kind_of_package(response.body) or claimed
    if signature == _GZIP:
        return XML if label == XML or _is_packed_listing(response) else _GZIP
    # "BM" or "ID3" can also open a sentence, and a text may hold a few stray control characters.
    if signature in (HTML, XML, TEXT) or not (controls := _CONTROL.findall(start)):
        return None
    return None if signature == _UNKNOWN and len(controls) < 5 + len(start) // 20 else signature


def _text_kind(response: Response, label: str, opening: str) -> str:
    named, extension = _named(response), urls.extension(response.url)
    if label in (TEXT, _UNKNOWN) and named in (TEXT, MARKDOWN):
        return named
    if label in (HTML, XHTML, TEXT, MARKDOWN, XML):
        return label
    if named == HTML or _PIECE_OF_PAGE.match(opening):
        return HTML
    if extension == "css":
        return CSS
    # An ending that we do not know may be that of a script, a key or a table.
    return _UNKNOWN if extension else TEXT


def _label(response: Response) -> str:
    """The essence of Content-Type. Of several, browsers take the last."""
    for value in reversed(response.header_values("content-type")):
        if essence := _ESSENCE.search(value.partition(";")[0].lower()):
            return _SYNONYMS.get(essence[0], essence[0])
    return _UNKNOWN


def _named(response: Response) -> str | None:
    return _BY_EXTENSION.get(urls.extension(response.url))


def _is_packed_listing(response: Response) -> bool:
    return urls.path(response.url).lower().endswith(".xml.gz")


def _kind_of_package(body: bytes) -> str | None:
    """ODT and EPUB open with their type, uncompressed; a ZIP file ends with the names of its members."""
    for kind in ODT, EPUB:
        if b"mimetype" + kind.encode() in body[:200]:
            return kind
    return DOCX if b"word/document.xml" in body[-65536:] else None
