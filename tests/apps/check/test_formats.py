import json
from xml.etree import ElementTree

import pytest

from eros.apps.check.findings import CheckReport, Finding, Referrer
from eros.apps.check.formats import FORMATS
from eros.apps.check.verdicts import LinkState
from tests.support.robot import eros

TEXT = "100% <b>\n::stop \x1b\uffff {0} \\[a](1)"
REPORT = CheckReport(
    [
        Finding("gone", LinkState.BROKEN, "lost", 404, (), [Referrer("d/a, b:é.md", TEXT, "link", 7)]),
        Finding("shy", LinkState.UNCHECKED, "no", 403, (), [Referrer("http://a.test/a|[%", "", "asset")]),
    ]
)


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)


def test_an_annotation_is_one_command_whatever_the_page_says():
    assert [*FORMATS["github"](REPORT)] == [
        "::error file=d/a%2C b%3Aé.md,line=7,title=Broken link::gone: lost"
        ' (on d/a, b:é.md:7, "100%25 <b>\\n::stop \\x1b\uffff {0} \\[a](1)")',
        "::warning title=Unchecked link::shy: no (on http://a.test/a|[%25)",
    ]


def test_an_annotation_names_its_file_from_the_top_of_the_checkout(monkeypatch, write, tmp_path):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    assert next(FORMATS["github"](REPORT)).startswith("::error file=work/d/a")


def test_junit_fails_what_is_broken_and_skips_what_is_unchecked():
    (suite,) = ElementTree.fromstring("".join(FORMATS["junit"](REPORT)))
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("*[failure]").attrib == {
        "classname": "d/a, b:é.md",
        "name": "gone (line 7)",
        "time": "0",
    }
    assert "<b>\\n::stop \\x1b\ufffd" in suite.findtext("*/failure")


def test_sarif_has_valid_uris_and_neither_placeholders_nor_links():
    (run,) = json.loads("".join(FORMATS["sarif"](REPORT)))["runs"]
    assert [result["locations"][0]["physicalLocation"] for result in run["results"]] == [
        {"artifactLocation": {"uri": "d/a%2C%20b%3A%C3%A9.md"}, "region": {"startLine": 7}},
        {"artifactLocation": {"uri": "http://a.test/a%7C%5B%25"}},
    ]
    assert r"{{0}} \\\[a\](1)" in run["results"][0]["message"]["text"]
    assert [result["level"] for result in run["results"]] == ["error", "warning"]


def test_the_command_prints_the_format_that_its_file_names(write):
    write({"d/a.md": "\n[B](b.md)", "eros.toml": 'format = "github"\ntarget = ["**/*.md"]'})
    assert eros("check", "--config", "eros.toml", status=1).stdout.startswith("::error file=d/a.md,line=2,")
