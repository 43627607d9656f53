"""A publisher on a fake clock, and a robot that reads from it."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock, deferLater

from eros.core.options import SummaryOptions
from eros.protocol.parcel import unpack
from eros.protocol.requests import Request
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.publisher import NotYet, Publisher
from tests.support.inline import InlineDatabase, InlineWorkers

SITE = "http://example.org"
JOB_SECONDS = 0.05


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def said(records):
    """What each record comes to, by its path: a title, a verdict or a status."""
    return {
        "/" + record.url.split("/", 3)[3]: record.verdict or record.title or record.status
        for record in records
    }


class SlowWorkers(InlineWorkers):
    """Each job takes a moment, so that things can happen in the middle of a pass. `before` sees it first."""

    def __init__(self, clock):
        self.clock = clock
        self.jobs = []
        self.before = lambda function, arguments: None

    def run(self, function, *arguments, seconds=None):
        self.jobs.append(function.__name__)

        def work():
            self.before(function, arguments)
            return InlineWorkers.run(self, function, *arguments)

        return deferLater(self.clock, JOB_SECONDS, work)


class PublisherHarness:
    """A publisher of the files in `root`, or else of an `origin`."""

    def __init__(self, root, state, gate=None, **options):
        state.mkdir(exist_ok=True)
        self.root, self.state, self.gate = root, state, gate or Gate(0)
        self.options = PublisherOptions(SITE, root, **{"rescan": 0} | options)
        self.clock = Clock()
        self.clock.advance(4e9)  # Later than any file's time.
        self.workers = SlowWorkers(self.clock)
        self.failures = []
        self.start()

    def start(self):
        with patch("eros.server.publisher.Database", lambda _, connection: InlineDatabase(connection)):
            self.publisher = Publisher(
                self.clock, self.options, self.state, self.workers, self.gate, fatal=self.failures.append
            )
        self.publisher.startService()

    def stop(self):
        self.finish(self.publisher.stopService())

    def restart(self, **options):
        self.stop()
        self.options = replace(self.options, **options)
        self.start()

    def wait(self, seconds):
        end = self.clock.seconds() + seconds
        while (due := min((call.getTime() for call in self.clock.calls), default=end)) < end:
            self.clock.advance(due - self.clock.seconds())
        self.clock.advance(end - self.clock.seconds())
        for failure in self.failures:
            failure.raiseException()

    def finish(self, deferred):
        outcome = []
        deferred.addCallbacks(outcome.append, self.failures.append)
        while not outcome:
            try:
                self.wait(JOB_SECONDS)
            finally:
                self.failures.clear()
        return outcome[0]

    def turn(self, request, asked_at, trusted=False):
        """A parcel, or NotYet."""
        answering = self.publisher.answer(request, trusted=trusted, asked_at=asked_at)
        answer = self.finish(Deferred.fromCoroutine(answering))
        return answer if isinstance(answer, NotYet) else unpack(answer.data, SITE)

    def now(self):
        self.wait(0.01)
        return self.clock.seconds()

    def ask(self, request, trusted=False, seconds=1000):
        """The parcel; None if there is none within so many seconds."""
        asked_at = self.now()
        while isinstance(answer := self.turn(request, asked_at, trusted), NotYet):
            if self.clock.seconds() > asked_at + seconds:
                return None
            self.wait(answer.retry_in)
        return answer

    def named(self, *paths, trusted=True, **options):
        request = Request(SITE, options=SummaryOptions(**options), urls=tuple(SITE + path for path in paths))
        return self.ask(request, trusted).records

    def reader(self, prefix="/", robot="eros", **options):
        return Reader(self, Request(SITE, robot, SummaryOptions(**options), prefix=SITE + prefix))

    def feed(self, **options):
        return said(self.reader(**options).read())


class Reader:
    """Follows the feed. `held` has the last record for each URL."""

    def __init__(self, served, request):
        self.served, self.request = served, request
        self.cursor = None
        self.held = {}
        self.heads = []
        self._unmentioned = set()

    def next_request(self):
        return Request(
            SITE, self.request.robot, self.request.options, prefix=self.request.prefix, cursor=self.cursor
        )

    def take(self):
        """One parcel. At the end of a reset, it asks by name for what went unmentioned."""
        head, records = (parcel := self.served.ask(self.next_request())).head, parcel.records
        self.cursor = head.cursor
        self.heads.append(head)
        if head.reset:
            self._unmentioned = set(self.held)
        self._unmentioned -= {record.url for record in records}
        if head.end != "more" and self._unmentioned:
            request = Request(SITE, options=self.request.options, urls=tuple(sorted(self._unmentioned)))
            records += self.served.ask(request).records
            self._unmentioned = set()
        self.held |= {record.url: record for record in records}
        return records

    def read(self):
        """All that comes until the feed ends."""
        records = self.take()
        while self.heads[-1].end == "more":
            records += self.take()
        return records


@pytest.fixture
def serve(tmp_path):
    started = []

    def serve(files, **options):
        started.append(PublisherHarness(write(tmp_path / "www", files), tmp_path / "state", **options))
        return started[-1]

    yield serve
    for served in started:
        served.stop()
