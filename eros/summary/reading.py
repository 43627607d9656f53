"""From a response to its digest. Every kind of document becomes HTML, and is then read in the same way."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from eros.core import urls, usage
from eros.core.digest import OPENING_WORDS, Content, Digest, Inventory
from eros.core.errors import ErosError
from eros.core.fields import Field
from eros.core.limits import KIB
from eros.core.memo import Memo
from eros.core.options import Selectors
from eros.core.records import SHELL, Anchor
from eros.core.responses import REDIRECTS, Response, http_date
from eros.core.steps import Steps, alone
from eros.summary import (
    content,
    directives,
    documents,
    keywords,
    kinds,
    links,
    malformed,
    markup,
    obstacles,
    references,
    words,
)
from eros.summary.bylines import Byline, find_byline
from eros.summary.fields import css_values
from eros.summary.genres import genre_of, is_elaborate, is_manual
from eros.summary.head import Metadata, language_tag, read_head
from eros.summary.headlines import find_headline
from eros.summary.index import PageIndex
from eros.summary.links import Base
from eros.summary.parser import parse
from eros.summary.structured import Item, ItemGraph, read_items
from eros.summary.text import HEADINGS, Text, read_text

# A page that refreshes to another this soon, and says this little, is a redirect.
_REDIRECT_SECONDS = 10
_REDIRECT_WORDS = 50
# A larger page gains nothing by waiting for others between its steps, and its tree would add to theirs.
_SMALL_PAGE = 64 * KIB

_dates = Memo(http_date, 1000)  # The pages of a site are often published together.


class Parsed(NamedTuple):
    digest: Digest
    markdown: str | None = None
    matched: Mapping[str, str] = {}  # the values of the fields that have selectors


class Extras(NamedTuple):
    """The costly things that a reader may do without."""

    markdown: bool = False
    parts: tuple[str, ...] = ()
    word_ends: bool = False
    fields: Sequence[Field] = ()


def read(response: Response, selectors: Selectors, extras: Extras) -> Steps[Parsed]:
    response = response.for_summarizer()
    bare = Digest(response.url, response.status, rendered=response.is_rendered)
    if obstacles.is_announced_challenge(response):
        return Parsed(_challenged(bare))
    if response.status in REDIRECTS:
        if not response.location:
            is_bad = (written := response.header("location")) and malformed.fault(written)
            reason = malformed.BAD_REDIRECT if is_bad else "it redirects to no web page"
            return Parsed(replace(bare, skipped=reason))
        return Parsed(_redirected(bare, response.location, response.header("location") or ""))
    if response.status >= 400:
        page = kinds.wanted(response) and alone(_read_body(response, bare, Selectors(), Extras()))
        return Parsed(_challenged(bare) if page and page.digest.obstacle else bare)
    if response.status not in (200, 201, 202, 203):
        return Parsed(replace(bare, skipped=f"status {response.status} brings no whole document"))
    steps = _read_body(response, bare, selectors, extras)
    return alone(steps) if len(response.body) > _SMALL_PAGE else (yield from steps)


def _read_body(response: Response, bare: Digest, selectors: Selectors, extras: Extras) -> Steps[Parsed]:
    kind = kinds.kind_of(response)
    known = _from_headers(response, replace(bare, content_type=kind))
    try:
        if kind == kinds.XML:
            from eros.summary.sitemaps import digest_xml

            return Parsed(digest_xml(response, known))
        if kind == kinds.CSS:
            assets = links.stylesheet_assets(_decode(response)[1], Base(response.url))
            known = replace(known, packed_inventory=msgpack.encode(Inventory(assets=assets)))
        if kind not in kinds.DOCUMENTS:
            raise ErosError(f"not a document: {kind}")
        if kind in (kinds.HTML, kinds.XHTML):
            encoding, html = _decode(response)
            return (yield from _read_page(html, encoding, response, known, selectors, extras))
        if kind in (kinds.TEXT, kinds.MARKDOWN):
            html = documents.text_to_html(_decode(response)[1], kind)
        else:
            html = documents.file_to_html(response.body, kind)
        return alone(_read_page(html, "utf-8", response, known, Selectors(), extras))
    except ErosError as error:
        return Parsed(
            replace(known, skipped=str(error), unreadable=isinstance(error, documents.MissingExtra))
        )


def _decode(response: Response) -> tuple[str, str]:
    return html_to_unicode(response.header("content-type"), response.body, url=response.url)


def _from_headers(response: Response, digest: Digest) -> Digest:
    stated = response.header("content-length") or ""
    stated_size = int(stated) if stated.isdecimal() and len(stated) < 19 else None
    canonical = directives.canonical_in_headers(response.header_values("link"))
    return replace(
        digest,
        size=len(response.body) or stated_size,
        modified=_dates[response.header("last-modified") or ""],
        robots=tuple(directives.robots_in_headers(response.header_values("x-robots-tag"))),
        usage=usage.in_headers(response.headers),
        canonical=_target(Base(response.url), canonical) if canonical else None,
    )


def _read_page(
    html: str, encoding: str, response: Response, known: Digest, selectors: Selectors, extras: Extras
) -> Steps[Parsed]:
    yield
    root = parse(html)
    yield
    index = markup.as_shown(root)
    head = read_head(index)
    head.lang = head.lang or _stated_language(response)
    base = Base(response.url, encoding)
    if head.base:
        base = Base(base.resolve(head.base) or response.url, encoding)
    yield
    written, has_anchors = links.find_links(index), "anchors" in extras.parts
    destinations = links.destinations(written, base, with_fragments=has_anchors or known.rendered)
    found = links.targets_of(
        written, destinations, response.url, routes=known.rendered, headers=response.header_values("link")
    )
    anchors = links.anchors_of(written, destinations) if has_anchors else ()
    yield
    items = read_items(index, base)
    canonical = _target(base, head.canonical)
    inventory = _inventory(index, base, response.url, anchors, items, extras.parts)
    matched = css_values(root, base, extras.fields)
    stated = response.header("refresh")
    refresh = (directives.parse_refresh(stated) if stated else None) or head.refresh
    onward = _target(base if refresh is head.refresh else Base(response.url), refresh and refresh.target)
    digest = replace(
        known,
        robots=(*known.robots, *head.robots),
        canonical=known.canonical or canonical,
        refresh=None if onward == response.url else onward,
        feed=_target(base, head.feed),
        links=found.all,
        nofollow=found.nofollow,
        packed_inventory=msgpack.encode(inventory),
    )
    yield
    may_be_shell = obstacles.may_be_shell(index, rendered=known.rendered)
    is_in_known_terms = items and ("schema.org" in html or "ld+json" in html)
    graph = ItemGraph(items if is_in_known_terms else ())
    elaborate = is_elaborate(index, head, graph)
    markup.before_pruning(index)
    content.remove_unseen(index)
    digest = replace(digest, unmatched=content.unmatched(root, selectors)) if selectors else digest
    yield
    headline = find_headline(index, head, graph)
    yield
    needs_byline = "meta" in extras.parts or not is_manual(head, elaborate=elaborate)
    byline = find_byline(head, graph, headline.heading, elaborate=elaborate) if needs_byline else Byline()
    genre = genre_of(root, head, graph, response.url, elaborate=elaborate, dated=byline.published is not None)
    yield
    main = content.main_content(index, selectors, genre, headline.heading)
    yield
    markup.after_pruning(index, main, html)
    yield
    seen = read_text(main, with_ids=not HEADINGS.keys().isdisjoint(extras.parts))
    yield
    said = _content(head, seen, extras)
    yield
    is_web_page = known.content_type in (kinds.HTML, kinds.XHTML)  # Other titles do not name a site.
    said = replace(said, headline=headline.text if is_web_page else said.title, **byline._asdict())
    if obstacles.is_challenge(html, said.title or "", said.text, said.word_count):
        return Parsed(_challenged(Digest(known.url, known.status, known.content_type)))
    if (
        refresh
        and digest.refresh
        and refresh.delay <= _REDIRECT_SECONDS
        and said.word_count < _REDIRECT_WORDS
    ):
        return Parsed(_redirected(digest, digest.refresh, refresh.target))
    if may_be_shell and said.word_count < obstacles.FEW_WORDS and obstacles.is_placeholder(root, said.text):
        reason = obstacles.STILL_EMPTY if known.rendered else SHELL
        digest = replace(digest, skipped=reason, shell=not known.rendered, shell_title=said.title)
        return Parsed(digest, matched=matched)
    if said.word_count < obstacles.FEW_WORDS and is_web_page and obstacles.awaits_scripts(html):
        digest = replace(digest, shell=not known.rendered)
    if not extras.markdown:
        return Parsed(replace(digest, content=said), matched=matched)
    from eros.summary.rendering import to_markdown

    return Parsed(replace(digest, content=said), to_markdown(main, base, html), matched)


def _inventory(
    index: PageIndex,
    base: Base,
    url: str,
    anchors: tuple[Anchor, ...],
    items: tuple[Item, ...],
    parts: tuple[str, ...],
) -> Inventory:
    """Assets are always wanted, since they help to tell a page from a trap."""
    return Inventory(
        anchors,
        links.find_ids(index) if "ids" in parts else (),
        links.find_assets(index, base),
        items if "data" in parts else (),
        references.find_previews(index, base, url) if "anchors" in parts or "assets" in parts else (),
        references.find_malformed(index, base) if "anchors" in parts else (),
    )


def _stated_language(response: Response) -> str | None:
    """A list of languages names the page's audience, and does not say which one it is written in."""
    stated = ",".join(response.header_values("content-language"))
    return None if "," in stated else language_tag(stated)


