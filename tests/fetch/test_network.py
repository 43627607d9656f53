"""The address guard, the DNS cache and deadlines, on a fake resolver, network and clock."""

import socket
from functools import partial
from unittest.mock import Mock

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.testing import MemoryReactorClock, StringTransport

from eros.core.addresses import Trust
from eros.core.errors import ErosError
from eros.fetch import Fetcher, FetchError, FetchOptions, read_robots, resolver
from eros.fetch.connection import PROGRESS_BYTES
from eros.fetch.errors import ForbiddenAddress
from eros.pages.loader import Loader, PageRights
from eros.pages.tab import BrowserRequest

PUBLIC = "93.184.216.34"
OK = b"HTTP/1.1 200 OK\r\n"
EMPTY = OK + b"Content-Length: 0\r\n\r\n"


class Network(MemoryReactorClock):
    def __init__(self, **environment):
        super().__init__()
        self.names = {"site.test": [PUBLIC]}
        self.asked = []
        self.fetcher = Fetcher(self, FetchOptions(environment=environment), self._look_up)

    async def _look_up(self, name):
        self.asked.append(name)
        answer = self.names.get(name, [])
        return await answer if isinstance(answer, Deferred) else answer

    @property
    def dialled(self):
        return [client[0] for client in self.tcpClients]

    def start(self, coroutine):
        """A list that gets the result or the error."""
        outcome = []
        Deferred.fromCoroutine(coroutine).addErrback(lambda failure: failure.value).addCallback(
            outcome.append
        )
        return outcome

    def get(self, url="http://site.test/", trust=Trust.PUBLIC, **options):
        return self.start(self.fetcher.get(url, trust=trust, **options))

    def locate(self, name, trust=Trust.PUBLIC):
        return self.start(self.fetcher.locate(name, trust))[0]

    def accept(self):
        """Completes the latest connection, and returns the function that sends on it."""
        protocol, transport = self.tcpClients[-1][2].buildProtocol(None), StringTransport()
        transport.getHandle = Mock
        protocol.makeConnection(transport)
        self.advance(0)
        return protocol.dataReceived


@pytest.fixture
def network():
    return Network()


@pytest.mark.parametrize("address", ["127.0.0.1", "10.0.0.1", "169.254.169.254", "::1", "::ffff:10.0.0.1"])
def test_a_public_site_cannot_lead_to_a_private_address(network, address):
    network.names["site.test"] = [address]
    literal = f"[{address}]" if ":" in address else address
    outcomes = network.get() + network.get(f"http://{literal}/")
    assert [type(outcome) for outcome in outcomes] == [ForbiddenAddress] * 2
    assert not network.dialled


@pytest.mark.parametrize(
    "url", ["http://10.0.0.1/", "http://[::1]/", "http://intranet.test/", "http://site.test/cart"]
)
def test_a_rendered_page_reaches_nothing_that_a_link_could_not(network, url):
    network.names["intranet.test"] = ["10.0.0.1"]
    get = partial(network.fetcher.get, trust=Trust.TYPED)
    rights = PageRights("http://site.test", lambda url: "/cart" not in url, get, Trust.PUBLIC)
    load = partial(Loader(network, network.fetcher).load, rights)
    (error,) = network.start(load(BrowserRequest(url)))
    assert (type(error), str(error)) == (ErosError, f"a page may not load {url}")
    network.start(load(BrowserRequest("http://site.test/data")))
    assert network.dialled == [PUBLIC]


def test_a_local_site_may_lead_to_its_like_but_not_to_a_link_local_address(network):
    network.get("http://10.0.0.1/", Trust.LOCAL)
    (error,) = network.get("http://169.254.169.254/", Trust.LOCAL)
    assert (str(error), network.dialled) == ("169.254.169.254 is not a public address", ["10.0.0.1"])


def test_only_the_permitted_addresses_of_a_name_are_tried(network):
    network.names["site.test"] = ["10.0.0.1", PUBLIC, "127.0.0.1"]
    outcome = network.get()
    network.pump([15] * 3)
    assert (str(outcome[0]), network.dialled) == ("timed out connecting", [PUBLIC])


def test_the_address_that_was_checked_is_the_one_dialled(network):
    assert network.locate("site.test") == PUBLIC
    network.names["site.test"] = ["127.0.0.1"]
    network.get()
    assert network.dialled == [PUBLIC]


def test_a_trusted_request_leaves_no_way_in_for_an_untrusted_one(network):
    network.names["site.test"] = ["10.0.0.1"]
    network.get(trust=Trust.TYPED)
    network.accept()(EMPTY)
    assert isinstance(network.get()[0], ForbiddenAddress)


