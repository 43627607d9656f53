"""Reads an HTTP/1 reply as leniently as a browser, which h11 and llhttp do not. No I/O."""

import re
from collections.abc import Callable
from math import inf
from urllib.parse import quote

from eros.core.limits import KIB
from eros.core.responses import LATIN_1, Headers
from eros.fetch.errors import BadReply, FetchError

# Chromium's limit. It also covers interim replies, and the trailer.
_HEAD_BYTES = 256 * KIB
_MOST_HEADER_LINES = 1000
_SIZE_LINE_BYTES = 4 * KIB

_STATUS = re.compile(rb".{0,4}?HTTP(/1\.0)?\S*[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_FIELD = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.DOTALL)
_BLANKS = bytes.maketrans(b"\0\r\v\f", b"    ")
_VISIBLE = bytes(range(0x21, 0x7F))
_CHUNK_SIZE = re.compile(rb"\s*(?:0x)?0*([0-9a-f]{1,15})\s*(?:;.*)?", re.IGNORECASE | re.DOTALL)


class ReplyParser:
    """Parses one reply. `headers` is None until the head is whole."""

    def __init__(self) -> None:
        self.status = 0
        self.headers: Headers | None = None
        self.length = 0  # Of the body, if the reply states it.
        self.keeps_alive = False
        self._take_line: Callable[[bytes], None] | None = self._status_line
        self._partial = bytearray()
        self._room = _HEAD_BYTES
        self._fields: list[tuple[bytes, bytes]] = []
        self._header_lines = 0
        self._expected: float = 0  # The bytes of the body or chunk that are still to come.

    @property
    def is_complete(self) -> bool:
        return not (self._expected or self._take_line)

    def feed(self, data: bytes) -> bytes:
        """Returns the part of the body that is in `data`."""
        body, at, size = [], 0, len(data)
        while at < size:
            if self._expected:
                body.append(piece := data[at : at + int(min(self._expected, size))])
                at += len(piece)
                self._expected -= len(piece)
            elif self._take_line:
                end = data.find(b"\n", at) + 1
                line, at = data[at : end or size], end or size
                self._room -= len(line)
                if self._room < 0:
                    raise FetchError("the reply's headers are too long")
                if self._partial or not end:
                    self._partial += line
                    if not end:
                        break
                    line, self._partial = bytes(self._partial), bytearray()
                self._take_line(line.rstrip(b"\r\n"))
            else:  # Bytes beyond the end of a reply would be taken for the start of the next.
                self.keeps_alive = False
                break
        return b"".join(body)

    def finish(self) -> None:
        """The connection has ended. After the last chunk, nothing is missing."""
        if self.headers is None:
            raise BadReply("the server closed the connection without a reply")
        if self._expected != inf and self._take_line != self._trailer_line:
            raise BadReply("the body was cut off")
        self._expected, self._take_line, self.keeps_alive = 0, None, False

    def _status_line(self, line: bytes) -> None:
        if line := line.strip():
            if not (found := _STATUS.match(line)):
                raise BadReply("the reply is not HTTP")
            self.status, self.keeps_alive = int(found[2]), not found[1]
            self._fields = []
            self._take_line = self._header_line

    def _header_line(self, line: bytes) -> None:
        if not line:
            self._end_head()
            return
        self._header_lines += 1
        if self._header_lines > _MOST_HEADER_LINES:
            raise FetchError("the reply has too many headers")
        if found := _FIELD.match(line):
            self._fields.append((found[1].lower(), found[2]))
        elif line.startswith((b" ", b"\t")) and self._fields:
            name, value = self._fields.pop()
            self._fields.append((name, value + b" " + line.strip()))

    def _end_head(self) -> None:
        if self.status < 200:
            self._take_line = self._status_line
            return
        fields = _framed([(name, value.translate(_BLANKS).strip()) for name, value in self._fields])
        self.headers = _decoded(fields)
        if any(b"close" in _words(value) for name, value in fields if name == b"connection"):
            self.keeps_alive = False
        self._take_line, self._room = None, _SIZE_LINE_BYTES
        if self.status not in (204, 304):
            match fields[-1:]:
                case [(b"transfer-encoding", _)]:
                    self._take_line = self._size_line
                case [(b"content-length", length)]:
                    self._expected = self.length = int(length)
                case _:
                    self._expected = inf

    def _size_line(self, line: bytes) -> None:
        if line:
            if not (found := _CHUNK_SIZE.fullmatch(line)):
                raise BadReply("the body's chunks are malformed")
            self._expected, self._room = int(found[1], 16), _SIZE_LINE_BYTES
            if not self._expected:
                self._take_line, self._room = self._trailer_line, _HEAD_BYTES

    def _trailer_line(self, line: bytes) -> None:
        if not line:
            self._take_line = None


def _framed(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Leaves at most one header that says where the body ends, and puts it last."""
    kept = []
    framing: dict[bytes, list[bytes]] = {b"content-length": [], b"transfer-encoding": []}
    for name, value in fields:
        if name in framing:
            framing[name] += _words(value)
        else:
            kept.append((name, value))
    codings = framing[b"transfer-encoding"]
    kept += [(b"content-encoding", coding) for coding in codings if coding != b"chunked"]
    if b"chunked" in codings:
        return [*kept, (b"transfer-encoding", b"chunked")]
    lengths = {int(word) for word in framing[b"content-length"] if word.isdigit() and len(word) <= 20}
    if len(lengths) > 1:
        raise FetchError("the reply states two different lengths")
    return kept + [(b"content-length", b"%d" % length) for length in lengths]


def _words(value: bytes) -> list[bytes]:
    return [*map(bytes.strip, value.lower().split(b","))]


def _decoded(fields: list[tuple[bytes, bytes]]) -> Headers:
    headers = []
    for name, value in fields:
        try:
            headers.append((name.decode(), value.decode()))
        except UnicodeDecodeError:
            if name == b"location":  # A redirect must lead to the very bytes that it named.
                headers.append(("location", quote(value, _VISIBLE)))
            else:
                headers += (name.decode(), value.decode("latin-1")), (LATIN_1, name.decode())
    return tuple(headers)
