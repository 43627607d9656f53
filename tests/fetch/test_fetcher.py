import gzip
import itertools
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from twisted.internet.defer import CancelledError, Deferred, gatherResults

from eros import __version__
from eros.core.addresses import Trust
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.fetch import FetchError, TooLarge, pool
from eros.fetch.options import parse_credentials, parse_header
from eros.runtime.tasks import sleep
from tests.support.parts import free_port, missing
from tests.support.web import Reply, in_turn, moved

OK = b"HTTP/1.1 200 OK\r\n"


def get(fetcher, url, **options):
    return Deferred.fromCoroutine(fetcher.get(url, trust=Trust.TYPED, **options))


def connections(site):
    return len({hit.connection for hit in site.hits})


async def until(reactor, condition):
    for _ in range(2000):
        if condition():
            return
        await sleep(reactor, 0.005)
    pytest.fail("it never happened")


async def test_a_request_says_who_asks(make_fetcher, site):
    await get(make_fetcher(contact="https://example.org/bot\r\nX: (y)"), site.url())
    assert (
        site.hits[0].headers["User-Agent"] == f"eros/{__version__} (+https://example.org/bot%0D%0AX: %28y%29)"
    )
    assert site.hits[0].headers["Host"] == f"127.0.0.1:{site.port}"


async def test_only_the_headers_of_the_document_are_passed_on(fetcher, site):
    headers = {
        "Content-Encoding": "gzip",
        "Set-Cookie": "a=1",
        "Connection": "x-hop",
        "X-Hop": "1",
        "ETag": "v",
    }
    site.routes["/"] = Reply(gzip.compress(b"home"), headers=headers)
    response = await get(fetcher, site.url())
    assert (response.body, [name for name, _ in response.headers]) == (b"home", ["content-type", "etag"])


@pytest.mark.parametrize(("encoding", "path"), [("utf-8", "/ni%C3%B1o"), ("latin-1", "/ni%F1o")])
async def test_a_redirect_is_reported_with_the_bytes_that_it_named(fetcher, site, encoding, path):
    site.routes["/"] = moved("/niño".encode(encoding).decode("latin-1"))
    assert (await get(fetcher, site.url())).location == site.url(path)
    assert site.paths == ["/"]


async def test_a_cut_off_body_spoils_a_page_but_not_a_redirect(fetcher, site):
    cut = b"\r\nLocation: /new\r\nContent-Length: 100\r\n\r\nshort"
    site.routes |= {"/page": b"HTTP/1.1 200" + cut, "/old": b"HTTP/1.1 301" + cut}
    with pytest.raises(FetchError, match="the body was cut off"):
        await get(fetcher, site.url("/page"))
    assert (await get(fetcher, site.url("/old"))).location == site.url("/new")


async def test_bytes_are_counted_both_ways(fetcher, site):
    site.routes["/"] = reply = OK + b"\r\nhome"
    await get(fetcher, site.url())
    request = "GET / HTTP/1.1\r\n" + "".join(
        f"{name}: {value}\r\n" for name, value in site.hits[0].headers.items()
    )
    assert fetcher.bytes_moved == len(request) + 2 + len(reply)


async def test_a_closed_port_is_a_passing_failure(fetcher):
    with pytest.raises(FetchError, match=r"^cannot connect: connection refused$") as error:
        await get(fetcher, f"http://127.0.0.1:{free_port()}/")
    assert error.value.passing


async def test_ipv6(fetcher, serve):
    try:
        site = serve({"/": "six"}, host="::1")
    except OSError:
        missing("this machine has no IPv6 loopback")
    assert (await get(fetcher, site.url())).body == b"six"
    assert site.hits[0].headers["Host"] == f"[::1]:{site.port}"


async def test_the_next_address_is_tried_and_then_preferred(make_fetcher, site):
    fetcher, url = make_fetcher({"a_b.test": ["127.0.0.2", "127.0.0.1"]}), f"http://a_b.test:{site.port}/"
    assert (await get(fetcher, url)).body == b"home"
    assert await fetcher.locate(url, Trust.TYPED) == "127.0.0.1"


