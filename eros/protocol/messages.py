"""Every datagram of the full protocol, to and from bytes."""

import re
import secrets
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from eros.core.addresses import Address
from eros.protocol.fields import Fields, Malformed, write_fields

VERSION = "EROS/1"
SERVER_PORT = 2100
DESTINATION_PORT = 2200

# With its UDP and IP headers this passes the smallest link that IPv6 allows, unfragmented.
DATAGRAM_BYTES = 1200
# What is left of a datagram after the longest head that a chunk can have.
CHUNK_BYTES = 1156
# Bounds the burst that one datagram can draw from a server.
PULL_CHUNKS = 64
TOKEN_LENGTH = 32

KEY = "[A-Za-z0-9_-]{43}"
_TOKEN = f"[!-~]{{1,{TOKEN_LENGTH}}}"
_TAG = "[0-9a-f]{16}"
_NUMBER = "[0-9]{1,18}"
_RANGE = "[0-9]{1,5}(-[0-9]{1,5})?"

_START = re.compile(rb"EROS/([0-9]{1,4}) ([A-Z]+) ([0-9a-f]{32})\n")
_CHUNK = re.compile(rb"EROS/1 CHUNK ([0-9a-f]{16})\nIndex: ([0-9]{1,5})\n\n")


class RefusalReason(StrEnum):
    """Why a server refuses. A refusal with a Retry-After is waited out; one without is final."""

    BUSY = "busy"
    RATE = "rate"
    UNAVAILABLE = "unavailable"
    KEY = "unknown-key"
    UNSEALED = "unsealed"
    SITE = "unknown-site"
    FORBIDDEN = "forbidden"
    MALFORMED = "malformed"


class Ask(Struct, frozen=True):
    """`body` is an encoded Request, sealed if there is a `key`. It may be empty when there is no token."""

    id: str
    token: str | None = None
    key: str | None = None
    destination: Address | None = None
    body: bytes = b""


class Pull(Struct, frozen=True):
    id: str
    token: str | None
    tag: str
    chunks: tuple[int, ...]


class Done(Struct, frozen=True):
    id: str
    token: str | None


class Token(Struct, frozen=True):
    id: str
    token: str


class Queued(Struct, frozen=True):
    id: str
    retry_after: int


class Ready(Struct, frozen=True):
    id: str
    tag: str
    size: int


class Refused(Struct, frozen=True):
    id: str
    reason: str
    retry_after: int | None = None


class Versions(Struct, frozen=True):
    id: str
    versions: str = "1"


class Chunk(Struct, frozen=True, gc=False):
    """It carries its parcel's tag and no id, which would cost three bytes in every hundred."""

    tag: str
    index: int
    data: bytes


Reply = Token | Queued | Ready | Refused | Versions | Chunk
Message = Ask | Pull | Done | Reply


class OtherVersion(Malformed):
    """An ASK in a version that we do not speak. Its sender is owed `Versions(id)`."""

    def __init__(self, id: str) -> None:
        super().__init__("unknown version")
        self.id = id


def new_id() -> str:
    return secrets.token_hex(16)


def new_tag() -> str:
    return secrets.token_hex(8)


def encode(message: Message) -> bytes:
    fields: dict[str, object]
    body = b""
    match message:
        case Chunk(tag, index, data):
            return b"EROS/1 CHUNK %b\nIndex: %d\n\n%b" % (tag.encode(), index, data)
        case Ask(_, token, key, destination, body):
            fields = {"Token": token, "Key": key, "Destination": destination}
        case Pull(_, token, tag, chunks):
            fields = {"Token": token, "Tag": tag, "Chunks": _write_ranges(chunks)}
        case Done(_, token) | Token(_, token):
            fields = {"Token": token}
        case Queued(_, wait):
            fields = {"Retry-After": wait}
        case Ready(_, tag, size):
            fields = {"Tag": tag, "Size": size}
        case Refused(_, reason, maybe_wait):
            fields = {"Reason": reason, "Retry-After": maybe_wait}
        case Versions(_, versions):
            fields = {"Versions": versions}
    start = f"{VERSION} {type(message).__name__.upper()} {message.id}\n"
    return start.encode() + write_fields(fields.items()) + b"\n" + body


def decode(data: bytes) -> Message:
    """Raises Malformed, which calls for no answer unless it is an OtherVersion."""
    if len(data) > DATAGRAM_BYTES:
        raise Malformed(f"a datagram is over {DATAGRAM_BYTES} bytes")
    if chunk := _CHUNK.match(data):
        return Chunk(chunk[1].decode(), int(chunk[2]), data[chunk.end() :])
    if not (start := _START.match(data)):
        raise Malformed("not an EROS datagram")
    version, verb, id = (part.decode() for part in start.groups())
    if version != "1" and verb != "VERSIONS":
        raise OtherVersion(id) if verb == "ASK" else Malformed("unknown version")
    head, blank, body = data.partition(b"\n\n")
    if not blank:
        raise Malformed("the blank line is missing")
    return _message(verb, id, Fields(head[start.end() :]), body)


def _message(verb: str, id: str, fields: Fields, body: bytes) -> Message:
    match verb:
        case "ASK":
            destination = _read_address(fields.optional("Destination"))
            return Ask(id, fields.optional("Token", _TOKEN), fields.optional("Key", KEY), destination, body)
        case "PULL":
            chunks = _read_ranges(fields.required("Chunks", f"{_RANGE}(,{_RANGE})*"))
            return Pull(id, fields.optional("Token", _TOKEN), fields.required("Tag", _TAG), chunks)
        case "DONE":
            return Done(id, fields.optional("Token", _TOKEN))
        case "TOKEN":
            return Token(id, fields.required("Token", _TOKEN))
        case "QUEUED":
            return Queued(id, int(fields.required("Retry-After", _NUMBER)))
        case "READY":
            return Ready(id, fields.required("Tag", _TAG), int(fields.required("Size", _NUMBER)))
        case "REFUSED":
            wait = fields.optional("Retry-After", _NUMBER)
            return Refused(id, fields.required("Reason", ".{1,200}"), int(wait) if wait else None)
        case "VERSIONS":
            return Versions(id, fields.required("Versions", "[0-9, ]{1,200}"))
    raise Malformed("unknown verb")


def _read_address(text: str | None) -> Address | None:
    try:
        return None if text is None else Address.parse(text, DESTINATION_PORT)
    except ValueError:
        raise Malformed("Destination is not an address") from None


def _write_ranges(numbers: tuple[int, ...]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _read_ranges(text: str) -> tuple[int, ...]:
    numbers: list[int] = []
    for run in text.split(","):
        first, _, last = run.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not 0 < len(span) <= PULL_CHUNKS - len(numbers):
            raise Malformed(f"a pull asks for 1 to {PULL_CHUNKS} chunks")
        numbers += span
    return tuple(numbers)
