"""A crawl to search: a scripted site, read by the real robot."""

from click.testing import CliRunner

from eros.apps.search.index import reading_index, update
from eros.apps.search.ranking import search
from eros.cli.search import command
from eros.core import urls
from tests.support.robot import crawl, eros
from tests.support.web import links, page


class Searched:
    def __init__(self, site, location):
        self.site, self.location = site, location
        self.where = ["--state", location.state, *["--database", location.database] * bool(location.database)]

    async def crawl(self, reactor, routes, *options):
        """Adds the routes to the site, under a home page that links to them all, and reads it anew."""
        await crawl(reactor, self.location.state, *self._arguments(routes), *options)

    def crawl_by_command(self, routes, *options):
        eros("crawl", "--delay", 0, *self._arguments(routes), *options)

    def results(self, query, **options):
        update(self.location)
        with reading_index(self.location) as index:
            return search(index, query, **options)

    def command(self, *arguments):
        """`eros search`, in this process."""
        return CliRunner().invoke(command, [*map(str, (*arguments, *self.where))], catch_exceptions=False)

    def paths(self, query, **options):
        return [urls.target(hit.url) for hit in self.results(query, **options).hits]

    def _arguments(self, routes):
        self.site.routes |= routes
        self.site.routes["/"] = page("Home", links(*(path for path in self.site.routes if path != "/")))
        return self.site.url("/"), "--refresh", *self.where