async def test_a_stand_in_is_asked_under_the_name_of_the_site(fetcher, site):
    response = await get(fetcher, "https://shop.test/", connect_to=site.origin)
    assert (response.url, response.body) == ("https://shop.test/", b"home")
    assert site.hits[0].headers["Host"] == "shop.test"


def test_importing_loads_no_tls_library_and_no_reactor():
    heavy = "{'OpenSSL', 'cryptography', 'eros.fetch.tls', 'twisted.internet.reactor'}"
    script = f"import sys, eros.fetch; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


class TestKeepAlive:
    async def test_requests_share_a_connection(self, fetcher, site):
        site.routes["/same"] = Reply(status=304)
        await get(fetcher, site.url())
        await get(fetcher, site.url("/same"))
        await get(fetcher, site.url("/missing"), wanted=lambda head: False)
        await get(fetcher, site.url())
        assert connections(site) == 1

    async def test_requests_at_once_get_their_own_replies(self, fetcher, site):
        site.routes["*"] = lambda hit: hit.path
        paths = [f"/{number}" for number in range(20)]
        responses = await gatherResults([get(fetcher, site.url(path)) for path in paths])
        assert [response.body.decode() for response in responses] == paths

    @pytest.mark.parametrize("farewell", [b"", b"HTTP/1.1 408 Timeout\r\n\r\n"])
    async def test_a_connection_that_the_server_gave_up_is_replaced(self, fetcher, site, farewell):
        site.routes["/"] = in_turn("first", farewell, "second")
        await get(fetcher, site.url())
        assert (await get(fetcher, site.url())).body == b"second"

    async def test_a_new_connection_that_fails_is_not_tried_again(self, fetcher, site):
        site.routes["/"] = b""
        with pytest.raises(FetchError, match="without a reply"):
            await get(fetcher, site.url())
        assert len(site.hits) == 1

    async def test_bytes_after_a_reply_are_not_taken_for_the_next(self, fetcher, site):
        reply = OK + b"Content-Length: 5\r\n\r\n"
        site.routes["/two"] = site.stall(reply + b"first" + reply + b"stray")
        await get(fetcher, site.url("/two"))
        assert (await get(fetcher, site.url())).body == b"home"

    async def test_the_oldest_idle_connection_makes_room(self, reactor, fetcher, serve, monkeypatch):
        monkeypatch.setattr(pool, "MOST_IDLE", 2)
        sites = [serve() for _ in range(3)]
        for site in sites:
            await get(fetcher, site.url())
        await until(reactor, lambda: not sites[0].open_connections)
        assert [len(site.open_connections) for site in sites] == [0, 1, 1]

    async def test_an_idle_connection_expires(self, reactor, fetcher, site, monkeypatch):
        monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
        await get(fetcher, site.url())
        await until(reactor, lambda: not site.open_connections)
        await get(fetcher, site.url())
        assert connections(site) == 2


class TestSize:
    async def test_a_stated_length_past_the_limit_is_refused_before_the_body(self, fetcher, site):
        site.routes["/"] = site.stall(OK + b"Content-Length: 1073741824\r\n\r\n")
        with pytest.raises(TooLarge, match=r"^too large: over 32 MiB$"):
            await get(fetcher, site.url())

    async def test_an_endless_body_is_dropped_at_the_limit(self, fetcher, site):
        site.routes["/"] = itertools.chain([OK + b"\r\n"], itertools.repeat(bytes(65536), 2000))
        with pytest.raises(TooLarge):
            await get(fetcher, site.url(), limit=MIB)
        assert fetcher.bytes_moved < 2 * MIB

    async def test_an_unwanted_body_is_let_go_and_keeps_its_size(self, fetcher, site):
        site.routes["/"] = site.stall(OK + b"Content-Length: 1073741824\r\n\r\nstart")
        response = await get(fetcher, site.url(), wanted=lambda head: False)
        assert (response.body, response.header("content-length")) == (b"", "1073741824")

    async def test_the_reactor_turns_while_a_body_inflates(self, reactor, fetcher, site):
        site.routes["/"] = OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(bytes(20 * MIB))
        turned = []

        def wanted(head):
            return reactor.callLater(0, turned.append, True)

        with pytest.raises(TooLarge):
            await get(fetcher, site.url(), wanted=wanted, limit=16 * MIB)
        assert turned


