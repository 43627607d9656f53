"""Checks that the web server really diverts robots to the gateway, for pages and for scripts alike."""

from collections.abc import Iterable
from enum import Enum, auto

from eros.apps.doctor.diagnosis import Diagnosis
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.records import Record
from eros.core.responses import Headers, Response
from eros.core.text import counted
from eros.fetch import Fetcher, FetchError
from eros.server.exposure import is_script
from eros.server.gateway.messages import CACHE_NAME, PROBE_HEADER, PROBED, PROBED_FOR_OTHER_SITE

INCLUDE = "include eros/divert.conf in the location that finally makes the page, and in none that hands it on"

_AS_A_ROBOT = "user-agent", "eros-doctor (robot)"
_SCRIPTS = 10
_SHOWN = 3


class _Answerer(Enum):
    GATEWAY = auto()
    OTHER_SITE = auto()  # The gateway got it, under another name or scheme than its own.
    APPLICATION = auto()
    HARMLESS = auto()  # The web server gave a file, or refused.


async def check_gateway(
    fetcher: Fetcher, site: str, pages: list[Record], *, is_expected: bool
) -> Diagnosis | None:
    """Unless the server has said that it has a gateway, there is nothing to tell of one that is not met."""
    asked = list(dict.fromkeys([*(page.url for page in pages), *_scripts(site, pages)]))
    routes = {url: _route(await _ask(fetcher, url, (PROBE_HEADER,))) for url in asked}
    reached = [url for url in asked if routes[url] is _Answerer.GATEWAY]
    missed = [url for url in asked if routes[url] is _Answerer.APPLICATION]
    if _Answerer.OTHER_SITE in routes.values():
        detail = "robots reach it under another host name or scheme than --site, so it serves them nothing"
        remedy = (
            "if TLS ends before nginx, write https for $scheme in its files; and pass the Host on to nginx"
        )
        return Diagnosis("gateway", "failed", detail, remedy)
    if not (reached or is_expected):
        return None
    if not reached:
        detail = f"the server has one, but a robot's requests for {counted(len(asked), 'URL')} all missed it"
        remedy = f"{INCLUDE} (see etc/nginx/examples), check the port in nginx's files, and reload nginx"
        return Diagnosis("gateway", "failed", detail, remedy)
    detail = f"robots reach it for {len(reached)} of {counted(len(reached) + len(missed), 'sampled URL')}"
    if not missed:
        return Diagnosis("gateway", "ok", detail)
    # One location may be left out on purpose, but hardly the one that runs the scripts.
    scripts = [url for url in missed if is_script(urls.path(url))]
    detail += f", but not for {', '.join((scripts or missed)[:_SHOWN])}"
    return Diagnosis("gateway", "failed" if scripts else "warning", detail, INCLUDE)


async def gives_copy(fetcher: Fetcher, url: str) -> bool:
    response = await _ask(fetcher, url)
    statuses = response.header_values("cache-status") if response and response.status == 200 else ()
    return any(CACHE_NAME in each for each in statuses)


def _scripts(site: str, pages: Iterable[Record]) -> list[str]:
    """Where the links with a query lead. They are asked without it, so that nothing is done at the site."""
    links = (link for page in pages for link in (*(page.links or ()), *(page.nofollow or ())))
    paths = {link.partition("?")[0] for link in links if "?" in link and link.startswith(site + "/")}
    return sorted(paths, key=lambda url: (not is_script(urls.path(url)), len(url), url))[:_SCRIPTS]


async def _ask(fetcher: Fetcher, url: str, headers: Headers = ()) -> Response | None:
    try:
        return await fetcher.get(
            url, trust=Trust.TYPED, headers=(_AS_A_ROBOT, *headers), wanted=lambda _: False
        )
    except FetchError:
        return None


def _route(response: Response | None) -> _Answerer:
    if not response or response.status in (401, 403, 429):
        return _Answerer.HARMLESS
    statuses = ",".join(response.header_values("cache-status"))
    for route, reply in (_Answerer.GATEWAY, PROBED), (_Answerer.OTHER_SITE, PROBED_FOR_OTHER_SITE):
        if dict(reply.headers)["cache-status"] in statuses:
            return route
    # nginx makes a file's tag of its time and size, with a hyphen between.
    is_file = response.header("last-modified") and "-" in (response.header("etag") or "")
    return _Answerer.HARMLESS if is_file else _Answerer.APPLICATION
