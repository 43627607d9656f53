"""Debian's MediaWiki on SQLite and php-fpm, filled with made-up articles that have a history."""

import random
import secrets
from pathlib import Path

from lxml import etree
from lxml.builder import ElementMaker

from benchmarks.figures import Unmeasurable
from benchmarks.lab import Lab
from tests.support.daemons import Daemon
from tests.support.parts import program
from tests.support.php import php_fpm
from tests.support.web import prose

CODE = Path("/usr/share/mediawiki")
TITLES = [prose(f"title {number}", 2).capitalize().replace(" ", "_") for number in range(100)]

_VERSIONS = 3
_SETTINGS = """
$wgServer = 'http://' . ($_SERVER['HTTP_HOST'] ?? '127.0.0.1');
$wgArticlePath = '/wiki/$1';
$wgCacheDirectory = __DIR__;
$wgJobRunRate = 0;
$wgPingback = $wgEnableEmail = $wgUseInstantCommons = false;
"""
_XML = ElementMaker(
    nsmap={None: (_NAMESPACE := "http://www.mediawiki.org/xml/export-0.11/")}, namespace=_NAMESPACE
)


def start(lab: Lab) -> Daemon:
    """The php-fpm that runs it."""
    if not CODE.exists():
        raise Unmeasurable("it needs the packages mediawiki, php-fpm and php-sqlite3")
    home = lab.folder()
    settings, dump = home / "LocalSettings.php", home / "dump.xml"
    database = "--dbtype=sqlite", f"--dbpath={home}", f"--confpath={home}", "--scriptpath="
    admin = f"--pass={secrets.token_hex()}", "Wiki", "Admin"
    lab.run(program("php"), CODE / "maintenance/install.php", *database, *admin)
    settings.write_text(settings.read_text() + _SETTINGS)
    dump.write_bytes(etree.tostring(_dump()))
    lab.run(program("php"), CODE / "maintenance/importDump.php", "--conf", settings, dump)
    return php_fpm(lab, home, MW_CONFIG_FILE=settings)


def _dump() -> etree._Element:
    chance = random.Random(1)
    pages = [_page("Main_Page", ["\n".join(f"* [[{title}]]" for title in TITLES)])]
    for title in TITLES:
        related = " ".join(f"[[{each}]]" for each in chance.sample(TITLES, 3))
        texts = [f"{prose(title, 200)}\n== More ==\n{prose((title, n))} {related}" for n in range(_VERSIONS)]
        pages.append(_page(title, texts))
    return _XML.mediawiki(*pages, version="0.11")


def _page(title: str, texts: list[str]) -> etree._Element:
    """The front page is dated ahead, so that it replaces the one that the installer has just made."""
    first = 2100 if title == "Main_Page" else 2020
    revisions = (
        _XML.revision(
            _XML.timestamp(f"{year}-06-01T12:00:00Z"),
            _XML.contributor(_XML.username("Admin")),
            _XML.model("wikitext"),
            _XML.format("text/x-wiki"),
            _XML.text(text),
        )
        for year, text in enumerate(texts, first)
    )
    return _XML.page(_XML.title(title), *revisions)
