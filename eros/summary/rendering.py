"""The main content as Markdown."""

import re
from secrets import token_hex

import turbohtml

from eros.summary.links import Base, picture_source
from eros.summary.markup import admonitions, formulas, tables
from eros.summary.markup.languages import language_of
from eros.summary.tree import Element, has_text, holds, is_within, set_text

# In text each of these has a line of its own, but turbohtml would run them together.
_UNKNOWN_BLOCKS = ("button", "center", "legend", "dialog", "search", "hgroup")
# TeX is not escaped, so a space keeps it from being read as a tag or a link where formulas are not known.
_LIKE_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|\](?=\()")
# turbohtml would escape TeX and a task's box, so a word that no page can guess stands in for each.
_MARK = token_hex(16)
_STAND_IN = re.compile(rf"{_MARK}(\d+)x")
_WIDE = re.compile(r"[2-9]\d\d|\d{4}")
_SOURCE = turbohtml.Html(formatter=turbohtml.Formatter.MINIMAL)  # It leaves a no-break space as it is.
_STYLE = turbohtml.Markdown(tables=turbohtml.Markdown.Tables(cell_blocks="text"))


def to_markdown(roots: list[Element], base: Base, source: str) -> str:
    """Changes the tree, so it comes last. `source` is the page's HTML."""
    verbatim: list[str] = []
    has_tex = formulas.is_typeset(source)
    for root in roots:
        _prepare(root, base)
        if has_tex:
            formulas.find_written(root)
        for element in [*root.iter("math", "task-box")]:
            if written := _as_written(element):
                set_text(element, f"{_MARK}{len(verbatim)}x")
                element.tag = "span"
                verbatim.append(written)
    html = "</div><div>".join(root.node.serialize(_SOURCE) for root in roots)
    markdown = turbohtml.parse("<div>" + html.replace("\xa0", " ")).to_markdown(_STYLE)
    return _STAND_IN.sub(lambda stand_in: verbatim[int(stand_in[1])], markdown) if verbatim else markdown


def _as_written(element: Element) -> str | None:
    if element.tag == "task-box":
        return element.text if element.text in ("[ ]", "[x]") else None
    tex = _LIKE_MARKUP.sub(r"\g<0> ", element.get("alttext", "")).replace("`", "'")
    within = {each.tag for each in element.iterancestors("td", "th", "pre", "code")}
    if not tex or within & {"pre", "code"}:
        return None
    dollars = "$$" if element.get("display") == "block" else "$"
    return dollars + (tex.replace("|", r"\|") if within else tex) + dollars


def _prepare(root: Element, base: Base) -> None:
    for element in [*root.iter("a", "img", "pre", "xmp", "listing", *_UNKNOWN_BLOCKS)]:
        match element.tag:
            case "a" if len(element) and holds(element, "pre"):
                element.tag = "div"  # A link in Markdown has only one line.
            case "a":
                _set_target(element, "href", element.get("href"), base)
            case "img":
                _set_target(element, "src", None if _is_ornament(element) else picture_source(element), base)
            case "pre" | "xmp" | "listing":
                _name_language(element)
            case _:
                element.tag = "div"
    for code in [*root.iter("code")]:
        if len(code) and holds(code, "pre"):
            code.tag = "div"
    for element in [*root.iter("li", "a")]:
        if not (element.text or "").strip() and not has_text(element) and not holds(element, "img"):
            element.tag = "div" if element.tag == "li" else "span"
    tables.fit_to_markdown(root)
    admonitions.quote_admonitions(root)


def _is_ornament(picture: Element) -> bool:
    """An empty `alt` says so, but blog software gives one to every picture that has no description."""
    if picture.get("alt") != "":
        return False
    is_wide = _WIDE.fullmatch(picture.get("width", "")) is not None
    return not (is_within(picture, "figure") or (is_wide and is_within(picture, "p")))


def _set_target(element: Element, attribute: str, written: str | None, base: Base) -> None:
    """A link to a script and a data: image are left out; any text stays."""
    element.attrib.pop("title", "")
    if written is not None and (url := base.resolve(written)):
        element.set(attribute, url)
    elif not (written or "").startswith(("mailto:", "tel:")):
        element.tag = "span"


def _name_language(block: Element) -> None:
    language = language_of(block)
    block.tag = "pre"
    for element in block.iter("pre", "code"):
        element.set("class", language and f"language-{language}")
