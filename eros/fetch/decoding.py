"""Undoes content codings in small steps, so that the caller can stop or rest between any two. No I/O."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import brotli  # type: ignore[import-untyped]

from eros.core.compression import zstd
from eros.core.limits import KIB
from eros.fetch.errors import BadReply, FetchError, TooLarge

ACCEPTED = "gzip, deflate, br, zstd"

_KNOWN = frozenset({"gzip", "x-gzip", "deflate", "br", "zstd"})
_MOST_CODINGS = 3
_STEP = 256 * KIB
_MAGIC_BYTES = 4
_GZIP = b"\x1f\x8b"
_GZIP_FOOTER_BYTES = 8
_GZIP_HEADER_BYTES = 128 * KIB
_ZSTD = b"\x28\xb5\x2f\xfd"
# zstd's default lets a frame ask for a window of 128 MiB; RFC 9659 allows the web 8.
_ZSTD_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 25}


def codings(values: Iterable[str]) -> list[str]:
    """The codings in Content-Encoding headers. Like a browser, we pass over `none`, `utf-8` and the like."""
    names = (name.strip() for value in values for name in value.lower().split(","))
    return [name for name in names if name in _KNOWN]


class Decoder:
    """Raises TooLarge once the body passes `limit` as sent, or with any of its codings undone."""

    def __init__(self, names: list[str], limit: int) -> None:
        if len(names) > _MOST_CODINGS:
            raise FetchError(f"the body is compressed more than {_MOST_CODINGS} times over")
        self._layers = [_Coding(name) for name in reversed(names)]
        self._sizes = [0] * (len(names) + 1)
        self.limit = limit

    def feed(self, data: bytes, depth: int = 0) -> Iterator[bytes]:
        """Yields once for each step of work, even if it gave nothing."""
        if depth == len(self._layers):
            yield data
        else:
            for piece in self._layers[depth].feed(data):
                yield from self.feed(piece, depth + 1)
        self._sizes[depth] += len(data)
        if self._sizes[depth] > self.limit:
            raise TooLarge(self.limit)

    def finish(self) -> Iterator[bytes]:
        for depth, layer in enumerate(self._layers, 1):
            for piece in layer.finish():
                yield from self.feed(piece, depth)


class _Frame(ABC):
    """Compressed data that marks its own end. `unused_data` is what came after that."""

    eof = False
    unused_data = b""

    @abstractmethod
    def expand(self, data: bytes) -> Iterator[bytes]: ...


class _Coding:
    """One coding: a series of frames, each known by its first bytes."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._frame: _Frame | None = None
        self._first = True
        self._skip = 0
        self._held = b""

    def feed(self, data: bytes, least: int = _MAGIC_BYTES) -> Iterator[bytes]:
        data, self._held = self._held + data, b""
        while data:
            if self._frame is None:
                data, self._skip = data[self._skip :], max(self._skip - len(data), 0)
                if len(data) < least:
                    self._held = data
                    break
                self._frame, self._first = self._open(data), False
            try:
                yield from self._frame.expand(data)
            except (zlib.error, brotli.error, zstd.ZstdError):
                raise FetchError(f"the body is not valid {self._name}") from None
            if not self._frame.eof:
                break
            self._skip = _GZIP_FOOTER_BYTES if isinstance(self._frame, _GzipMember) else 0
            data, self._frame = self._frame.unused_data, None
        yield b""

    def finish(self) -> Iterator[bytes]:
        if self._held:
            yield from self.feed(b"", least=1)
        if self._frame and not isinstance(self._frame, _Uncoded):
            raise BadReply("the compressed body was cut off")

    def _open(self, data: bytes) -> _Frame:
        if self._name == "br" and self._first:
            return _Brotli()
        if _GZIP.startswith(data[:2]):
            return _GzipMember()
        if _ZSTD.startswith(data[:4]) or data[1:4] == b"\x2a\x4d\x18":  # The latter is a frame to skip.
            return _Zstd()
        if not self._first:
            return _Uncoded(keep=False)
        if data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0:
            return _Deflate(zlib.MAX_WBITS)
        return _Deflate(-zlib.MAX_WBITS) if self._name == "deflate" else _Uncoded(keep=True)


class _Uncoded(_Frame):
    """A plain body under a wrong label, which is kept, or junk after the last frame, which is not."""

    def __init__(self, keep: bool) -> None:
        self._keep = keep

    def expand(self, data: bytes) -> Iterator[bytes]:
        yield data if self._keep else b""


class _Deflate(_Frame):
    def __init__(self, wrapper: int) -> None:
        self._zlib = zlib.decompressobj(wrapper)

    def expand(self, data: bytes) -> Iterator[bytes]:
        yield (piece := self._zlib.decompress(data, _STEP))
        while len(piece) == _STEP and not self._zlib.eof:
            yield (piece := self._zlib.decompress(self._zlib.unconsumed_tail, _STEP))
        self.eof, self.unused_data = self._zlib.eof, self._zlib.unused_data


class _GzipMember(_Deflate):
    """Ends with its last block. Browsers pass over the footer, so servers get it wrong or leave it out."""

    def __init__(self) -> None:
        super().__init__(-zlib.MAX_WBITS)
        self._header: bytes | None = b""

    def expand(self, data: bytes) -> Iterator[bytes]:
        if self._header is not None:
            self._header += data
            if (length := _gzip_header_length(self._header)) is None:
                if len(self._header) > _GZIP_HEADER_BYTES:
                    raise zlib.error
                return
            data, self._header = self._header[length:], None
        yield from super().expand(data)


def _gzip_header_length(data: bytes) -> int | None:
    """None until the header is whole (RFC 1952, 2.3)."""
    at, flags = 10, int.from_bytes(data[3:4])
    if flags & 4:
        at += 2 + int.from_bytes(data[at : at + 2], "little")
    for text in 8, 16:  # A name and a comment.
        if flags & text and not (at := data.find(0, at) + 1):
            return None
    at += flags & 2
    return at if at <= len(data) else None


class _Zstd(_Frame):
    def __init__(self) -> None:
        self._zstd = zstd.ZstdDecompressor(options=_ZSTD_WINDOW)

    def expand(self, data: bytes) -> Iterator[bytes]:
        yield self._zstd.decompress(data, _STEP)
        while not (self._zstd.needs_input or self._zstd.eof):
            yield self._zstd.decompress(b"", _STEP)
        self.eof, self.unused_data = self._zstd.eof, self._zstd.unused_data


class _Brotli(_Frame):
    def __init__(self) -> None:
        self._brotli = brotli.Decompressor()

    def expand(self, data: bytes) -> Iterator[bytes]:
        yield (piece := self._brotli.process(data, output_buffer_limit=_STEP))
        while (piece or not self._brotli.can_accept_more_data()) and not self._brotli.is_finished():
            yield (piece := self._brotli.process(b"", output_buffer_limit=_STEP))
        self.eof = self._brotli.is_finished()
