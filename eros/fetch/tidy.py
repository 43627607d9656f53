"""Rewrites a reply that a browser would take as one that h11 will. No I/O."""

import re
from collections.abc import Callable

from eros.core.limits import KIB
from eros.fetch.errors import BadReply, FetchError

# Chromium's limit. It also covers interim replies, and the trailer.
HEAD_BYTES = 256 * KIB
_MOST_HEADER_LINES = 1000
_SIZE_LINE_BYTES = 4 * KIB

_STATUS = re.compile(rb".{0,4}?HTTP(/1\.0)?\S*[ \t]+([1-9]\d\d)(?!\d)", re.IGNORECASE)
_FIELD = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.DOTALL)
_FOR_H11 = frozenset({b"connection", b"content-length", b"transfer-encoding"})
_BLANKS = bytes.maketrans(b"\0\r\v\f", b"    ")
_CHUNK_SIZE = re.compile(rb"\s*(?:0x)?0*([0-9a-f]{1,15})\s*(?:;.*)?", re.IGNORECASE | re.DOTALL)


class Tidier:
    """A filter for one reply. It mends the head and the chunk sizes, and passes the body through.

    All of the headers are kept in `headers`. Only those that h11 acts on are passed, to be parsed again.
    """

    def __init__(self) -> None:
        self.headers: list[tuple[bytes, bytes]] = []
        self._take_line: Callable[[bytes], bytes] | None = self._status_line
        self._partial = bytearray()
        self._room = HEAD_BYTES
        self._version = self._status = b""
        self._fields: list[list[bytes]] = []
        self._header_lines = 0
        self._chunk_left = 0

    def feed(self, data: bytes) -> bytes:
        output, at = [], 0
        while self._take_line and at < len(data):
            if self._chunk_left:
                piece = data[at : at + self._chunk_left]
                at += len(piece)
                self._chunk_left -= len(piece)
                output += [piece, b"" if self._chunk_left else b"\r\n"]
                continue
            end = data.find(b"\n", at) + 1 or len(data)
            line, at = data[at:end], end
            self._room -= len(line)
            if self._room < 0:
                raise FetchError("the reply's headers are too long")
            if not line.endswith(b"\n"):
                self._partial += line
                continue
            if self._partial:
                line = bytes(self._partial) + line
                self._partial.clear()
            output.append(self._take_line(line.rstrip(b"\r\n")))
        return b"".join([*output, data[at:]])

    def finish(self) -> bytes:
        """What the end of the connection implies: after the last chunk, nothing is missing."""
        return b"\r\n" if self._take_line == self._trailer_line else b""

    def _status_line(self, line: bytes) -> bytes:
        if line := line.strip():
            if not (found := _STATUS.match(line)):
                raise BadReply("the reply is not HTTP")
            self._version, self._status = b"1.0" if found[1] else b"1.1", found[2]
            self._fields = []
            self._take_line = self._header_line
        return b""

    def _header_line(self, line: bytes) -> bytes:
        if not line:
            return self._head()
        self._header_lines += 1
        if self._header_lines > _MOST_HEADER_LINES:
            raise FetchError("the reply has too many headers")
        if found := _FIELD.match(line):
            self._fields.append([found[1].lower(), found[2]])
        elif line.startswith((b" ", b"\t")) and self._fields:
            self._fields[-1][1] += b" " + line.strip()
        return b""

    def _head(self) -> bytes:
        if self._status.startswith(b"1"):
            self._take_line = self._status_line
            return b""
        self.headers = _framed([(name, value.translate(_BLANKS).strip()) for name, value in self._fields])
        fields = [field for field in self.headers if field[0] in _FOR_H11]
        chunked = (b"transfer-encoding", b"chunked") in fields and self._status not in (b"204", b"304")
        self._take_line = self._size_line if chunked else None
        self._room = _SIZE_LINE_BYTES
        lines = [b"HTTP/%s %s" % (self._version, self._status), *map(b": ".join, fields)]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def _size_line(self, line: bytes) -> bytes:
        if not line:
            return b""
        if not (found := _CHUNK_SIZE.fullmatch(line)):
            raise BadReply("the body's chunks are malformed")
        self._chunk_left = int(found[1], 16)
        self._room = _SIZE_LINE_BYTES
        if not self._chunk_left:
            self._take_line, self._room = self._trailer_line, HEAD_BYTES
        return found[1] + b"\r\n"

    def _trailer_line(self, line: bytes) -> bytes:
        if line:
            return b""
        self._take_line = None
        return b"\r\n"


def _framed(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Leaves at most one header that says where the body ends."""
    kept = []
    framing: dict[bytes, list[bytes]] = {b"content-length": [], b"transfer-encoding": []}
    for name, value in fields:
        if name in framing:
            framing[name] += [word.strip() for word in value.lower().split(b",")]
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
