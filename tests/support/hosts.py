"""A static host on loopback, and the feed that `eros publish` writes for it."""

from pathlib import Path
from urllib.parse import unquote

from eros.apps.publish import publish
from eros.server.publication import PublisherOptions
from tests.support.publisher import write
from tests.support.web import Reply, Site

_TYPES = {".html": "text/html", ".txt": "text/plain"}


class Host(Site):
    """Serves the folder `top`, and `/about` from `about.html`. `missing` is its answer for any other file."""

    def __init__(self, top, files, **more):
        super().__init__({"*": self._answer, "/robots.txt": self._answer}, **more)
        self.top, self.missing, self.headers = write(Path(top), files), None, {}

    @property
    def pages_asked(self):
        return [path for path in self.paths if "/eros/" not in path and path != "/robots.txt"]

    @property
    def shards_asked(self):
        return [path for path in self.paths if path.endswith(".zst")]

    def offer(self, rules=""):
        write(self.top, {"robots.txt": f"{rules}\n# Eros: {self.url('/eros/index.json')}\n"})

    async def publish(self, reactor, folder="/", markdown=False, out=None, **options):
        options = PublisherOptions(self.url(folder), root=self.top / folder.strip("/"), **options)
        done = await publish(reactor, options, out, markdown)
        self.hits.clear()
        return done

    def _answer(self, hit):
        name = unquote(hit.path.partition("?")[0][1:])
        for file in (self.top / name, self.top / name / "index.html", self.top / f"{name}.html"):
            if file.is_file():
                kind = _TYPES.get(file.suffix, "application/octet-stream")
                return Reply(file.read_bytes(), headers={"Content-Type": kind} | self.headers)
        return self.missing
