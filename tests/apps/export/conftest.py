import json
from itertools import count

import pytest

from eros.apps.export.formats import export
from eros.store.location import Location
from tests.support.robot import crawl, parsing_in_process
from tests.support.web import Site

__all__ = ["parsing_in_process"]


class Bench:
    """A site, its crawl, and the exports of that."""

    def __init__(self, reactor, site, home):
        self.reactor, self.site, self.home = reactor, site, home
        self.location = Location(home / "state")
        self._numbers = count()

    async def crawl(self, routes, *arguments):
        self.site.routes.update(routes)
        shared = ("--database", self.location.database) if self.location.database else ()
        return await crawl(
            self.reactor, self.location.state, self.site.url(), "--refresh", *shared, *arguments
        )

    def export(self, format, name=None, **options):
        out = self.home / (name or f"out-{next(self._numbers)}")
        export(self.location, format, out, **options)
        return out

    def lines(self, format="jsonl", **options):
        return [json.loads(line) for line in self.export(format, **options).read_bytes().splitlines()]

    def files(self, format, name=None, **options):
        """By their paths below the folder, less the site's own part."""
        out, site = self.export(format, name, **options), f"http+127.0.0.1+{self.site.port}/"
        found = (file for file in out.rglob("*") if file.is_file())
        return {str(file.relative_to(out)).replace(site, ""): file.read_bytes() for file in found}


@pytest.fixture
def bench(reactor, tmp_path):
    with Site() as site:
        yield Bench(reactor, site, tmp_path)