def _content(head: Metadata, seen: Text, extras: Extras) -> Content:
    title = head.title or ""
    # A template often claims English whatever is written in it, so both languages lose their stop words.
    detected, is_sure = keywords.detect_language(seen.text)
    places = (
        (title, keywords.TITLE_WEIGHT),
        (" ".join(heading.text for heading in seen.headings), keywords.HEADING_WEIGHT),
        (" ".join(seen.bold + seen.italic), keywords.EMPHASIS_WEIGHT),
    )
    word_count, best = keywords.weigh_words(seen.text, places, (head.lang, detected))
    return Content(
        hash=sha256(f"{title}\n{seen.text}".encode()).hexdigest()[:16],
        lang=head.lang or (detected if is_sure else None),
        title=title or None,
        meta=head.meta,
        headings=tuple(heading for heading in seen.headings if heading.level <= 3),
        bold=seen.bold,
        italic=seen.italic,
        keywords=best,
        text=seen.text,
        word_count=word_count,
        word_ends=words.word_ends(seen.text, OPENING_WORDS) if extras.word_ends else (),
    )


def _target(base: Base, reference: str | None) -> str | None:
    url = base.resolve(reference) if reference else None
    return url and urls.without_fragment(url)


def _redirected(digest: Digest, location: str, written: str) -> Digest:
    _, mark, fragment = (urls.resolve(location, written) or "").partition("#")
    return replace(digest, location=location, fragment=fragment if mark else None)


def _challenged(digest: Digest) -> Digest:
    return replace(digest, skipped=obstacles.CHALLENGE, obstacle=True)
