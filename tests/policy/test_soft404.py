import msgspec
import pytest

from eros.core import urls
from eros.policy.soft404 import is_missing, probe_url, suspect
from eros.policy.traits import Traits, traits
from tests.policy.test_traps import SITE, prose

PROBE = urls.target(probe_url(SITE))
TEMPLATE = prose("template", 300) + "\nCould not find what you need?"

APOLOGIES = {
    "plain": lambda path: ("404", "Not Found"),
    "echoing the path": lambda path: ("Page not found", f"Sorry\nWe could not find {path} on this site."),
    "echoing the URL": lambda path: (f"{SITE}{path} - Oops", f"There is nothing at {SITE}{path}"),
    "echoing the name": lambda path: ("Wiki", f"The page {path[1:].partition('.')[0]} does not exist."),
    "with suggestions": lambda path: ("Shop", f"This page doesn’t exist.\nTry:\n{prose(path, len(path))}"),
    "in a heavy template": lambda path: ("Shop", f"{TEMPLATE}\nPage not found\nRequest {len(path)}"),
    "in the title alone": lambda path: ("Not found | Shop", prose(path)),
    "in Japanese": lambda path: ("店", f"お探しのページ{path}は見つかりませんでした。"),
    "in unknown words": lambda path: ("Virhe", f"Sivua {path} ei löytynyt."),
}


def missing(path, page, answer):
    return is_missing(SITE + path, traits(SITE + path, *page), traits(SITE + PROBE, *answer(PROBE)))


@pytest.mark.parametrize("path", ["/old-prices.html", "/team/former", "/page/not/on/site", "/find?id=404"])
@pytest.mark.parametrize("apology", APOLOGIES)
def test_an_apology_is_missing(apology, path):
    assert missing(path, APOLOGIES[apology](path), APOLOGIES[apology])


@pytest.mark.parametrize("apology", APOLOGIES)
@pytest.mark.parametrize(
    "page",
    [
        ("What 404 Not Found means", prose("article")),
        ("Page not found", "Sorry\nWe could not find on this site.\n" + prose("article", 500)),
        ("Shop", f"{TEMPLATE}\nOpen on Sundays."),
        ("Shop", f"{TEMPLATE}\nSorry, the kettle is no longer made."),
        ("Contact", "Write to us at /real."),
    ],
)
def test_a_real_page_is_content(page, apology):
    assert not missing("/real", page, APOLOGIES[apology])


@pytest.mark.parametrize("path", ["/", "/index.html", "/docs/", "/start"])
@pytest.mark.parametrize("text", ["Welcome.", "Welcome. Sorry, we are closed on Sundays."])
def test_a_home_page_that_is_served_for_everything_is_content(path, text):
    assert not missing(path, ("Home", text), lambda path: ("Home", text))


def test_an_ordinary_page_costs_no_probe():
    assert not suspect(SITE + "/a", traits(SITE + "/a", "Kettles", TEMPLATE))


def test_traits_can_be_stored():
    probe = traits(SITE + PROBE, *APOLOGIES["echoing the path"](PROBE))
    assert msgspec.json.decode(msgspec.json.encode(probe), type=Traits) == probe
