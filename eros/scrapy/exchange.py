"""Which of Scrapy's requests EROS can stand in for, and which of its records make a Response."""

import re

from scrapy import Request
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import BaseSettings, default_settings

from eros.core import urls
from eros.core.records import Record
from eros.core.responses import as_sent

_USUAL_HEADERS = Headers(default_settings.DEFAULT_REQUEST_HEADERS)
_IDLE_HEADERS = frozenset({b"Accept-Encoding", b"Referer"})
# The server sends the site these, with values that no spider has.
_SERVERS_OWN = (b"accept", b"user-agent")
# A request that is being retried has had a bad answer, and EROS would give the same.
_HTTP_META = ("dont_use_eros", "proxy", "bindaddress", "retry_times")
_PASSWORD_FIELD = re.compile(rb"""\stype\s*=\s*["']?password""", re.IGNORECASE)


def plain_url(request: Request, settings: BaseSettings) -> str | None:
    """Its URL as a server knows it, if it asks for just what any anonymous visitor would get."""
    url = urls.resolve(request.url, request.url)
    if not url or request.method != "GET" or request.body or request.cookies or robots_origin(request):
        return None
    if any(map(request.meta.get, _HTTP_META)) or _is_routed(url, settings) or _has_headers(request, settings):
        return None
    url = urls.without_fragment(url)
    # A server knows a page without its credentials, session id and campaign tags.
    return url if urls.tidy(url) == url else None


def robots_origin(request: Request) -> str | None:
    """The site whose robots.txt this asks for, through any redirects."""
    first = (request.meta.get("redirect_urls") or [request.url])[0]
    url = urls.resolve(first, first) if first.endswith("/robots.txt") else None
    return urls.origin(url) if url and urls.target(url) == "/robots.txt" else None


def robot_name(settings: BaseSettings) -> str:
    """The product token that robots.txt knows the spider by."""
    token = re.match(
        r"[A-Za-z0-9._-]{1,64}", settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or ""
    )
    return token[0] if token else "Scrapy"


def as_response(record: Record, request: Request, settings: BaseSettings) -> Response | None:
    """None if the record cannot stand in for the web server's answer."""
    if record.verdict or not record.status or not record.body:
        return None
    if settings.getbool("COOKIES_ENABLED") and _PASSWORD_FIELD.search(record.body):
        return None  # Logging in may take the cookie that comes with the form, and EROS passes on none.
    url, headers = urls.without_fragment(request.url), Headers()
    for name, value in as_sent(record.headers or ()):
        headers.appendlist(name, value)
    if _may_differ(headers, request, settings):
        return None
    kind = responsetypes.from_args(headers=headers, url=url, body=record.body)
    return kind(url, status=record.status, headers=headers, body=record.body, flags=["eros"])


def _may_differ(given: Headers, request: Request, settings: BaseSettings) -> bool:
    """Whether, by its Vary, the site may give the spider something other than it gave the server."""
    varies = re.findall(rb"[^\s,;]+", b",".join(given.getlist("Vary")).lower())
    differing = {*_SERVERS_OWN, *(name.lower() for name, values in request.headers.items() if values)}
    if settings.getbool("COOKIES_ENABLED"):  # By HTTP the spider may get the cookie that later pages go by.
        differing.add(b"cookie")
    return any(name == b"*" or name in differing for name in varies if name != b"accept-encoding")


def _is_routed(url: str, settings: BaseSettings) -> bool:
    """Whether the project chose how requests leave: from one address, or by a browser or a service."""
    scheme, handlers = url.partition(":")[0], settings["DOWNLOAD_HANDLERS"]
    handler = handlers[scheme] if scheme in handlers else settings["DOWNLOAD_HANDLERS_BASE"][scheme]
    is_scrapys = str(getattr(handler, "__module__", handler)).startswith("scrapy.")
    return bool(settings["DOWNLOAD_BIND_ADDRESS"]) or not is_scrapys


def _has_headers(request: Request, settings: BaseSettings) -> bool:
    usual = dict(_USUAL_HEADERS.items()) | {b"User-Agent": [(settings["USER_AGENT"] or "").encode()]}
    return any(
        values and name not in _IDLE_HEADERS and values != usual.get(name)
        for name, values in request.headers.items()
    )
