"""An application with one process, which spends 10 ms of CPU on each page.

python -m benchmarks.dynamic_site PORT
"""

import random
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from string import ascii_lowercase

# Enough that some 2,000 visitors meet a crawl: with fewer, one burst decides their 99th percentile.
PAGES = 350
PAGE_SECONDS = 0.01

_PATHS = ["/index.html", *(f"/article-{number}.html" for number in range(1, PAGES))]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path not in _PATHS:
            self.send_error(404)
            return
        finished = time.process_time() + PAGE_SECONDS
        chance = random.Random(self.path)
        text = " ".join("".join(chance.choices(ascii_lowercase, k=6)) for _ in range(300))
        links = "".join(f"<a href={path}>{path}</a> " for path in chance.sample(_PATHS, 20))
        body = f"<title>{self.path}</title><p>{text}</p><nav>{links}</nav>".encode()
        while time.process_time() < finished:
            pass
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: object) -> None:
        pass


class _Server(HTTPServer):
    request_queue_size = 1024


if __name__ == "__main__":
    _Server(("127.0.0.1", int(sys.argv[1])), _Handler).serve_forever()
