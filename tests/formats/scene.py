"""The two sites that the samples were made from: one has an EROS server, the other only HTTP.

Every released sample is resumed against these, so their pages must stay as they are.
"""

import os

from eros.core.addresses import Address
from eros.server.udp.keys import load_key
from tests.support.publisher import write
from tests.support.web import Reply, links, moved, prose, text

FED, PLAIN = "http://example.org", "http://example.net"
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
