"""From a digest to the summary that one robot asked for. Nothing is parsed here."""

from typing import Any

from eros.core.digest import Content, Digest
from eros.core.options import INVENTORY_PARTS, SummaryOptions
from eros.core.records import NOT_MODIFIED, Record
from eros.core.responses import Response
from eros.core.robots import ROBOT
from eros.summary.kinds import CSS

_NOINDEX = "noindex: the page asks robots not to keep it"

_HEADING_PARTS = {"h1": 1, "h2": 2, "h3": 3}
_PRIVATE_HEADERS = frozenset({"set-cookie", "set-cookie2"})

_Fields = dict[str, Any]


def project(
    digest: Digest,
    options: SummaryOptions,
    robot: str = ROBOT,
    *,
    response: Response | None = None,
    markdown: str | None = None,
) -> Record:
    """`response` supplies the headers and body of type T. `via` and `fetched_at` are left to the caller."""
    if digest.status >= 400:
        return Record(digest.url, digest.status, skipped=digest.skipped)
    if options.date and digest.modified and digest.modified <= options.date:
        return Record(digest.url, digest.status, verdict=NOT_MODIFIED, modified=digest.modified)

    directives = digest.directives(robot)
    withheld = "noindex" in directives
    fields = _references(digest, options)
    if (content := digest.content) and not withheld:
        fields["hash"], fields["lang"] = content.hash, content.lang
        if options.type != "L":
            fields |= _content(content, options)
            if options.markdown:
                fields["markdown"] = _markdown(markdown, content, options)
    if "data" in fields and (withheld or digest.location or not fields["data"]):
        del fields["data"]
    if digest.shell_title and not withheld and options.type != "L" and "title" in options.parts:
        fields["title"] = digest.shell_title
    if options.type == "T" and response and not withheld:
        fields["headers"] = tuple(header for header in response.headers if header[0] not in _PRIVATE_HEADERS)
        fields["body"] = response.body
    return Record(
        digest.url,
        digest.status,
        skipped=digest.skipped or (_NOINDEX if withheld and not digest.location else None),
        location=digest.location,
        fragment=digest.fragment,
        rendered=digest.rendered or None,
        shell=digest.shell or None,
        content_type=digest.content_type,
        size=digest.size,
        modified=digest.modified,
        robots=directives or None,
        usage=digest.usage,
        canonical=digest.canonical,
        refresh=digest.refresh,
        unmatched=digest.unmatched or None,
        **fields,
    )


def _references(digest: Digest, options: SummaryOptions) -> _Fields:
    if digest.content_type == CSS and (options.type == "T" or "assets" in options.parts):
        return {"assets": digest.inventory.assets}
    if digest.links is None:
        return {}
    fields: _Fields = {}
    if options.type != "C":
        fields |= {"links": digest.links, "nofollow": digest.nofollow or None}
    if parts := INVENTORY_PARTS.intersection(options.parts):
        inventory = digest.inventory
        fields |= {part: getattr(inventory, part) for part in parts}
        fields["previews"] = (inventory.previews or None) if "assets" in parts else None
        fields["malformed"] = (inventory.malformed or None) if "anchors" in parts else None
    return fields


def _content(content: Content, options: SummaryOptions) -> _Fields:
    parts = options.parts
    fields: _Fields = {"word_count": content.word_count}
    if options.keywords:
        fields["keywords"] = content.keywords[: options.keywords]
    if options.words != 0:
        fields["text"] = _opening(content, options.words)
    if not _HEADING_PARTS.keys().isdisjoint(parts):
        levels = {_HEADING_PARTS.get(part) for part in parts}
        fields["headings"] = tuple(heading for heading in content.headings if heading.level in levels)
    if "title" in parts:
        fields |= {"title": content.title, "headline": content.headline}
    if "bold" in parts:
        fields["bold"] = content.bold
    if "italic" in parts:
        fields["italic"] = content.italic
    if "meta" in parts:
        meta = dict(content.meta)
        fields["description"] = meta.pop("description", None) or meta.get("og:description")
        fields |= {"meta": meta or None, "author": content.author, "published": content.published}
    return fields


def _markdown(whole: str | None, content: Content, options: SummaryOptions) -> str | None:
    # With 0 words, the Markdown is wanted in the place of the text.
    if not whole or not options.words or options.words >= content.word_count:
        return whole
    from eros.summary.shortening import shorten

    return shorten(whole, options.words)


def _opening(content: Content, words: int | None) -> str:
    if words is None or words >= content.word_count:
        return content.text
    ends = content.word_ends
    if words > len(ends):
        from eros.summary.words import word_ends

        ends = word_ends(content.text, words)
    return content.text[: ends[:words][-1]]
