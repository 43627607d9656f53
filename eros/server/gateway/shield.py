"""The shield: what a client gets in place of the site's own answer, when there is no copy. No I/O."""

import re
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from math import ceil
from string import punctuation
from typing import Annotated
from urllib.parse import quote

from eros.core import urls
from eros.core.addresses import network
from eros.core.digest import ANY_ROBOT
from eros.core.option_types import flag, whole
from eros.core.robots import USUAL_SITEMAP, Robots
from eros.server.exposure import allows
from eros.server.gateway.agents import Agent
from eros.server.gateway.messages import BUSY, TOO_OLD, UNREAD, GatewayReply, GatewayRequest, notice, to_site
from eros.server.udp.quotas import Allowance

# All the clients of one kind together get this many times the allowance of one.
_CLIENTS = 20
# For so long, and for so many at once, it is remembered that a browser was sent the cookie page.
_VISIT_SECONDS = 120
_VISITS = 20_000

_ALWAYS_PASSED = re.compile(rf"/robots\.txt$|{re.escape(USUAL_SITEMAP)}$|/\.well-known/")
_ASSET_EXTENSION = re.compile(
    r"avif|bmp|gif|ico|jpe?g|png|svg|web[mp]|css|m?js|map|wasm|webmanifest|eot|otf|ttf|woff2?"
    r"|flac|m4[av]|mp[34]|og[gv]|vtt|wav"
)
_ASSET_TYPE = re.compile(r"(image|audio|video|font)/|.*(css|javascript|json|rss|atom|calendar|event-stream)")
_PAGE_DESTINATIONS = ("document", "frame", "iframe")

_COOKIE = "eros=1; Path=/; HttpOnly; SameSite=Lax"
_COOKIE_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="robots" content="noindex, nofollow">{reload}<title>One moment</title>
<p>This site uses a cookie to tell people from robots. {advice}
<p><a href="{link}">Continue to the page</a>
"""

_IN_MAZE = notice("maze", 403, "This view of a page is not for robots.")
_DISALLOWED = notice("disallowed", 403, "robots.txt disallows this URL.")
_ALLOWED = to_site("allowance")


@dataclass(frozen=True)
class ShieldOptions:
    shield: Annotated[bool, flag("Let the gateway refuse robots most of what it has no copy of.")] = False
    allowance: Annotated[
        int, whole("With --shield, the pages a minute that one client may still have from the site.", 10**6)
    ] = 6


class Shield:
    def __init__(self, allowance: int, is_in_maze: Callable[[str], bool]) -> None:
        self._is_in_maze = is_in_maze
        # Each kind has its own, so that crawlers cannot use up what is meant for people.
        self._allowances: defaultdict[Agent, Allowance] = defaultdict(
            lambda: Allowance(allowance, _CLIENTS * allowance)
        )
        self._visits: OrderedDict[int, tuple[int, float]] = OrderedDict()

    def answer(
        self, request: GatewayRequest, url: str, robots: Robots, unshielded: GatewayReply, now: float
    ) -> GatewayReply:
        """`url` is tidy. `unshielded` is the reply that would leave the request to the site."""
        agent = request.agent
        is_shielded = agent.is_robot or (agent is Agent.BROWSER and request.may_be_a_person)
        if not is_shielded or _ALWAYS_PASSED.match(request.target):
            return unshielded
        # A page that is held stays, whatever its shape, and a 403 would have a search engine drop it.
        is_in_maze = unshielded != TOO_OLD and self._is_in_maze(url)
        if agent is Agent.CRAWLER and _is_disallowed(request, url, robots):
            return _DISALLOWED
        if agent is Agent.CRAWLER and is_in_maze:
            return _IN_MAZE
        if _asks_for_asset(request) or (not is_in_maze and _may_be_asset(request, url)):
            return unshielded
        if agent is Agent.BROWSER:
            return self._answer_browser(request, now)
        if agent is Agent.CRAWLER and unshielded in (TOO_OLD, UNREAD):
            return BUSY
        wait = self._spend(request, now)
        return notice("over allowance", 429, "Too many requests.", _retry(wait)) if wait else _ALLOWED

    def _answer_browser(self, request: GatewayRequest, now: float) -> GatewayReply:
        """A browser that takes the cookie is not seen here again. The link is to the very same URL."""
        visit = hash((request.client, request.user_agent, request.target))
        before, last = self._visits.pop(visit, (0, now))
        before = before if now - last < _VISIT_SECONDS else 0
        # What does not ask for a page is likely a script's request, which would not show ours.
        shows_pages = "html" in request.headers.get("accept", "html")
        wait = 0
        if (before >= 2 or not shows_pages) and not (wait := self._spend(request, now)):
            return _ALLOWED
        self._visits[visit] = before + 1, now
        if len(self._visits) > _VISITS:
            self._visits.popitem(last=False)
        if not before:
            return _cookie_page("cookie page", 403, request, "", reloads=True)
        if not wait:
            return _cookie_page("cookie page", 403, request, "Your browser has not kept it.")
        advice = f"Allow it, or wait for {wait} s."
        return _cookie_page("over allowance", 429, request, advice, _retry(wait))

    def _spend(self, request: GatewayRequest, now: float) -> int:
        """Takes one request from the client's allowance, or else returns the seconds until it has one."""
        allowance, sender = self._allowances[request.agent], network(request.client)
        if not (wait := ceil(round(allowance.wait(sender, now), 3))):
            allowance.spend(sender, 1, now)
        return wait


