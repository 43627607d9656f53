import select
import socket

import pytest

from eros.core.addresses import Trust
from eros.fetch import FetchError, read_robots
from eros.fetch.proxies import Proxies
from tests.support.web import Reply


def tunnel_to(site):
    def relay(hit):
        yield b"HTTP/1.0 200 Connection established\r\n\r\n"
        with socket.create_connection((site.host, site.port)) as far:
            other = {far: hit.connection, hit.connection: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    return relay


async def test_a_plain_request_goes_to_the_proxy_with_its_whole_url(make_fetcher, serve):
    proxy = serve({"http://shop.test/a?b": "proxied"})
    fetcher = make_fetcher(environment={"http_proxy": f"ana:p%40w@127.0.0.1:{proxy.port}"})
    assert (await fetcher.get("http://shop.test/a?b", trust=Trust.PUBLIC)).body == b"proxied"
    assert proxy.hits[0].headers["Proxy-Authorization"] == "Basic YW5hOnBAdw=="
    assert not fetcher.is_plain("http://shop.test")


@pytest.mark.parametrize("secure_proxy", [False, True])
async def test_https_is_tunnelled_and_each_party_sees_only_its_secret(
    make_fetcher, serve, authority, secure_proxy
):
    site = serve({"/": "home"}, tls=authority.context("shop.test"))
    proxy = serve({"shop.test:443": tunnel_to(site)}, tls=secure_proxy and authority.context("127.0.0.1"))
    environment = {"HTTPS_PROXY": proxy.origin.replace("//", "//ana:pw@")}
    fetcher = make_fetcher(environment=environment, ca_file=authority.file)
    fetcher.authorize("https://shop.test", credentials=("bo", "pw"))
    for _ in range(2):
        assert (await fetcher.get("https://shop.test/", trust=Trust.PUBLIC)).body == b"home"
    seen = [
        (hit.method, "Proxy-Authorization" in hit.headers, "Authorization" in hit.headers)
        for hit in proxy.hits + site.hits
    ]
    assert seen == [("CONNECT", True, False), ("GET", False, True), ("GET", False, True)]


async def test_a_refused_tunnel_is_not_taken_for_the_answer_of_the_site(make_fetcher, serve):
    fetcher = make_fetcher(environment={"all_proxy": serve({"*": Reply(status=403)}).origin})
    with pytest.raises(FetchError, match=r"the proxy refused a tunnel \(HTTP 403\)"):
        await fetcher.get("https://shop.test/", trust=Trust.PUBLIC)


@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_that_wants_a_login_does_not_mean_that_there_are_no_rules(make_fetcher, serve, scheme):
    fetcher = make_fetcher(environment={"all_proxy": serve({"*": Reply(status=407)}).origin})
    with pytest.raises(FetchError, match=rf"the proxy asks for a login \(HTTP 407\).* {scheme}_proxy"):
        await read_robots(fetcher, f"{scheme}://shop.test", Trust.PUBLIC)


def test_a_proxy_that_we_cannot_speak_to_is_not_passed_by():
    with pytest.raises(FetchError, match=r"^the proxy set for http is not an http or https URL$"):
        Proxies({"all_proxy": "socks5://ana:pw@proxy.test"}).choose("http://shop.test")


@pytest.mark.parametrize(
    ("no_proxy", "origin", "proxied"),
    [
        ("", "http://shop.test", True),
        ("", "https://shop.test", False),
        ("", "http://localhost:8000", False),
        ("", "http://127.0.0.2", False),
        ("", "http://[::1]", False),
        ("*", "http://shop.test", False),
        ("a.test, Shop.test", "http://www.shop.test", False),
        (".shop.test", "http://shop.test", False),
        ("*.shop.test", "http://www.shop.test", False),
        ("shop.test", "http://workshop.test", True),
        ("shop.test:81", "http://shop.test:81", False),
        ("shop.test:81", "http://shop.test", True),
        ("shop.test,10.0.0.0/8", "http://10.1.2.3", False),
        ("2.3", "http://10.1.2.3", True),
        ("fd00::80", "http://[fd00::80]", False),
    ],
)
def test_which_sites_are_proxied(no_proxy, origin, proxied):
    assert Proxies({"http_proxy": "proxy.test:3128", "NO_PROXY": no_proxy}).covers(origin) is proxied
