from html import escape

import pytest

from eros.store.location import Location
from tests.support.daemons import PROGRAMS, Daemons
from tests.support.search import Searched
from tests.support.ui import UI
from tests.support.web import Reply, Site, links, moved, page

MARKUP = escape('"><img src=x onerror=alert(1)><script>alert(2)</script>')
PAGES = {
    "/tea": page(
        "Green tea", '<h2 id="how">Brewing</h2><p>Steep the leaves.</p>' + links("/cups/0", "/lost")
    ),
    "/old-tea": moved("/tea"),
    "/fan": page("Fan", links("/old-tea")),
    "/lost": Reply(status=404),
    "/trick": page(
        f"Trick {MARKUP}",
        f'<h2 id="{MARKUP}">Trick {MARKUP} too</h2><p>trick {MARKUP}</p><a href="javascript:alert(3)">x</a>',
        f'<meta name="description" content="{MARKUP}"><link rel="canonical" href="javascript:alert(4)">',
    ),
    "/" + "long" * 60: page("Wide" * 60, f"<p>trick {'wide' * 200}</p>"),
} | {f"/cups/{number}": page(f"Cup {number}", "<p>porcelain</p>") for number in range(12)}


@pytest.fixture(scope="package")
def ui(tmp_path_factory):
    """`eros serve` on a finished crawl of `ui.site`, in which /tea has changed once."""
    home = tmp_path_factory.mktemp("ui")
    with Site({}) as site, Daemons(home) as daemons:
        searched = Searched(site, Location(home / "state"))
        searched.crawl_by_command(PAGES | {"/tea": page("Draft")})
        searched.crawl_by_command(PAGES)
        ui = UI(daemons.start(PROGRAMS / "eros", "serve", "--web", 0, *searched.where)).caught_up()
        site.routes["/favicon.ico"] = ""  # A browser that follows a hit asks for it.
        ui.site, ui.where = site, searched.where
        yield ui
