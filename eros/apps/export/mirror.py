"""A copy of the documents that a browser can walk through without a network."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from html import escape
from typing import Any
from urllib.parse import quote

from w3lib.encoding import html_to_unicode

from eros.apps.export.names import ENDINGS, document_name, ending_for
from eros.apps.export.output import Folder
from eros.core import urls
from eros.core.records import Record
from eros.core.usage import as_statement
from eros.store.reader import Snapshot

_REMEMBERED_LINKS = 20_000
_LISTED_STARTS = 1000
_CSS_CHARSET = re.compile(rb'@charset "([\w-]+)";')
# Scripts that load pictures late keep their URLs in these.
_LATE = {"data-src": "src", "data-srcset": "srcset"}

_Rewrite = Callable[[str], str | None]


def write_mirror(records: Iterable[Record], folder: Folder, reader: Snapshot) -> None:
    find = _finder(reader)
    for record in records:
        if name := _file_of(record):
            folder.write(name, _copy(record, name, find))
        # A document's ending goes by its type, which may have been another.
        if record.fetched_at and not folder.is_new:
            for former in {document_name(record.url, ending) for ending in ENDINGS} - {name}:
                folder.remove(former)
    starts = {url: name for url in reader.start_urls(_LISTED_STARTS) if (name := find(url))}
    folder.write("index.html", _front_page(starts))


def relink(folder: Folder, reader: Snapshot) -> None:
    """The pages and styles that a folder has from before may lead to files that have come or gone since."""
    find = _finder(reader)
    for record in reader.everything():
        name = _file_of(record)
        if not name or not name.endswith((".html", ".htm", ".css")):
            continue
        if (held := folder.read(name)) is not None and (copy := _copy(record, name, find)) != held:
            folder.write(name, copy)


def _finder(reader: Snapshot) -> _Rewrite:
    """Gives the file that a link leads to, after any redirects."""
    return lru_cache(_REMEMBERED_LINKS)(lambda url: next(map(_file_of, reversed(reader.follow(url))), None))


def _file_of(record: Record) -> str | None:
    if record.has_body and not record.location and record.content_type:
        return document_name(record.url, ending_for(record.url, record.content_type))
    return None


def _copy(record: Record, name: str, find: _Rewrite) -> bytes:
    body, label = record.body or b"", dict(record.headers or ()).get("content-type")
    local = partial(_local, name, find)
    if name.endswith((".html", ".htm")):
        terms = f"\n<!-- Content-Usage: {as_statement(record.usage)} -->\n" if record.usage else ""
        return _page(html_to_unicode(label, body, url=record.url)[1], record.url, local) + terms.encode()
    if name.endswith(".css"):
        if (declared := _CSS_CHARSET.match(body)) and "charset" not in (label or "").lower():
            label = f"text/css; charset={declared[1].decode()}"
        return _stylesheet(html_to_unicode(label, body)[1], partial(local, record.url))
    return body


def _local(name: str, find: _Rewrite, base: str, reference: str) -> str | None:
    """A path from the file `name`; or the whole URL of what the mirror lacks."""
    if not (url := urls.resolve(base, reference)):
        return None
    target = (
        page if urls.route(url) and find(page := urls.without_anchor(url)) else urls.without_fragment(url)
    )
    _, mark, fragment = url.removeprefix(target).partition("#")
    if not (found := find(target)):
        return url
    if found == name and mark:
        return mark + fragment
    return quote(posixpath.relpath("/" + found, "/" + posixpath.dirname(name)), safe="/+") + mark + fragment


def _page(html: str, url: str, local: Callable[[str, str], str | None]) -> bytes:
    import turbohtml

    page = turbohtml.parse(html)
    base = urls.resolve(url, page.base_url(url)) or url
    page.remove('base, meta[http-equiv="content-security-policy" i]')
    for element in page.select("[integrity], [crossorigin], img[data-src], img[data-srcset]"):
        _make_loadable(element.attrs)
    page.rewrite_links(partial(local, base))
    return page.encode(options=turbohtml.Html(meta_charset=True))


def _make_loadable(attributes: Any) -> None:
    """A browser refuses a file that is to be checked against a hash or an origin."""
    for name in ("integrity", "crossorigin"):
        if name in attributes:
            del attributes[name]
    for late, name in _LATE.items():
        if late in attributes:
            attributes[name] = attributes[late]
            del attributes[late]


def _stylesheet(css: str, rewrite: _Rewrite) -> bytes:
    import turbohtml

    style = turbohtml.Element("style")
    style.text = css
    # In a stylesheet, a bare fragment names an element of the page.
    style.rewrite_links(lambda reference: None if reference.startswith("#") else rewrite(reference))
    return style.text.encode("utf-8-sig")  # The mark overrules any @charset.


def _front_page(starts: dict[str, str]) -> bytes:
    """It leads on at once if the crawl had one start URL."""
    paths = {escape(url): quote(name, safe="/+") for url, name in starts.items()}
    onward = [f'<meta http-equiv="refresh" content="0; url={path}">' for path in paths.values()]
    items = "".join(f'<li><a href="{path}">{url}</a>\n' for url, path in paths.items())
    head = f'<meta charset="utf-8"><title>Mirror</title>{onward[0] if len(onward) == 1 else ""}'
    return f"<!doctype html>\n{head}\n<ul>\n{items}</ul>\n".encode()
