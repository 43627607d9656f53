"""Reads a site's whole EROS feed with the standard library alone. The protocol is in docs/protocol.md.

    python client.py udp://127.0.0.1:2100 http://127.0.0.1:8080/docs/ [CURSOR]

Prints a record a line, then on stderr the cursor that asks for only what changes from now on.
It does not seal, so it cannot read an https site, and it trusts the server's records.
"""

import gzip
import json
import secrets
import socket
import sys
import time
from urllib.parse import urlsplit

CHUNK_BYTES = 1156
WINDOW = 8  # So few chunks a round trip need no congestion control.
SILENCE = 30


class Server:
    def __init__(self, url):
        where = urlsplit(url)
        family, *_, self.address = socket.getaddrinfo(where.hostname, where.port or 2100)[0]
        self.socket = socket.socket(family, socket.SOCK_DGRAM)
        self.token = "none"
        self.heard_at = time.monotonic()

    def send(self, verb, id, headers="", body=""):
        text = f"EROS/1 {verb} {id}\nToken: {self.token}\n{headers}\n{body}"
        self.socket.sendto(text.encode(), self.address)

    def replies(self, subject, seconds):
        """The datagrams about this id or tag that come within so many seconds."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.socket.settimeout(left)
            try:
                head, _, body = self.socket.recv(1200).partition(b"\n\n")
            except TimeoutError:
                return
            start, *lines = head.decode().split("\n")
            _, verb, about = start.split()
            if about == subject:
                self.heard_at = time.monotonic()
                yield verb, dict(line.split(": ", 1) for line in lines), body

    def ask(self, id, request):
        """Polls until the parcel is ready. Returns its tag and size."""
        while time.monotonic() < self.heard_at + SILENCE:
            self.send("ASK", id, body=request)
            for verb, headers, _ in self.replies(id, 1):
                if verb == "TOKEN":
                    self.token = headers["Token"]
                    break
                if verb == "READY":
                    return headers["Tag"], int(headers["Size"])
                if "Retry-After" not in headers:
                    sys.exit(f"refused: {headers.get('Reason', headers)}")
                for verb, ready, _ in self.replies(id, int(headers["Retry-After"])):
                    if verb == "READY":
                        return ready["Tag"], int(ready["Size"])
                self.heard_at = time.monotonic()
        sys.exit("the server does not answer")

    def pull(self, id, tag, wanted):
        """Those of the wanted chunks that come within a second."""
        self.send("PULL", id, f"Tag: {tag}\nChunks: {','.join(map(str, wanted))}\n")
        chunks = {}
        for _, headers, body in self.replies(tag, 1):
            chunks[int(headers["Index"])] = body
            if chunks.keys() >= set(wanted):
                break
        return chunks

    def parcel(self, request):
        id, parcels = secrets.token_hex(16), {}
        while True:  # A pull that draws nothing goes back to asking; a new tag starts anew.
            tag, size = self.ask(id, request)
            chunks, count = parcels.setdefault(tag, {}), -(-size // CHUNK_BYTES)
            while missing := [index for index in range(count) if index not in chunks]:
                if not (arrived := self.pull(id, tag, missing[:WINDOW])):
                    break
                chunks.update(arrived)
            else:
                self.send("DONE", id)
                lines = gzip.decompress(b"".join(chunks[index] for index in range(count))).splitlines()
                return map(json.loads, lines)


def main(offer, prefix, cursor=None):
    server, url, end = Server(offer), urlsplit(prefix), "more"
    request = f"Site: {url.scheme}://{url.netloc}\nRobot: example\nPrefix: {url.path or '/'}\n"
    while end == "more":
        head, *records = server.parcel(request + (f"Cursor: {cursor}\n" if cursor else ""))
        for record in records:
            print(json.dumps(record))
        cursor, end = head["cursor"], head["end"]
    print(cursor, file=sys.stderr)


if __name__ == "__main__":
    given = sys.argv[1:]
    main(*given) if len(given) in (2, 3) and all("://" in url for url in given[:2]) else sys.exit(__doc__)
