"""The web UI of a real process, over HTTP."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

from tests.support.daemons import until


class UI:
    """`daemon` was given `--web 0`, and has logged its address."""

    def __init__(self, daemon):
        self.daemon = daemon
        daemon.wait_for(lambda: re.search(r"at http://127\.0\.0\.1:\d+/", daemon.log))
        self.url, self.port = re.search(r"at (http://127\.0\.0\.1:(\d+)/)", daemon.log).groups()

    def ask(self, path, method="GET", headers=None, **parameters):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, f"{path}?{urlencode(parameters)}", headers=headers or {})
            reply = connection.getresponse()
            reply.text = reply.read().decode()
        return reply

    def api(self, name, **parameters):
        return json.loads(self.ask(f"/api/{name}", **parameters).text)

    def caught_up(self):
        until(lambda: not self.api("search")["indexing"])
        return self
