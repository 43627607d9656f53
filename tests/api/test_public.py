"""The API is a promise to later releases: a change here breaks someone's program."""

import inspect
import subprocess
import sys

import pytest

import eros
from eros.apps.check.findings import Referrer
from eros.cli import ask, check, crawl, get

SUMMARY = "type keywords words parts markdown select drop field"
RENDER = "render wait_for click render_timeout browser"
SIGNATURES = {
    "summarize": f"data url * content_type {SUMMARY}",
    "crawl": f"""*urls state database config refresh scope max_pages depth include exclude skip_extensions
        skip_dynamic maze no_mazes strategy topic {SUMMARY} assets render wait_for click render_timeout
        browser delay delay_factor per_site connections timeout
        max_size contact ca_file header auth login login_field cookies eros no_eros audit purpose patience""",
    "get": f"""url * config {SUMMARY} purpose {RENDER} delay timeout max_size contact ca_file
        header auth login login_field cookies eros no_eros audit patience""",
    "check": f"""target *more config scope ignore offline base root_dir clean_urls no_mazes {RENDER}
        delay delay_factor per_site connections timeout max_size contact ca_file header auth
        login login_field cookies eros no_eros patience""",
    "Reader": "state * database",
    "Reader.pages": "self",
    "Reader.all": "self",
    "Reader.get": "self url",
    "Reader.search": "self query * limit semantic model",
    "Reader.cursor": "self",
    "Reader.changes": "self since",
    "Reader.close": "self",
    "Client": "reactor server * patience",
    "Client.ask": f"self *urls {SUMMARY} date",
    "Client.close": "self",
}
RECORD = """url status via fetched_at skipped location duplicate_of content_type size modified hash lang title
    description meta headings bold italic keywords text word_count markdown robots canonical refresh links
    nofollow anchors ids assets headers body data fields unmatched verdict rendered shell headline author
    published usage fragment previews malformed"""


def shape(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty, default=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare)).strip("()").split(", ")


def keywords(function):
    return {name for name, each in inspect.signature(function).parameters.items() if each.default is None}


def python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


def test_the_public_names_are_these():
    names = "Anchor Client ErosError Finding Heading Hit Reader Record UsageError check crawl get summarize"
    assert eros.__all__ == names.split()
    assert all(getattr(eros, name).__doc__ for name in eros.__all__)
    assert issubclass(eros.UsageError, eros.ErosError)
    assert not hasattr(eros, "crawls")


def test_the_signatures_are_these():
    found = {
        name: shape(getattr(eros, name))
        for name in ("summarize", "crawl", "get", "check", "Reader", "Client")
    }
    for kind in eros.Reader, eros.Client:
        found |= {f"{kind.__name__}.{name}": shape(it) for name, it in vars(kind).items() if name[0] != "_"}
    assert found == {name: text.split() for name, text in SIGNATURES.items()}


def test_a_record_has_these_attributes():
    assert set(eros.Record.__struct_fields__) == set(RECORD.split())
    assert eros.Record("http://example.org/").has_content is False
    assert eros.Heading.__struct_fields__ == ("level", "text", "id", "at")
    assert eros.Anchor.__struct_fields__ == ("url", "text", "rel")


def test_a_hit_and_a_finding_have_these_attributes():
    assert " ".join(eros.Hit.__struct_fields__) == "url section title headings snippet highlights score link"
    assert " ".join(eros.Finding.__struct_fields__) == "url verdict reason status redirects sources"
    assert Referrer.__struct_fields__ == ("url", "text", "kind", "line")


@pytest.mark.parametrize(
    ("function", "command"),
    [
        (eros.crawl, crawl.command),
        (eros.get, get.command),
        (eros.check, check.command),
        (eros.Client.ask, ask.command),
    ],
)
def test_every_keyword_is_the_name_of_an_option(function, command):
    assert keywords(function) <= {each.name for each in command.params}


def test_importing_the_package_loads_nothing_else():
    loaded = python("import sys, eros; print(*sys.modules)").split()
    assert [name for name in loaded if name.startswith(("eros.", "twisted", "click", "msgspec"))] == []


def test_no_public_name_installs_a_reactor():
    loaded = python("from eros import *; import sys, eros.scrapy.middleware; print(*sys.modules)").split()
    assert "eros.api.client" in loaded
    assert "twisted.internet.reactor" not in loaded