def denied(request: GatewayRequest) -> GatewayReply:
    """For a network under --deny. People use such networks too, and the cookie lets them by."""
    if request.may_be_a_person and request.agent is Agent.BROWSER:
        return _cookie_page("denied", 403, request, "")
    return notice("denied", 403, "Robots from this network are not served.")


def _cookie_page(
    outcome: str,
    status: int,
    request: GatewayRequest,
    advice: str,
    *headers: tuple[str, str],
    reloads: bool = False,
) -> GatewayReply:
    link = escape(quote(request.target, safe=punctuation, encoding="latin-1"))
    if not re.match(r"/(?![/\\])", link):  # A browser would take it for another site.
        link = f"/.{link}"
    # Without the URL, a browser whose address has a fragment would only scroll.
    reload = f'<meta http-equiv="refresh" content="0; url={link}">' if reloads else ""
    page = _COOKIE_PAGE.format(reload=reload, advice=advice, link=link)
    cookie = _COOKIE + "; Secure" * (request.headers.get("eros-scheme") == "https")
    usual = ("content-type", "text/html"), ("cache-control", "no-store"), ("set-cookie", cookie)
    return GatewayReply(outcome, status, (*usual, *headers), page.encode())


def _retry(seconds: int) -> tuple[str, str]:
    return "retry-after", str(seconds)


def _is_disallowed(request: GatewayRequest, url: str, robots: Robots) -> bool:
    """Only if every group that the robot may go by says so. Googlebot-Image also goes by Googlebot."""
    words = request.agent_words
    names = robots.named & words or robots.named & {word.partition("-")[0] for word in words}
    return not any(allows(robots, url, name) for name in names or [ANY_ROBOT])


def _asks_for_asset(request: GatewayRequest) -> bool:
    """Whether the client says that it wants no page, but a picture, a style, a script, data or a feed."""
    if destination := request.headers.get("sec-fetch-dest"):
        return destination not in _PAGE_DESTINATIONS
    return bool(_ASSET_TYPE.match(request.headers.get("accept", "").partition(",")[0].strip().lower()))


def _may_be_asset(request: GatewayRequest, url: str) -> bool:
    """Without TLS, a browser says of a page's script only that any type will do, and which page it is."""
    headers = request.headers
    is_script = request.agent is Agent.BROWSER and headers.get("accept") == "*/*" and "referer" in headers
    return is_script or bool(_ASSET_EXTENSION.fullmatch(urls.extension(url)))