@pytest.mark.parametrize("trust", [Trust.PUBLIC, Trust.TYPED])
def test_a_public_robots_file_cannot_redirect_to_a_private_address(network, trust):
    outcome = network.start(read_robots(network.fetcher, "http://site.test", trust))
    network.accept()(b"HTTP/1.1 302\r\nLocation: http://10.0.0.1/\r\nContent-Length: 0\r\n\r\n")
    assert isinstance(outcome[0], ForbiddenAddress)
    assert network.dialled == [PUBLIC]


@pytest.mark.parametrize("host", ["10.0.0.1", "localhost", "intranet", "metadata.cloud.internal."])
def test_a_proxy_is_no_way_round_the_guard(host):
    network = Network(http_proxy="http://10.0.0.2:3128")
    assert isinstance(network.get(f"http://{host}/")[0], ForbiddenAddress)
    assert not network.dialled


def test_a_proxy_resolves_the_names_of_urls_but_not_bare_hosts():
    network = Network(http_proxy="http://10.0.0.2:3128")
    assert (network.locate("http://site.test"), network.asked) == (None, [])
    assert network.locate("site.test") == PUBLIC


def test_ipv6_and_ipv4_take_turns_and_share_the_deadline(network):
    network.names["site.test"] = ["2606:2800::1", "2606:2800::2", PUBLIC]
    network.get()
    network.pump([5, 5])
    assert network.dialled == ["2606:2800::1", PUBLIC, "2606:2800::2"]


@pytest.mark.parametrize(("name", "seconds"), [("site.test", 300), ("missing.test", 30)])
def test_an_answer_is_cached_for_a_time(network, name, seconds):
    counts = []
    for pause in (0, seconds - 1, 1):
        network.advance(pause)
        network.locate(name)
        counts.append(len(network.asked))
    assert counts == [1, 1, 2]


def test_the_cache_is_bounded(network, monkeypatch):
    monkeypatch.setattr(resolver, "MOST_NAMES", 2)
    for name in "abcca":
        network.locate(name)
    assert network.asked == list("abca")


def test_a_missing_name_is_final_and_a_failed_lookup_is_passing(network):
    network.names["site.test"] = answer = Deferred()
    answer.errback(socket.gaierror(socket.EAI_AGAIN, "try again"))
    errors = [network.locate("missing.test"), network.locate("site.test")]
    assert [(str(error), error.passing) for error in errors] == [
        ("no such host: missing.test", False),
        ("cannot look up site.test: try again", True),
    ]


@pytest.mark.parametrize(("attempt", "growth"), [(0, 1), (1, 2), (9, 4)])
@pytest.mark.parametrize(
    ("doing", "seconds", "scheme", "sent"),
    [
        ("looking up site.test", 15, "http", None),
        ("connecting", 15, "http", None),
        ("setting up the connection", 15, "https", b""),
        ("waiting for a reply", 30, "http", OK),
        ("reading the body", 30, "http", OK + b"\r\n"),
    ],
)
def test_each_step_has_a_deadline_that_grows_on_retry(network, doing, seconds, scheme, sent, attempt, growth):
    if doing.startswith("looking"):
        network.names["site.test"] = Deferred()
    outcome = network.get(f"{scheme}://site.test/", attempt=attempt)
    if sent is not None:
        send = network.accept()
        if sent:
            send(sent)
    network.advance(seconds * growth - 1)
    assert not outcome
    network.advance(1)
    assert (str(outcome[0]), outcome[0].passing) == (f"timed out {doing}", True)
    assert not network.getDelayedCalls()


@pytest.mark.parametrize(("size", "seconds"), [(1, 30), (PROGRESS_BYTES, 300)])
def test_a_drip_gets_one_deadline_and_a_slow_download_ten(network, size, seconds):
    outcome, send = network.get(), network.accept()
    send(OK + b"\r\n")
    while not outcome:
        send(bytes(size))
        network.advance(10)
    assert isinstance(outcome[0], FetchError)
    assert network.seconds() == seconds


@pytest.mark.parametrize(
    ("reply", "pause", "connections"),
    [
        (EMPTY, 59, 1),
        (EMPTY, 60, 2),
        (EMPTY.replace(b"1.1", b"1.0"), 0, 2),
        (EMPTY.replace(OK, OK + b"Connection: TE, Close\r\n"), 0, 2),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 0, 1),
    ],
)
def test_a_connection_is_used_again_only_while_both_ends_keep_it(network, reply, pause, connections):
    network.get()
    network.accept()(reply)
    network.advance(pause)
    network.get()
    assert len(network.dialled) == connections


def test_an_unwanted_body_is_waited_for_only_a_moment(network):
    outcome = network.get(wanted=lambda head: False)
    network.accept()(OK + b"\r\n")
    network.advance(1)
    assert outcome[0].status == 200
