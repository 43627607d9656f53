"""A site's pages as the robot has stored them, and the judging of these."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from eros.apps.check.findings import CheckedPage, CheckReport, Judge, examine
from eros.apps.check.targets import BuiltSite, CheckTarget
from eros.core import urls
from eros.core.compression import zstd
from eros.core.errors import ErosError
from eros.core.limits import MIB
from eros.core.records import SHELL, Record
from eros.core.responses import Response
from eros.policy import scope
from eros.robot.success import trouble
from eros.store.location import Location
from eros.store.reader import Snapshot, reading
from eros.summary import kinds, malformed
from eros.summary.outline import Reference, outline
from eros.summary.references import ASSET

NEEDED_PARTS = "anchors", "ids", "assets"

# Compressed, this is some 25,000 pages.
_KEPT_BYTES = 256 * MIB


class Bodies:
    """The pages that came during a check, for the lines of what proves broken.

    A record holds no lines: they would make every page seem changed when its template gains one.
    """

    def __init__(self) -> None:
        self._kept: dict[str, Response] = {}
        self._size = 0

    def keep(self, response: Response) -> None:
        if response.status == 200 and response.body and self._size < _KEPT_BYTES:
            label = (("content-type", response.header("content-type") or ""),)
            kept = Response(response.url, 200, label, zstd.compress(response.body, 1))
            self._kept[urls.key(response.url)] = kept
            self._size += len(kept.body)

    def references(self, page: Record) -> list[Reference]:
        kept, kind = self._kept.get(urls.key(urls.without_fragment(page.url))), page.content_type
        if not kept or kind not in (kinds.HTML, kinds.XHTML, kinds.CSS, kinds.MARKDOWN, kinds.TEXT):
            return []
        return outline(replace(kept, body=zstd.decompress(kept.body)), kind).references


def judge(location: Location, target: CheckTarget, bodies: Bodies) -> CheckReport:
    """Raises ErosError if the site could not be read at all."""
    with reading(location, duplicates=False) as reader:
        of_links = Judge(target, reader.checks.last_try)
        report = examine((_document(record, bodies), of_links) for record in _records(reader, target))
        report.has_anchors = set(NEEDED_PARTS) <= set(reader.record_options.summary.parts)
    if target.url and not report.pages:
        raise ErosError(f"there is no page to check at {target.name(target.url)}")
    return report


def _records(reader: Snapshot, target: CheckTarget) -> Iterator[Record]:
    """The target's own pages and stylesheets."""
    prefix = _prefix(reader, target)
    for page in reader.checks.documents():
        is_own = urls.key(page.url).startswith(prefix) and not target.ignores(page.url)
        if is_own and (page.links is not None or page.assets):
            yield page
    yield from (stylesheet for stylesheet in reader.checks.stylesheets() if target.owns(stylesheet.url))


def _document(page: Record, bodies: Bodies) -> CheckedPage:
    return CheckedPage(
        page.url,
        _references(page),
        is_page=page.links is not None,
        is_shell=page.skipped == SHELL,
        is_rendered=bool(page.rendered),
        located=partial(bodies.references, page),
    )


def _references(page: Record) -> Iterator[Reference]:
    anchors = page.anchors or ()
    yield from (Reference(anchor.url, anchor.text) for anchor in anchors)
    # A feed has links and no anchors, as have a Link header and a crawl that did not ask for anchors.
    anchored = {urls.without_anchor(anchor.url) for anchor in anchors}
    yield from (Reference(link) for link in page.links or () if link not in anchored)
    if page.canonical:
        yield Reference(page.canonical)
    yield from (Reference(url, kind=ASSET) for url in (*(page.assets or ()), *(page.previews or ())))
    for each in page.malformed or ():
        yield Reference(each.url, each.text, fault=malformed.fault(each.url) or malformed.INVALID)


def _prefix(reader: Snapshot, target: CheckTarget) -> str:
    """What the URLs of the target's pages begin with. A store may hold others."""
    if not target.url or isinstance(target, BuiltSite):
        return urls.key(target.url or "")
    (start,) = target.starts()
    arrived = reader.follow(start.url)[-1].url
    if not scope.same_domain(arrived, start.url) or (target.offline and not target.owns(arrived)):
        raise ErosError(f"{target.name(start.url)} redirects to another site: check {arrived}")
    if why := trouble(reader, start.url):
        raise ErosError(f"the start URL could not be read: {why}")
    return urls.key(scope.prefix(start.path, arrived))
