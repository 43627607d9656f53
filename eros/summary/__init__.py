"""The summarizer: bytes and a URL give a digest, and a digest gives any summary.

This package is light to import. Parsers load with the first document, which a daemon leaves to its workers.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from eros.core.digest import Digest
from eros.core.fields import Field
from eros.core.options import PARTS, Selectors, SummaryOptions, with_data
from eros.core.records import Record
from eros.core.responses import Response
from eros.core.steps import Steps, alone
from eros.summary.kinds import type_of_file, wanted
from eros.summary.narrowing import covers, narrow
from eros.summary.projection import project

__all__ = [
    "VERSION",
    "Listing",
    "check_selectors",
    "completed",
    "covers",
    "dates",
    "digest",
    "digesting",
    "listed",
    "markdown",
    "narrow",
    "project",
    "summarize",
    "summarizing",
    "type_of_file",
    "wanted",
]

# Raise this whenever the same bytes would give another digest: catalogs and cursors depend on it.
VERSION = 2

_NO_SELECTORS = Selectors()


class Listing(NamedTuple):
    """What a sitemap names. Some sites answer every address with a web page, and that `is_page`."""

    pages: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()
    is_page: bool = False


def digest(response: Response, selectors: Selectors = _NO_SELECTORS) -> Digest:
    """All that there is to know of a response, whatever its status and type."""
    return alone(digesting(response, selectors))


def digesting(response: Response, selectors: Selectors) -> Steps[Digest]:
    """`digest`, a step at a time."""
    from eros.summary.reading import Extras, read

    return (yield from read(response, selectors, Extras(parts=PARTS, word_ends=True))).digest


def markdown(response: Response, selectors: Selectors = _NO_SELECTORS) -> str | None:
    """The main content as Markdown; None if the response has no content."""
    from eros.summary.reading import Extras, read

    return alone(read(response, selectors, Extras(markdown=True))).markdown


def summarize(
    response: Response,
    options: SummaryOptions,
    selectors: Selectors = _NO_SELECTORS,
    fields: Sequence[Field] = (),
) -> tuple[Digest, Record]:
    """The digest and the summary, from one parse. The digest may lack the parts that were not asked for."""
    return alone(summarizing(response, options, selectors, fields))


def summarizing(
    response: Response, options: SummaryOptions, selectors: Selectors, fields: Sequence[Field]
) -> Steps[tuple[Digest, Record]]:
    """`summarize`, a step at a time."""
    from eros.summary.fields import with_values
    from eros.summary.reading import Extras, read

    needed = with_data(options, fields)
    parsed = yield from read(response, selectors, Extras(options.markdown, needed.parts, fields=fields))
    yield
    record = project(parsed.digest, needed, response=response, markdown=parsed.markdown)
    if fields or record.data:
        record = with_values(record, options, fields, parsed.matched)
    return parsed.digest, record


def check_selectors(selectors: Selectors, fields: Iterable[Field] = ()) -> None:
    """Raises UsageError unless each selector can be applied to a page."""
    for css in filter(None, (selectors.select, selectors.drop, *(field.selector for field in fields))):
        from eros.summary.selecting import as_xpath

        as_xpath(css)


def completed(record: Record, options: SummaryOptions, fields: Sequence[Field]) -> Record:
    """What `summarize` would give, from a server's record that has `data`. No field may need the document."""
    from eros.summary.fields import with_values

    return with_values(record, options, fields, {})


def dates(response: Response) -> list[tuple[str, str]]:
    """Each URL in a sitemap or a feed that has a date, with that date as it is written."""
    from eros.summary.sitemaps import read_dates

    return read_dates(response)


def listed(response: Response) -> Listing:
    """Reads the body as a sitemap of any form. Raises ErosError if it is past a limit."""
    from eros.summary.sitemaps import read_sitemap

    pages, sitemaps = read_sitemap(response)
    is_html = "html" in (response.header("content-type") or "").lower()
    return Listing(pages, sitemaps, is_html and not (pages or sitemaps))
