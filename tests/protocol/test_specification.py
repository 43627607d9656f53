import re
from pathlib import Path

from eros.protocol.messages import decode, encode
from eros.protocol.requests import Request

TEXT = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()


def test_the_worked_exchange_is_written_as_we_would_write_it():
    _, *shown = re.split(r"(?m)^[<>] ", TEXT.split("```")[1])
    datagrams = [text.replace("\n  ", "\n").encode() for text in shown]
    assert len(datagrams) == 8
    assert [encode(decode(datagram)) for datagram in datagrams] == datagrams
    body = decode(datagrams[2]).body
    assert Request.decode(body).encode() == body
