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
            _tidy(element, "href" if element.tag == "a" else "src", base)
    html = "</div><div>".join(
        etree.tostring(root, method="html", encoding=str, with_tail=False) for root in roots
    )
    return turbohtml.parse("<div>" + html.replace("\xa0", " ")).to_markdown(_STYLE)


def _tidy(element: Element, attribute: str, base: Base) -> None:
    """A link to a script, a data: image and an ornament are left out; any text stays."""
    written = element.get(attribute)
    element.attrib.pop("title", "")
    is_ornament = element.tag == "img" and element.get("alt") == ""
    if written is not None and not is_ornament and (url := base.resolve(written)):
        element.set(attribute, url)
    elif not (written or "").startswith(("mailto:", "tel:")):
        element.tag = "span"
