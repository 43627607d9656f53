"""A scripted web site on loopback. It runs in threads, so it serves a reactor or a child process alike.

    with Site({"/": page("Home", links("/a")), "/a": moved("/b")}) as site:
        ...
    assert site.paths == ["/robots.txt", "/", "/a", "/b"]

`routes`, which may change at any time, maps a request target to one of:

    str                            an HTML page
    Reply(body, status, headers)   gets a Content-Length and a Content-Type; None for a value leaves one out
    bytes, or an iterator of them  written as they are, after which the connection is closed
    a function of the Hit          that returns one of these

The route "*" takes every other target but /robots.txt; without it they get 404.
"""

import contextlib
import random
import socket
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]


@dataclass
class Reply:
    """A list as a header's value repeats the header."""

    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Hit:
    """`connection` is the same for requests that shared one. `time` is monotonic."""

    method: str
    path: str
    headers: Message
    time: float
    connection: socket.socket
    body: bytes = b""


def prose(seed, words=60):
    """Filler that differs for each seed, so that pages are not taken for duplicates."""
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices(_SYLLABLES, k=3)) for _ in range(words))


def page(title, body="", head=""):
    return f"<!doctype html><head><title>{title}</title>{head}</head><body>{body}<p>{prose(title)}</p></body>"


def links(*targets):
    return " ".join(f'<a href="{target}">link</a>' for target in targets)


def text(body, status=200):
    return Reply(body, status, {"Content-Type": "text/plain; charset=utf-8"})


def moved(location, status=301):
    return Reply(status=status, headers={"Location": location})


def in_turn(*answers):
    """A route that gives each answer once, and the last for ever."""
    left = list(answers)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


class Site(ThreadingTCPServer):
    """`host` is any loopback address. `tls` is a server's SSLContext, as `Authority.context` makes."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, routes=None, host="127.0.0.1", port=0, tls=None):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.routes = {} if routes is None else routes
        self.hits = []
        self.host, self.port, self.tls = host, self.server_address[1], tls
        self.stopped = threading.Event()
        self.open_connections = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def origin(self):
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls else 'http'}://{host}:{self.port}"

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        return [hit.path for hit in self.hits]

    def stall(self, start=b""):
        """A route that sends `start`, and then nothing for as long as the site runs."""

        def pour(hit):
            yield start
            self.stopped.wait()

        return pour

    def hang_up(self):
        for connection in list(self.open_connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()
        self.hang_up()

    def __exit__(self, *_):
        self.stop()

    def finish_request(self, request, client_address):
        connection = request
        with contextlib.suppress(OSError):  # A client may hang up at any time.
            if self.tls:
                connection = self.tls.wrap_socket(request, server_side=True)
            self.open_connections.add(connection)
            super().finish_request(connection, client_address)
        self.open_connections.discard(connection)
        self.shutdown_request(connection)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        target = self.requestline.split()[1]
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        hit = Hit(self.command, target, self.headers, time.monotonic(), self.connection, body)
        self.server.hits.append(hit)
        routes = self.server.routes
        answer = routes.get(target, None if target == "/robots.txt" else routes.get("*"))
        while callable(answer):
            answer = answer(hit)
        match answer:
            case None:
                self._reply(Reply("<title>Not found</title>", 404))
            case str():
                self._reply(Reply(answer))
            case Reply():
                self._reply(answer)
            case _:
                self.close_connection = True
                for piece in [answer] if isinstance(answer, bytes) else answer:
                    self.wfile.write(piece)

    do_HEAD = do_POST = do_DELETE = do_CONNECT = do_GET

    def _reply(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        length = None if reply.status in (204, 304) else len(body)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": length}
        self.send_response_only(reply.status)
        for name, values in (usual | reply.headers).items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    self.send_header(name, value)
        self.end_headers()
        if length and self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
