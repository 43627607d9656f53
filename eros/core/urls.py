"""URLs as a browser reads them, and the rules that tell when two name one page.

A URL is a plain string. Every function here but `resolve`, `is_serialized`, `typed` and `as_typed` takes
one that is serialized.
"""

import re
import string
from functools import lru_cache
from urllib.parse import unquote

from ada_url import join_url

from eros.core.errors import UsageError
from eros.core.limits import URL_LENGTH
from eros.core.text import quoted

_WEB = ("http://", "https://")
_PARTS = re.compile(r"(https?://)([^/@]*@)?(\[[^\]]*\]|[^/:]*)(:\d+)?(.*)", re.DOTALL)
# A site's root, then a path with nothing to escape and no segment that begins with a dot.
_SIMPLE = re.compile(r"(https?://[\w.:-]{1,260}+/)(?:[\w~-][\w.~-]*+/?+)*+", re.ASCII)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(//|(?!\d+([/?#]|$)))", re.IGNORECASE)
# A bare `#/` is the page itself, and `#!` a link that leads nowhere. An anchor may follow a route.
_ROUTE = re.compile(r"#(?:!/?+|/)[^#]*[^#?]")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
# They mean the same, escaped or not. RFC 3986 allows the last few only escaped, but browsers send them bare.
_PLAIN = frozenset(string.ascii_letters + string.digits + "-._~" + "[]{}|^`")

_SESSION_IN_PATH = re.compile(
    r";(jsessionid|phpsessid|sessionid)=[^/?;]*|/\((?:[A-Z]\([\w-]{16,}\))+\)(?=/)", re.IGNORECASE
)
# Some forums and Perl scripts put semicolons between parameters.
_SEPARATOR = re.compile(r"(?=&|;\w+=)")
_CAMPAIGN = re.compile(
    r"""(utm_\w+|gclid|gclsrc|gbraid|wbraid|dclid|fbclid|msclkid|yclid|twclid|ttclid|igshid|srsltid
        |mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi|(pk|mtm)_(campaign|kwd|keyword|source|medium|content)
        )(=.*)?""",
    re.IGNORECASE | re.VERBOSE,
)
# A name that may also choose a page (sid=42) counts only with a value that looks like a secret.
_NOISE = re.compile(
    _CAMPAIGN.pattern
    + r"""|(phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)(=.*)?
       |(sid|sess|sessid|session|sessionid|session_id)=(?=.*\d)(?=.*[a-z])[a-z\d]{24,}""",
    re.IGNORECASE | re.VERBOSE,
)


def resolve(base: str, reference: str) -> str | None:
    """Where a link on the page at `base` leads, fragment included; None if that is not on the web."""
    try:
        url = join_url(base, reference)
    except ValueError:
        return None
    return url if url.startswith(_WEB) else None


def is_serialized(url: str) -> bool:
    """Whether `resolve` could have given this. Most URLs show it at a glance, in a fifth of the time."""
    simple = _SIMPLE.fullmatch(url)
    return _is_serialized_root(simple[1]) if simple else resolve(url, url) == url


@lru_cache(maxsize=1024)
def _is_serialized_root(url: str) -> bool:
    return resolve(url, url) == url


def typed(text: str) -> str:
    """The URL that a person means by what they typed."""
    given = text.strip()
    whole = given if _OTHER_SCHEME.match(given) else "http://" + given.removeprefix("//")
    url = resolve(whole, whole)
    if url is None or whole.startswith("http:///"):  # A browser would take the first folder for a host.
        raise UsageError(f"{quoted(without_credentials(given))} is not an http or https URL")
    if len(url) > URL_LENGTH:
        raise UsageError(
            f"{quoted(given, 60)}... is longer than the {URL_LENGTH} characters allowed in a URL"
        )
    return without_anchor(url)


def as_typed(text: str) -> str:
    """`typed`, but with no scheme before the `//` if the person gave none."""
    url = typed(text)
    return url if _OTHER_SCHEME.match(text.strip()) else url.removeprefix("http:")


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def route(url: str) -> str:
    """The fragment by which a script chooses a page, such as `#/cart`; empty if there is none."""
    return found[0] if "#" in url and (found := _ROUTE.match(url, url.index("#"))) else ""


def without_anchor(url: str) -> str:
    """The URL of the page alone: without its fragment, unless that is a route."""
    return without_fragment(url) + route(url) if "#" in url else url


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1) if "@" in url else url


def credentials(url: str) -> tuple[str, str] | None:
    """The name and password written into a URL."""
    if not (written := _parts(url)[2]):
        return None
    name, _, password = written[:-1].partition(":")
    return unquote(name), unquote(password)


def origin(url: str) -> str:
    """Scheme, host and port, with no slash after them: what we call a site."""
    site = url[: url.index("/", 8)]
    return without_credentials(site) if "@" in site else site


def host(url: str) -> str:
    """The name or address of a URL or an origin; an IPv6 address comes without brackets."""
    return _parts(url)[3].strip("[]")


def port(url: str) -> int:
    parts = _parts(url)
    return int(parts[4][1:]) if parts[4] else 443 if is_secure(url) else 80


def is_secure(url: str) -> bool:
    return url.startswith("https:")


def target(url: str) -> str:
    """Path and query, as a request line has them, and any route."""
    return url[url.index("/", 8) :]


def path(url: str) -> str:
    return target(url).partition("#")[0].partition("?")[0]


def folder(url: str) -> str:
    """The URL up to the last slash of its path."""
    return url[: url.partition("#")[0].partition("?")[0].rindex("/") + 1]


def extension(url: str) -> str:
    """The lower-case ending of the last segment, without its dot; empty if it has none."""
    _, dot, ending = path(url).rpartition("/")[2].rpartition(".")
    return ending.lower() if dot else ""


def tidy(url: str) -> str:
    """The URL to fetch: without anchor, credentials, session ids and campaign tags."""
    if "#" in url:
        return tidy(without_fragment(url)) + route(url)
    if "?" not in url and ";" not in url and "(" not in url and "@" not in url:
        return url
    front, mark, query = without_credentials(url).partition("?")
    return _without(_NOISE, _SESSION_IN_PATH.sub("", front) + mark + query)


def all_tidy(links: list[str]) -> list[str]:
    """`tidy` for each. Most lists have nothing to take out, which one look at the whole shows."""
    whole = "".join(links)
    return [*map(tidy, links)] if any(map(whole.__contains__, "#@?;(")) else links


def without_campaign(url: str) -> str:
    """The URL without the tags that tell where a visitor came from. A session id stays."""
    return _without(_CAMPAIGN, url)


def _without(parameter: re.Pattern[str], url: str) -> str:
    front, _, query = url.partition("?")
    if not query:
        return url
    kept = [each for each in _SEPARATOR.split("&" + query)[1:] if not parameter.fullmatch(each[1:])]
    return f"{front}?{''.join(kept)[1:]}" if kept else front


def key(url: str) -> str:
    """One spelling for all tidy URLs that differ only in how they escape. It is compared, never fetched."""
    return _ESCAPE.sub(_even_escape, url) if "%" in url else url


def is_under(url: str, prefix: str) -> bool:
    return key(url).startswith(key(prefix))


def _even_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _PLAIN else escape[0].upper()


def _parts(url: str) -> re.Match[str]:
    parts = _PARTS.match(url)
    assert parts, url
    return parts
