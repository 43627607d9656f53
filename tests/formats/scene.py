"""The sites that the samples were made from.

FED has an EROS server, and PLAIN only HTTP. From version 2 on, a second crawl has HOSTED, whose feed is in
files, and WIKI, which has a maze.

Every released sample is resumed against these, so their pages must stay as they are.
"""

import os

from eros.core.addresses import Address
from eros.server.udp.keys import load_key
from tests.support.publisher import write
from tests.support.web import Reply, links, moved, prose, text

FED, PLAIN = "http://example.org", "http://example.net"
HOSTED, WIKI = "http://example.com/project/", "http://wiki.example"
SERVER = Address("198.51.100.1", 2100)


def _page(title, body="", head=""):
    return f'<!doctype html><html lang="en"><title>{title}</title>{head}<p>All about {title}.</p>{body}'


_RICH = _page(
    "Año",
    '<h1 id="top">Walrus</h1><p><b>Tusks</b>, <i>whiskers</i> and a \'quote\'.<img src="walrus.png">'
    '<a href="ad.html" rel="nofollow">Buy</a>',
    '<meta name="description" content="Ice"><meta name="author" content="Nobody">'
    '<meta name="robots" content="noarchive"><link rel="canonical" href="año.html">'
    '<meta http-equiv="refresh" content="600; url=/">',
)
_FED_LINKS = links("año.html", "edited.html", "deleted.html", "run.php", "private/a.html")
_PLAIN_LINKS = links("/old", "/twin", "/twin-copy", "/broken")

# Each edition changes the one before it. None deletes a file.
_FILES = (
    {
        "index.html": _page("Fed", _FED_LINKS),
        "año.html": _RICH,
        "edited.html": _page("Draft"),
        "deleted.html": _page("Doomed"),
        "run.php": "<?php",
    },
    {"edited.html": _page("Edited"), "deleted.html": None},
    {"index.html": _page("Fed", _FED_LINKS + links("late.html")), "late.html": _page("Late by EROS")},
)
_ROUTES = (
    {
        f"{FED}/run.php": _page("Script"),
        f"{PLAIN}/": _page("Plain", _PLAIN_LINKS),
        f"{PLAIN}/old": moved("/new"),
        f"{PLAIN}/new": _page("Moved"),
        f"{PLAIN}/twin": _page("Twin", prose("twin", 50)),
        f"{PLAIN}/twin-copy": _page("Twin", prose("twin", 50) + " copied"),
        f"{PLAIN}/broken": Reply(status=403),
    },
    {f"{PLAIN}/new": _page("Moved and edited")},
    {f"{PLAIN}/": _page("Plain", _PLAIN_LINKS + links("/late")), f"{PLAIN}/late": _page("Late by HTTP")},
)
EDITIONS = range(len(_FILES))

_ARTICLE = (
    '<link rel="eros" href="eros/index.json"><meta name="author" content="Ana Ruiz">'
    '<meta property="article:published_time" content="2026-01-31">'
)
_ARTICLES = [f"{number}.html" for number in range(14)]
HOSTED_ROBOTS = "User-agent: *\nDisallow: /project/private/\nContent-Usage: train-ai=n, search=y\n"
HOSTED_FILES = {name: _page(name, f"<h1>{name}</h1><p>{prose(name, 55)}", _ARTICLE) for name in _ARTICLES} | {
    "index.html": _page("Hosted", links(*_ARTICLES, "missing.html"), _ARTICLE)
}
_TOPICS = prose("topics", 12).split()


def host(world, feed):
    """Serves HOSTED with the feed in that folder, and WIKI."""
    routes = world.web.routes
    routes["http://example.com/robots.txt"] = text(HOSTED_ROBOTS)
    routes |= {HOSTED + name.removeprefix("index.html"): page for name, page in HOSTED_FILES.items()}
    routes |= {f"{HOSTED}eros/{file.name}": Reply(file.read_bytes()) for file in feed.iterdir()}
    routes[f"{WIKI}/"] = _page("Wiki", links(*_TOPICS))
    for topic in _TOPICS:
        routes[f"{WIKI}/{topic}"] = _page(topic, prose(topic, 20) + links(f"{topic}?action=edit"))
        routes[f"{WIKI}/{topic}?action=edit"] = _page("Edit", head='<meta name="robots" content="noindex">')


def publish(world, edition):
    world.web.routes |= _ROUTES[edition]
    for name, content in _FILES[edition].items():
        if content is None:
            (world.folder / "www" / name).unlink()
        else:
            os.utime(write(world.folder / "www", {name: content}) / name, (world.now, world.now))


def serve(world, gate=None):
    """Starts the server, with whatever state there is. Returns its public key."""
    world.serve(FED, world.folder / "www", gate)
    key = load_key(world.folder / "server").public
    world.web.routes[f"{FED}/robots.txt"] = text(
        f"User-agent: *\nDisallow: /private/\n\nEros: udp://eros.test/{key}\n"
    )
    return key
