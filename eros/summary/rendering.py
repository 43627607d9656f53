"""The main content as Markdown."""

import turbohtml
from lxml import etree

from eros.summary.links import Base
from eros.summary.tree import Element

_STYLE = turbohtml.Markdown(tables=turbohtml.Markdown.Tables(cell_blocks="text"))


def to_markdown(roots: list[Element], base: Base) -> str:
    """Changes the tree, so it comes last."""
    for root in roots:
        for element in root.iter("a", "img"):
            _make_absolute(element, "href" if element.tag == "a" else "src", base)
    html = "".join(
        f"<div>{etree.tostring(root, method='html', encoding=str, with_tail=False)}</div>" for root in roots
    )
    return turbohtml.parse(html).to_markdown(_STYLE)


def _make_absolute(element: Element, attribute: str, base: Base) -> None:
    """A script or a data: URL is left out, and its text stays."""
    written = element.get(attribute)
    if written is not None and (url := base.resolve(written)):
        element.set(attribute, url)
    elif not (written or "").startswith(("mailto:", "tel:")):
        element.tag = "span"
