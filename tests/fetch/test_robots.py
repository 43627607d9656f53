import gzip

import pytest

from eros.core.addresses import Trust
from eros.core.robots import ROBOTS_BYTES
from eros.fetch import FetchError, RobotsUnavailable, read_robots
from tests.support.web import Reply, moved, text


@pytest.mark.parametrize("status", [401, 403, 404, 410])
async def test_a_client_error_means_no_rules(fetcher, site, status):
    site.routes["/robots.txt"] = text("Disallow: /", status)
    assert await read_robots(fetcher, site.origin, Trust.TYPED) == b""


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_a_server_in_trouble_is_asked_again_when_it_says(fetcher, site, status):
    site.routes["/robots.txt"] = Reply(status=status, headers={"Retry-After": "7"})
    with pytest.raises(RobotsUnavailable, match=f"HTTP {status}") as error:
        await read_robots(fetcher, site.origin, Trust.TYPED)
    assert (error.value.passing, error.value.response.header("retry-after")) == (True, "7")


async def test_a_cut_off_file_is_not_the_rules(fetcher, site):
    site.routes["/robots.txt"] = b"HTTP/1.1 200\r\nContent-Length: 99\r\n\r\nUser-agent: *\n"
    with pytest.raises(FetchError, match="cut off"):
        await read_robots(fetcher, site.origin, Trust.TYPED)


@pytest.mark.parametrize(("redirects", "body"), [(5, b"rules"), (6, b"")])
async def test_five_redirects_are_followed_even_to_another_host(fetcher, site, serve, redirects, body):
    other = serve({f"/{hop}": moved(f"/{hop + 1}") for hop in range(1, redirects)}, host="127.0.0.2")
    other.routes[f"/{redirects}"] = text("rules")
    site.routes["/robots.txt"] = moved(other.url("/1"))
    assert await read_robots(fetcher, site.origin, Trust.TYPED) == body


async def test_a_redirect_within_the_site_stays_with_its_stand_in(fetcher, site):
    site.routes |= {"/robots.txt": moved("https://shop.test/rules"), "/rules": text("rules")}
    assert await read_robots(fetcher, "https://shop.test", Trust.TYPED, connect_to=site.origin) == b"rules"


@pytest.mark.parametrize(("coding", "pack"), [(None, bytes), ("gzip", gzip.compress)])
async def test_the_start_of_a_huge_file_is_kept(fetcher, site, coding, pack):
    body = b"Disallow: /private\n" * 100_000
    site.routes["/robots.txt"] = Reply(pack(body), headers={"Content-Encoding": coding})
    assert await read_robots(fetcher, site.origin, Trust.TYPED) == body[:ROBOTS_BYTES]
