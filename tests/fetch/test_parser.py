"""Replies are read whole and a byte at a time, through the real connection on a stream in memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.fetch import FetchError
from eros.fetch.connection import HttpConnection

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


class Recording:
    def __init__(self, data, step):
        self._pieces = (data[at : at + step] for at in range(0, len(data), step))

    async def read(self):
        return next(self._pieces, b"")

    def write(self, data):
        pass


def read(reply, step=65536):
    async def exchange():
        connection, body = HttpConnection(Recording(reply, step)), b""
        status, headers = await connection.ask("GET", "/", [("host", "example.org")])
        while piece := await connection.read():
            body += piece
        return status, dict(headers), body

    with pytest.raises(StopIteration) as done:
        exchange().send(None)
    return done.value.value


SLOPPY = {
    "no reason": b"HTTP/1.1 200\r\n" + SIZED,
    "blank lines first": b"\r\n\n" + OK + SIZED,
    "byte order mark first": b"\xef\xbb\xbf" + OK + SIZED,
    "spaces in the status": b"HTTP/1.1  200  OK\r\n" + SIZED,
    "odd version": b"http/2 200 \xe9\0\r\n" + SIZED,
    "bare LF": (OK + SIZED).replace(b"\r", b""),
    "interim replies": b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103\r\nContent-Length: 1\r\n\r\n" + OK + SIZED,
    "no colon": OK + b"the rest of the policy\r\n" + SIZED,
    "odd names": OK + "“X”: y\r\nTwo Words: z\r\n: none\r\n".encode() + SIZED,
    "folded first line": OK + b" indented\r\n" + SIZED,
    "controls in a value": OK + b"X: a\0b\rc\x0b\x7f\r\n" + SIZED,
    "space before the colon": OK + b"Content-Length : 5\r\n\r\nhello, and more",
    "long header": OK + b"Content-Security-Policy: " + b"x" * 20_000 + b"\r\n" + SIZED,
    "length twice": OK + b"Content-Length: 5, 05\r\n" + SIZED,
    "junk length": OK + b"Content-Length: -1\r\n\r\nhello",
    "no length": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "identity": OK + b"Transfer-Encoding: identity\r\n" + SIZED,
    "chunked twice": OK + b"Transfer-Encoding: Chunked, chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
    "chunked with a length": OK + b"Content-Length: 1\r\n" + CHUNKED[len(OK) :] + b"5\r\nhello\r\n0\r\n\r\n",
    "padded chunk sizes": CHUNKED + b" 0002 \r\nhe\r\n3 ;x=y\r\nllo\r\n000\r\n\r\n",
    "chunks with bare LF": CHUNKED + b"2\nhe\n3\nllo\n0\n\n",
    "junk trailer": CHUNKED + b"5\r\nhello\r\n0\r\nno header\r\n\r\n",
    "closed after the last chunk": CHUNKED + b"5\r\nhello\r\n0\r\n",
}


@pytest.mark.parametrize("step", [1, 65536])
@pytest.mark.parametrize("kind", SLOPPY)
def test_a_sloppy_reply_is_read(kind, step):
    assert read(SLOPPY[kind], step)[::2] == (200, b"hello")


def test_a_folded_header_is_one_value():
    assert read(OK + b"X: one\r\n\ttwo\r\n" + SIZED)[1]["x"] == "one two"


@pytest.mark.parametrize("framing", [b"Content-Length: 5", b"Transfer-Encoding: chunked"])
def test_not_modified_has_no_body_whatever_it_states(framing):
    assert read(b"HTTP/1.1 304\r\n" + framing + b"\r\n\r\n")[::2] == (304, b"")


@pytest.mark.parametrize("reply", [OK + SIZED, CHUNKED + b"2\r\nhe\r\n3\r\nllo\r\n0\r\n"])
def test_a_reply_cut_anywhere_is_a_passing_failure(reply):
    for size in range(len(reply)):
        with pytest.raises(FetchError, match=r"cut off|without a reply") as error:
            read(reply[:size])
        assert error.value.passing


REFUSED = {
    "not HTTP": b"SSH-2.0-OpenSSH\r\n",
    "two different lengths": OK + b"Content-Length: 4\r\n" + SIZED,
    "chunks are malformed": CHUNKED + b"2\r\nhello\r\n0\r\n\r\n",
    "headers are too long": OK + b"X: " + b"x" * 300_000,
    "too many headers": OK + b"X: y\r\n" * 1001 + SIZED,
    "too long": b"HTTP/1.1 100\r\n\r\n" * 20_000,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_reply_that_cannot_be_trusted_is_refused_with_its_reason(reason):
    with pytest.raises(FetchError, match=reason):
        read(REFUSED[reason])


@given(st.sampled_from(sorted(SLOPPY)), st.integers(0, 80), st.binary(max_size=4))
def test_a_damaged_reply_has_one_outcome_however_it_arrives(kind, at, junk):
    def outcome(step):
        try:
            return read(SLOPPY[kind][:at] + junk + SLOPPY[kind][at + 1 :], step)
        except FetchError:
            return None

    assert outcome(7) == outcome(65536)
