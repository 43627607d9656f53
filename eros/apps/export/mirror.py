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
from eros.summary import css

_REMEMBERED_LINKS = 20_000
_LISTED_STARTS = 1000
_CSS_CHARSET = re.compile(rb'@charset "([\w-]+)";')
_LOADED_LATE = "img, source, video, audio, iframe"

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
        text = _style(html_to_unicode(label, body)[1], partial(local, record.url))
        return text.encode("utf-8-sig")  # The mark overrules any @charset.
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

    from eros.summary.links import LATE_BACKGROUNDS

    page = turbohtml.parse(html)
    base = urls.resolve(url, page.base_url(url)) or url
    page.remove('base, meta[http-equiv="content-security-policy" i]')
    # A browser refuses a file that is to be checked against a hash or an origin.
    for element in page.select("[integrity], [crossorigin]"):
        _take(element.attrs, ("integrity", "crossorigin"))
    for element in page.select(_LOADED_LATE):
        _load_at_once(element.attrs)
    for element in page.select(",".join(f"[{name}]" for name in LATE_BACKGROUNDS)):
        _show_background(element.attrs)
    # turbohtml's own rewriting of styles passes over the strings in `image-set()`.
    rewrite = partial(local, base)
    sheets = [(element, _style(element.text, rewrite)) for element in page.select("style")]
    inline = [(element, _style(element.attr("style") or "", rewrite)) for element in page.select("[style]")]
    page.rewrite_links(rewrite)
    for element, text in sheets:
        element.text = text
    for element, text in inline:
        element.attrs["style"] = text
    return page.encode(options=turbohtml.Html(meta_charset=True))


def _load_at_once(attributes: Any) -> None:
    """The script that would load it may not run in a mirror."""
    from eros.summary.links import LATE, is_late_source

    for name, late in LATE.items():
        if source := next(filter(is_late_source, _take(attributes, late)), None):
            attributes[name] = source


def _show_background(attributes: Any) -> None:
    from eros.summary.links import LATE_BACKGROUNDS, late_backgrounds

    for name in LATE_BACKGROUNDS:
        if pictures := late_backgrounds(attributes.get(name) or ""):
            layers = ", ".join(f"url({css.escaped(each)})" for each in pictures)
            attributes["style"] = f"{attributes.get('style') or ''};background-image: {layers}".lstrip(";")
            del attributes[name]


def _take(attributes: Any, names: Iterable[str]) -> list[str]:
    """Removes these attributes, and returns their values."""
    taken = {name: attributes[name] or "" for name in names if name in attributes}
    for name in taken:
        del attributes[name]
    return list(taken.values())


def _style(text: str, rewrite: _Rewrite) -> str:
    """A bare fragment names an element of the page, wherever the style is written."""
    return css.rewritten(text, lambda reference: None if reference[:1] in ("", "#") else rewrite(reference))


def _front_page(starts: dict[str, str]) -> bytes:
    """It leads on at once if the crawl had one start URL."""
    paths = {escape(url): quote(name, safe="/+") for url, name in starts.items()}
    onward = [f'<meta http-equiv="refresh" content="0; url={path}">' for path in paths.values()]
    items = "".join(f'<li><a href="{path}">{url}</a>\n' for url, path in paths.items())
    head = f'<meta charset="utf-8"><title>Mirror</title>{onward[0] if len(onward) == 1 else ""}'
    return f"<!doctype html>\n{head}\n<ul>\n{items}</ul>\n".encode()