class TestStopping:
    @pytest.mark.parametrize("sent", [b"", OK + b"\r\n"])
    async def test_cancelling_closes_the_connection(self, reactor, fetcher, site, sent):
        waiting, hung_up = threading.Event(), threading.Event()

        def wait(hit):
            yield sent
            waiting.set()
            with suppress(ConnectionResetError):
                hit.connection.recv(1)
            hung_up.set()

        site.routes["/"] = wait
        fetching = get(fetcher, site.url())
        await until(reactor, waiting.is_set)
        fetching.cancel()
        with pytest.raises(CancelledError):
            await fetching
        await until(reactor, hung_up.is_set)

    async def test_closing_never_passes_half_a_body_off_as_whole(self, reactor, fetcher, site):
        site.routes["/"], heads = site.stall(OK + b"\r\nhalf"), []
        fetching = get(fetcher, site.url(), wanted=lambda head: not heads.append(head))
        await until(reactor, lambda: heads)
        await fetcher.close()
        with pytest.raises(FetchError):
            await fetching


class TestPrivateHeaders:
    async def test_they_go_to_the_authorized_origin_alone(self, make_fetcher, site, serve):
        other = serve()
        fetcher = make_fetcher(
            headers=(parse_header("X-Key:  k "),), credentials=parse_credentials("ana:p:w")
        )
        fetcher.authorize(site.origin)
        await get(fetcher, site.url())
        await get(fetcher, other.url())
        sent = [(hit.headers["X-Key"], hit.headers["Authorization"]) for hit in site.hits + other.hits]
        assert sent == [("k", "Basic YW5hOnA6dw=="), (None, None)]
        assert (fetcher.is_plain(site.origin), fetcher.is_plain(other.origin)) == (False, True)

    def test_an_origin_authorized_for_nothing_stays_plain(self, fetcher):
        fetcher.authorize("http://example.org")
        assert fetcher.is_plain("http://example.org")

    async def test_one_replaces_ours_of_the_same_name(self, make_fetcher, site):
        fetcher = make_fetcher(headers=(("User-Agent", "mine"),))
        fetcher.authorize(site.origin)
        await get(fetcher, site.url())
        assert site.hits[0].headers.get_all("User-Agent") == ["mine"]

    @pytest.mark.parametrize(
        "text", ["secret", "X: secret\r\nY: 1", "X Y: secret", "Host: secret", "X: secret\0"]
    )
    def test_a_bad_one_is_refused_without_showing_its_value(self, text):
        with pytest.raises(UsageError) as error:
            parse_header(text)
        assert "secret" not in str(error.value)

    async def test_a_line_break_never_reaches_the_wire(self, fetcher, site):
        with pytest.raises(FetchError, match="character that HTTP forbids"):
            await get(fetcher, site.url(), headers=(("if-none-match", "v\r\nX: 1"),))
        assert not site.hits


class TestCookies:
    @pytest.mark.parametrize(("keeps", "sent"), [(True, "a=1; b=2"), (False, None)])
    async def test_they_return_if_kept_and_are_noticed_anyway(self, make_fetcher, site, keeps, sent):
        fetcher = make_fetcher(cookies=keeps)
        site.routes["/door"] = Reply(headers={"Set-Cookie": ["a=1", "b=2"]})
        await get(fetcher, site.url("/door"))
        await get(fetcher, site.url())
        assert site.hits[1].headers["Cookie"] == sent
        assert (fetcher.has_cookies(site.origin), fetcher.cookies_offered) == (keeps, 1)
