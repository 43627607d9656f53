"""Bytes on the wire, both ways, counted outside the product. IP, TCP and UDP headers are left out."""

import select
import socket
import struct
from collections.abc import Iterable
from contextlib import closing
from http.client import HTTPConnection
from threading import Thread
from typing import NamedTuple

from eros.core import urls
from eros.core.limits import MIB
from tests.support.daemons import Daemon

# tcpi_bytes_acked and tcpi_bytes_received, of Linux's struct tcp_info.
_TCP_BYTES = struct.Struct("120x2Q")


class Fetched(NamedTuple):
    size: int
    tags: dict[str, str]


def by_http(port: int, pages: Iterable[str], tags: dict[str, str] | None = None) -> Fetched:
    """HTTP at its cheapest: one connection, gzip and no other header. `tags` make the GETs conditional."""
    given = {}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for url in pages:
            condition = {"If-None-Match": tags[url]} if tags else {}
            connection.request("GET", urls.target(url), headers={"Accept-Encoding": "gzip"} | condition)
            reply = connection.getresponse()
            reply.read()
            given[url] = reply.headers["ETag"]
        counts = connection.sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_BYTES.size)
    return Fetched(sum(_TCP_BYTES.unpack(counts)), given)


class Relay:
    """Stands between one robot at a time and an EROS server. What the robot asks of nginx counts too."""

    def __init__(self, server: Daemon, nginx: Daemon) -> None:
        self._server = "127.0.0.1", server.port
        self._nginx = nginx
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * MIB)
        self._socket.bind(("127.0.0.1", 0))
        self._carried = self._counted = 0
        self._is_open = True
        self.url = f"udp://127.0.0.1:{self._socket.getsockname()[1]}"
        Thread(target=self._carry, daemon=True).start()

    def take_count(self) -> int:
        """The bytes since the last call."""
        before, self._counted = self._counted, self._carried + self._nginx.bytes_moved()
        return self._counted - before

    def close(self) -> None:
        self._is_open = False

    def _carry(self) -> None:
        with self._socket:
            while self._is_open:
                if select.select([self._socket], [], [], 0.2)[0]:
                    data, sender = self._socket.recvfrom(65535)
                    self._carried += len(data)
                    if sender != self._server:
                        robot = sender
                    self._socket.sendto(data, robot if sender == self._server else self._server)
