"""The one-line request that a person types into netcat, and its plain answers."""

from base64 import b64encode
from collections.abc import Iterator

from w3lib.encoding import html_to_unicode

from eros.core import urls
from eros.core.addresses import Address
from eros.core.options import SummaryOptions
from eros.core.records import NOT_MODIFIED, USE_HTTP, Record
from eros.core.text import printable
from eros.protocol.fields import Malformed
from eros.protocol.messages import DATAGRAM_BYTES, DESTINATION_PORT
from eros.protocol.parcel import unpack
from eros.protocol.requests import Request, read_options

# Every datagram of an answer repeats the URL.
_URL_LENGTH = 600
# Nothing paces an answer, or repeats what is lost of it.
_ANSWER_DATAGRAMS = 1000

_FORM = "u#ADDRESS[:PORT] RESOURCE TYPE KEYWORDS WORDS PARTS [DATE]"


def is_line(data: bytes) -> bool:
    return data.startswith(b"u#")


def destination(data: bytes) -> Address:
    """Where the answer goes, even if that is an error in the rest of the line. Raises Malformed."""
    first = _words(data)[0]
    try:
        return Address.parse(first.removeprefix("u#"), DESTINATION_PORT)
    except ValueError:
        raise Malformed(f"{first!r} is not u#ADDRESS[:PORT], with a numeric address") from None


def parse(data: bytes, site: str) -> Request:
    """Raises Malformed, with a reason to send back."""
    words = _words(data)
    if len(words) not in (6, 7):
        raise Malformed(f"a request is {_FORM}")
    _, resource, *wanted = words
    url = urls.resolve(site + "/", site + resource if resource.startswith("/") else resource)
    if url is None or not url.startswith(site + "/"):
        raise Malformed(f"{resource!r} is not on {site}")
    if len(url) > _URL_LENGTH:
        raise Malformed(f"the URL is over {_URL_LENGTH} characters")
    options = read_options(*wanted)
    return Request(site, options=options, urls=(urls.without_fragment(url),))


def error(reason: str) -> bytes:
    return _whole_characters(f"ERROR {printable(reason)}".encode(), DATAGRAM_BYTES - 1) + b"\n"


def render_parcel(data: bytes, request: Request) -> list[bytes]:
    """For a worker, since it unpacks and decodes a whole document."""
    records = unpack(data, request.site).records
    return render(records[0] if records else Record(request.urls[0], verdict=USE_HTTP), request.options)


def render(record: Record, options: SummaryOptions) -> list[bytes]:
    """The datagrams that answer a line which asked for this record with these options."""
    url = record.url
    if record.verdict == NOT_MODIFIED:
        return _datagrams(f"TEXTO {url}", "status: not modified\n")
    if record.verdict:
        return [error(f"use HTTP for {url}")]
    if (record.status or 0) >= 400:
        return [error(f"{record.status} {url}")]
    texts = answers(record, options)
    answer = [datagram for kind, text in texts.items() for datagram in _datagrams(f"{kind} {url}", text)]
    if len(answer) > _ANSWER_DATAGRAMS:
        return [error(f"the answer is over {_ANSWER_DATAGRAMS} datagrams: use HTTP for {url}")]
    return answer


def answers(record: Record, options: SummaryOptions) -> dict[str, str]:
    """The text that follows the first line, for LINKS and for TEXTO."""
    texts = {}
    if options.type != "C" and not record.location:
        texts["LINKS"] = "".join(f"{link}\n" for link in record.links or ())
    if options.type != "L" or record.location:
        lines = (f"{name}: {printable(str(value))}\n" for name, value in _fields(record) if value)
        texts["TEXTO"] = "".join(lines) + _document(record)
    return texts


def _words(data: bytes) -> list[str]:
    if len(data) > DATAGRAM_BYTES:
        raise Malformed(f"a request is over {DATAGRAM_BYTES} bytes")
    return data.decode(errors="replace").split() or [""]


def _fields(record: Record) -> Iterator[tuple[str, object]]:
    for name in ("status", "location", "skipped", "content_type", "size", "hash", "lang", "title"):
        yield name, getattr(record, name)
    yield "modified", record.modified and record.modified.isoformat()
    yield "description", record.description
    yield "robots", ", ".join(record.robots or ())
    yield "canonical", record.canonical
    yield "refresh", record.refresh
    yield from (("meta", f"{name}={value}") for name, value in (record.meta or {}).items())
    yield from ((f"h{heading.level}", heading.text) for heading in record.headings or ())
    for name in ("bold", "italic", "nofollow", "ids", "assets"):
        yield from ((name, value) for value in getattr(record, name) or ())
    yield from (("anchor", f"{anchor.url} {anchor.text}") for anchor in record.anchors or ())
    yield from (("header", f"{name}: {value}") for name, value in record.headers or ())
    yield "keywords", ", ".join(record.keywords or ())
    yield "text", " ".join((record.text or "").split())


def _document(record: Record) -> str:
    """Type T's document, after a blank line: as text if it is text, else in base64."""
    if record.body is None:
        return ""
    kind = record.content_type or ""
    if not (kind.startswith("text/") or kind.endswith("xml")):
        return f"encoding: base64\n\n{b64encode(record.body).decode()}\n"
    return "\n" + html_to_unicode(dict(record.headers or ()).get("content-type"), record.body)[1]


def _datagrams(start: str, text: str) -> list[bytes]:
    """Cuts between lines where it can. Stops short once the answer is too long to be sent."""
    room = DATAGRAM_BYTES - len(f"{start} {_ANSWER_DATAGRAMS}/{_ANSWER_DATAGRAMS}\n")
    data, at = text.encode(), 0
    parts: list[bytes] = []
    while len(data) - at > room and len(parts) < _ANSWER_DATAGRAMS:
        part = _whole_characters(data[at : at + room], room)
        parts.append(part[: part.rfind(b"\n") + 1] or part)
        at += len(parts[-1])
    if not parts:
        return [f"{start}\n".encode() + data]
    parts.append(data[at:])
    return [f"{start} {number}/{len(parts)}\n".encode() + part for number, part in enumerate(parts, 1)]


def _whole_characters(data: bytes, limit: int) -> bytes:
    return data[:limit].decode(errors="ignore").encode()
