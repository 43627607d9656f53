"""The store's functions, called as a robot calls them, with made-up pages."""

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.records import Record
from eros.policy.links import Plan
from eros.policy.outcomes import Arrival
from eros.policy.scope import Start
from eros.store import batches, leases, links, visits
from eros.store.batches import Update
from eros.store.frontier import Demand
from eros.store.keys import number
from eros.store.reader import reading
from eros.store.reports import url_report
from eros.store.stats import Statistics
from eros.store.urls import UrlRows
from eros.store.visits import Ending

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

    def round(self, most=100, connections=1, new_pages=True):
        taken = self.run(
            leases.take_round, self.name, [*self.leases.values()], most, self.now, connections, new_pages
        )
        self.leases |= {lease.origin: lease for lease in taken.leases}
        return taken

    def begin(self, origin=A):
        (leased,) = self.run(visits.begin, [self.leases[origin]], self.now, stays=True, ranks=False)
        return leased

    def update(self, origin=A, **what):
        return Update(self.leases[origin], Trust.TYPED, **what)

    def writing(self, *updates):
        """The work of writing a batch."""
        ready = batches.scored(updates, self.run(batches.context, updates), self.plan)
        return lambda db: batches.write(db, ready, self.plan, self.now)

    def write(self, origin=A, **what):
        return self.run(self.writing(self.update(origin, **what)))

    def selection(self, most=100, origin=A, **demand):
        return self.write(origin, demand=Demand(most, **demand)).selections[self.leases[origin].site]

    def select(self, most=100, origin=A, **demand):
        while (selection := self.selection(most, origin, in_order=True, **demand)).relinks:
            self.write(origin, outcomes=selection.relinks)
        return [entry.url for entry in selection.entries]

    def arrival(self, page):
        """As if it had just been fetched."""
        found = self.run(lambda db: UrlRows(db, [page.url]).by_url[page.url].found)
        return self.update(urls.origin(page.url), outcomes=[Arrival(page, found)])

    def receiving(self, page):
        return self.writing(self.arrival(page))

    def receive(self, url, *targets, **more):
        return self.run(self.receiving(record(url, *targets, **more))).totals

    def ending(self, origin=A, **how):
        """Of a visit that went by HTTP."""
        feeds = self.selection(0, origin).feeds
        update = self.update(origin, passed_over=[(feed, 1e9) for feed in feeds], ending=Ending(**how))
        del self.leases[origin]
        return self.writing(update)

    def end(self, origin=A, **how):
        return self.run(self.ending(origin, **how))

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
