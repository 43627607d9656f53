"""A report as text, or for a CI system. What came from a page stays text in each."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from msgspec import json

from eros import __version__
from eros.apps.check.findings import CheckReport, Finding, Referrer
from eros.apps.check.verdicts import LinkState
from eros.core import urls
from eros.core.text import counted, printable

# A link in a menu is on every page.
_NAMED_SOURCES = 10
_INDENT = " " * 11

_GITHUB_LEVELS = {LinkState.BROKEN: "error", LinkState.UNCHECKED: "warning", LinkState.MOVED: "notice"}
_GITHUB_DATA = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_GITHUB_PROPERTY = _GITHUB_DATA | str.maketrans({":": "%3A", ",": "%2C"})

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_SARIF_RULES = {
    LinkState.BROKEN: ("error", "A link, an image or an anchor leads nowhere."),
    LinkState.UNCHECKED: ("warning", "A link could not be checked."),
    LinkState.MOVED: ("note", "A link redirects."),
}
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def summary(report: CheckReport) -> str:
    counts = ", ".join(f"{report.count(verdict):,} {verdict}" for verdict in LinkState)
    left = f" {counted(report.left, 'link')} left alone." if report.left else ""
    told = f"{counted(report.links, 'link')} on {counted(report.pages, 'page')}: {counts}.{left}"
    if not report.has_anchors:
        told += " Anchors and images need a crawl with --parts anchors,ids,assets."
    if report.shells:
        told += f" The links that JavaScript adds to {counted(report.shells, 'empty page')} were not checked."
    return told


def _text(report: CheckReport) -> Iterator[str]:
    for finding in report.findings:
        yield from map(printable, _describe(finding))
        yield ""


def _describe(finding: Finding) -> Iterator[str]:
    yield f"{finding.verdict:<{len(_INDENT)}}{finding.url}"
    for redirect in finding.redirects:
        yield f"{_INDENT}{'refresh' if redirect.status == 200 else redirect.status} to {redirect.to}"
    if finding.verdict is not LinkState.MOVED:
        yield _INDENT + finding.reason
    for source in finding.sources[:_NAMED_SOURCES]:
        text = f' "{source.text}"' if source.text else ""
        yield f"{_INDENT}on {_place(source)}{' (loaded by the page)' if source.kind == 'asset' else text}"
    if (more := len(finding.sources) - _NAMED_SOURCES) > 0:
        yield f"{_INDENT}and {more:,} more, which --json lists"


def _json(report: CheckReport) -> Iterator[str]:
    return (json.encode(finding).decode() for finding in report.findings)


def _github(report: CheckReport) -> Iterator[str]:
    for finding, source in _occurrences(report):
        properties, message = {"title": f"{finding.verdict.capitalize()} link"}, _message(finding, source)
        if _is_file(source):
            line = {"line": str(source.line)} if source.line else {}
            properties = {"file": _in_workspace(source.url)} | line | properties
        listed = ",".join(f"{name}={value.translate(_GITHUB_PROPERTY)}" for name, value in properties.items())
        yield printable(f"::{_GITHUB_LEVELS[finding.verdict]} {listed}::{message.translate(_GITHUB_DATA)}")


def _junit(report: CheckReport) -> Iterator[str]:
    """By Ant's schema, which is the strictest, and by that of Jenkins."""

    def add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {name: _xml(value) for name, value in attributes.items()})

    root, began = ElementTree.Element("testsuites"), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}"
    suite = add(root, "testsuite", name="links", package="eros", id=0, timestamp=began, hostname="localhost")
    add(suite, "properties")
    # Jenkins fails a report that has no case.
    add(suite, "testcase", classname="eros check", name="pages were read", time=0)
    for finding, source in _occurrences(report):
        name = finding.url + (f" (line {source.line})" if source.line else "")
        case = add(suite, "testcase", classname=source.url, name=name, time=0)
        message = _message(finding, source)
        if finding.verdict is LinkState.BROKEN:
            add(case, "failure", type=finding.verdict, message=finding.reason).text = _xml(message)
        elif finding.verdict is LinkState.UNCHECKED:
            add(case, "skipped", message=message)
    for name, path in ("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped"):
        suite.set(name, str(len(suite.findall(path))))
    suite.attrib |= {"errors": "0", "time": "0"}
    add(suite, "system-out").text = summary(report)
    add(suite, "system-err")
    ElementTree.indent(root)
    yield ElementTree.tostring(root, "utf-8", xml_declaration=True).decode()


def _sarif(report: CheckReport) -> Iterator[str]:
    rules = [
        {
            "id": f"{verdict}-link",
            "shortDescription": {"text": text},
            "defaultConfiguration": {"level": level},
        }
        for verdict, (level, text) in _SARIF_RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "eros check", "version": __version__, "rules": rules}},
        "results": [_sarif_result(finding, source) for finding, source in _occurrences(report)],
    }
    yield json.format(json.encode({"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]})).decode()


def _sarif_result(finding: Finding, source: Referrer) -> dict[str, object]:
    # Braces would be placeholders, and brackets a link (SARIF 2.1.0, 3.11.5 and 3.11.6).
    text = _message(finding, source).replace("{", "{{").replace("}", "}}")
    text = re.sub(r"(?<!\\)(\\*+)([\[\]])", r"\1\1\\\2", text)
    region = {"region": {"startLine": source.line}} if source.line else {}
    return {
        "ruleId": f"{finding.verdict}-link",
        "level": _SARIF_RULES[finding.verdict][0],
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": _uri(source)}, **region}}],
    }


def _occurrences(report: CheckReport) -> Iterator[tuple[Finding, Referrer]]:
    return ((finding, source) for finding in report.findings for source in finding.sources)


def _message(finding: Finding, source: Referrer) -> str:
    is_astray = finding.redirects and finding.verdict is not LinkState.MOVED
    end = f", after a redirect to {finding.redirects[-1].to}" if is_astray else ""
    text = f', "{source.text}"' if source.text else ""
    return printable(f"{finding.url}: {finding.reason}{end} (on {_place(source)}{text})")


def _is_file(source: Referrer) -> bool:
    return not source.url.startswith(("http://", "https://"))


def _place(source: Referrer) -> str:
    """Editors and terminals open FILE:LINE."""
    return f"{source.url}{':' if _is_file(source) else ' line '}{source.line}" if source.line else source.url


def _in_workspace(file: str) -> str:
    """GitHub looks for a file from the top of the checkout, wherever the step runs."""
    top, whole = os.environ.get("GITHUB_WORKSPACE") or os.getcwd(), Path(os.path.abspath(file))
    return str(whole.relative_to(top)) if whole.is_relative_to(top) else file


def _uri(source: Referrer) -> str:
    """By RFC 3986, which lets fewer characters stand than browsers do."""
    if _is_file(source):
        file = _in_workspace(source.url)
        return Path(file).as_uri() if os.path.isabs(file) else quote(file)
    target, mark, route = re.sub("%(?![0-9A-Fa-f]{2})", "%25", urls.target(source.url)).partition("#")
    return urls.origin(source.url) + mark.join(quote(each, "%/?:@!$&'()*+,;=") for each in (target, route))


def _xml(value: object) -> str:
    return _NOT_IN_XML.sub("\ufffd", printable(str(value)))


FORMATS: dict[str, Callable[[CheckReport], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "junit": _junit,
    "sarif": _sarif,
}
