"""The store's functions, called as a robot calls them, with made-up pages."""

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.records import Record
from eros.policy.leads import Plan
from eros.policy.scope import Start
from eros.store import frontier, leases, links, pages, scopes, sites
from eros.store.keys import number
from eros.store.reader import reading
from eros.store.reports import url_report
from eros.store.stats import Statistics

A, B = "http://a.example", "http://b.example"


def record(url, *targets, text=None, **more):
    text = text or f"The text of {url}"
    found = tuple(urls.resolve(url, target) for target in targets)
    return Record(url, 200, **{"title": url, "hash": str(number(text)), "text": text, "links": found} | more)


class Store:
    """One robot's connection. `leases` has what it holds, by origin."""

    def __init__(self, location, name="robot"):
        self.location, self.name = location, name
        self.db = location.open()
        self.run = self.db.transact
        self.now, self.plan, self.leases = 1000.0, Plan(), {}

    def start(self, *starts, scope="prefix"):
        added = links.add_starts(self.db, [Start(url, scope) for url in starts], self.now)
        self.round()
        return added

    def round(self, most=100, connections=1):
        taken = self.run(leases.take_round, self.name, [*self.leases.values()], most, self.now, connections)
        self.leases |= {lease.origin: lease for lease in taken.leases}
        return taken

    def source(self, origin):
        return links.Source(origin, Trust.TYPED, self.run(sites.load, self.leases[origin]).reach)

    def select(self, most=100, origin=A, refusal=lambda entry: None, **demand):
        arguments = self.source(origin), self.plan, frontier.Demand(most, **demand), refusal, self.now
        return [entry.url for entry in self.run(frontier.select, self.leases[origin], *arguments).entries]

    def receiving(self, page):
        """The work of storing a page."""
        origin = urls.origin(page.url)
        lease, source = self.leases[origin], self.source(origin)

        def work(db):
            leases.hold(db, lease)
            return pages.receive(db, lease, source, pages.Intake(self.plan), [pages.Arrival(page)], self.now)

        return work

    def receive(self, url, *targets, **more):
        return self.run(self.receiving(record(url, *targets, **more)))

    def end(self, origin=A):
        """Of a visit that went by HTTP."""
        while feed := self.run(scopes.wanted_feed, self.leases[origin]):
            self.run(scopes.pass_over, self.leases[origin], feed.prefix, 1e9, 1e9)
        self.run(frontier.end, self.leases.pop(origin), True, self.now)

    def about(self, url):
        return self.run(url_report, url)

    def totals(self):
        return self.run(lambda db: Statistics(db).totals())

    def fall_silent(self, seconds):
        self.run(
            lambda db: db.execute("UPDATE robots SET heard = heard - $2 WHERE name = $1", self.name, seconds)
        )

    def read(self, function):
        with reading(self.location) as reader:
            return list(function(reader))

    def pages(self):
        return self.read(lambda reader: (page.url for page in reader.pages()))
