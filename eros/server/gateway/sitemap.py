"""A sitemap of the catalog, for a site that has none. It is made on a thread, with its own connection."""

import re
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from html import escape
from pathlib import Path

from eros.core.robots import USUAL_SITEMAP
from eros.server.catalog.catalog import open_catalog
from eros.server.gateway.messages import GatewayReply, tag_of, to_site

TARGET = re.compile(re.escape(USUAL_SITEMAP) + r"(?:\?part=([1-9]\d{0,5}))?")

# The protocol allows a file 50,000 URLs and 50 MiB. Each URL counts for at least 1,000 bytes, so that one
# sum keeps both limits.
PART_URLS = 50_000
_URL_BYTES = 1000
_PARTS = """
    SELECT url, text_changed_at,
           1 + (sum(max($1, 100 + length(replace(replace(url, '&', '&amp;'), '''', '&#x27;'))))
                OVER (ORDER BY id) - 1) / $2 AS part
    FROM entries WHERE listed AND text_hash IS NOT NULL AND length(url) < 2048
"""


def make(state: Path, site: str, part: int | None) -> GatewayReply:
    """With no `part`, the whole sitemap if it fits one file, and otherwise the index of its parts."""
    sizes = _URL_BYTES, _URL_BYTES * PART_URLS
    with closing(open_catalog(state, read_only=True)) as db, db.reading():
        query = f"SELECT part, max(text_changed_at) FROM ({_PARTS}) GROUP BY part ORDER BY part"
        parts = db.all(query, *sizes)
        if (part or 1) > len(parts):
            return to_site("no copy")
        if part is None and len(parts) > 1:
            named = ((f"{site}{USUAL_SITEMAP}?part={number}", changed_at) for number, changed_at in parts)
            body = _document("sitemapindex", "sitemap", named)
        else:
            query = f"SELECT url, text_changed_at FROM ({_PARTS}) WHERE part = $3"
            body = _document("urlset", "url", db.each(query, *sizes, part or 1))
    return GatewayReply("sitemap", 200, (("content-type", "application/xml"), ("etag", tag_of(body))), body)


def _document(root: str, item: str, rows: Iterable[tuple[str, float]]) -> bytes:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
    ]
    for url, changed_at in rows:
        moment = datetime.fromtimestamp(int(max(changed_at, 0)), UTC).isoformat()
        lines.append(f"<{item}><loc>{escape(url)}</loc><lastmod>{moment}</lastmod></{item}>")
    return "\n".join([*lines, f"</{root}>\n"]).encode()
