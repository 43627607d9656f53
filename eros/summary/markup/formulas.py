"""Formulas. Each becomes one `math` element, with a plain reading as its text and TeX as its `alttext`."""

import re
from itertools import islice

from eros.summary.markup.mathml import as_plain, as_tex
from eros.summary.tree import Element, Node, holds, new_element, replace_texts, set_text

# What holds a formula twice, once for the eye and once for screen readers: KaTeX, MathJax and MediaWiki.
_WRAPPERS = frozenset(
    {"katex", "katex-display", "mwe-math-element"}
    | {f"MathJax{output}" for output in ("", "_Display", "_SVG", "_SVG_Display", "_CHTML", "_MathML")}
)
_PICTURE_CLASSES = frozenset(
    {"math", "latex", "tex", "ql-img-inline-formula", "mwe-math-fallback-image-inline"}
)
_TEX = re.compile(r"tex$", re.IGNORECASE)
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")
_COMMENT = re.compile(r"(?<!\\)%[^\n]*\n")
_ENCLOSED = re.compile(r"\$\$?(.+?)\$\$?|\\[(\[](.+)\\[)\]]")

_TYPESETTERS = ("MathJax", "mathjax", "katex", 'class="math', "arithmatex", "math-renderer")
_WRITTEN = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().)+?)\\\)|\\\[(?P<block>(?:(?!\\\[).)+?)\\\]|\$\$(?P<dollars>[^$]+)\$\$"
    r"|(?P<environment>\\begin\{(?P<name>(?:equation|align|alignat|gather|multline|eqnarray)\*?)\}"
    r"(?:(?!\\begin\{(?P=name)\}).)+?\\end\{(?P=name)\})"
    r"|(?<![\w$])\$(?P<dollar>[^\s$](?:[^$]*[^\s$])?)\$(?!\w)",
    re.DOTALL,
)
_TEXTS_WITH_TEX = (
    "descendant::text()[contains(., '\\') or contains(., '$')]"
    "[not(ancestor::pre or ancestor::code or ancestor::kbd or ancestor::samp or ancestor::math)]"
)


def unify(mathml: list[Element], scripts: list[Node], pictures: list[Node]) -> None:
    for math in mathml:
        _from_mathml(math)
    for script in scripts:
        if (script.attr("type") or "").startswith("math/tex"):
            _from_script(Element(script))
    for picture in pictures:
        if tex := picture.attr("alt"):
            _from_picture(Element(picture), tex)


def _from_mathml(math: Element) -> None:
    if holds(math, "p", "div"):  # It was left open, and holds more than a formula.
        math.tag = "span"
        return
    sources = (each.text for each in math.iter("annotation") if _TEX.search(each.get("encoding", "")))
    tex = next(sources, None) or math.get("alttext") or math.get("data-latex") or as_tex(math)
    wrappers = [each for each in islice(math.iterancestors(), 4) if _is_wrapper(each)]
    is_block = math.get("display") == "block" or any("isplay" in each.get("class", "") for each in wrappers)
    _replace(wrappers[-1] if wrappers else math, tex, as_plain(math), is_block)


def _is_wrapper(element: Element) -> bool:
    return element.tag == "mjx-container" or not _WRAPPERS.isdisjoint(element.get("class", "").split())


def _from_script(script: Element) -> None:
    """MathJax 2 keeps the source in a script, and puts a preview and its rendering just before it."""
    plain = ""
    for earlier in islice(script.itersiblings(preceding=True), 2):
        if (earlier.tail or "").strip() or not re.search(r"MathJax|MJX", earlier.get("class", "")):
            break
        plain = plain or "".join(each.text or "" for each in earlier.findall("math")[:1])
        set_text(earlier, "")
    _replace(script, script.text or "", plain, "mode=display" in script.get("type", ""))


def _from_picture(picture: Element, tex: str) -> None:
    if not _PICTURE_CLASSES.isdisjoint(picture.get("class", "").split()):
        _replace(picture, tex, "", is_block=False)
    elif "\\" in tex and any(each.get("class") == "math" for each in islice(picture.iterancestors(), 2)):
        _replace(picture, tex, "", is_block=True)


def _replace(element: Element, tex: str, plain: str, is_block: bool) -> None:
    set_text(element, "")
    element.tag = "div" if is_block else "span"
    element.append(_formula(tex, plain, is_block))


def _formula(tex: str, plain: str, is_block: bool) -> Element:
    tex = " ".join(_COMMENT.sub(" ", tex).split())
    if inner := _STYLE_WRAPPER.fullmatch(tex) or _ENCLOSED.fullmatch(tex):
        tex = inner[inner.lastindex or 0].strip()
    math = new_element("math", alttext=tex, display="block" if is_block else "inline")
    set_text(math, plain or tex)
    return math


def is_typeset(html: str) -> bool:
    """Whether the page has a script that sets formulas. Elsewhere a dollar sign is only that."""
    return any(name in html for name in _TYPESETTERS)


def find_written(root: Element) -> None:
    """TeX that waits in the text for a script to set it. Plain text can keep it as it is; Markdown cannot."""
    replace_texts(root, _TEXTS_WITH_TEX, _with_formulas)


def _with_formulas(text: str) -> Element | None:
    if not (found := [*_WRITTEN.finditer(text)]):
        return None
    holder = new_element("span")
    holder.text = text[: found[0].start()]
    for match, end in zip(found, [*(each.start() for each in found[1:]), None], strict=True):
        kind = match.lastgroup or 0
        holder.append(_formula(match[kind], "", is_block=kind not in ("inline", "dollar")))
        holder[-1].tail = text[match.end() : end]
    return holder
