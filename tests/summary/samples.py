"""Responses to summarize."""

from eros import summary
from eros.core.options import PARTS, Selectors, SummaryOptions
from eros.core.responses import Response

SITE = "http://example.org"
PAGE = f"{SITE}/docs/page.html"
PROSE = "The keeper climbs the tower each evening and trims the wick of the great lamp. " * 12


def response(body, kind="text/html", url=PAGE, status=200, **headers):
    given = [(name.replace("_", "-"), value) for name, value in headers.items()]
    given += [("content-type", kind)] if kind else []
    return Response(url, status, tuple(given), body.encode() if isinstance(body, str) else body)


def record(source, robot=None, select=None, drop=None, **options):
    """The summary, with every part unless told otherwise, of a response or of some HTML."""
    source = source if isinstance(source, Response) else response(source)
    options = SummaryOptions(**{"parts": PARTS} | options)
    if robot:
        return summary.project(summary.digest(source), options, robot)
    return summary.summarize(source, options, Selectors(select, drop))[1]


def paths(urls):
    return [url.removeprefix(SITE) for url in urls]
