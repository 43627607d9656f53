"""Documents that are not HTML, turned into HTML so that one reader serves all."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape, unescape
from io import BytesIO
from typing import TYPE_CHECKING, Any
from unicodedata import category
from zipfile import BadZipFile, ZipFile

from eros.core.errors import ErosError
from eros.core.extras import install_line
from eros.core.limits import MIB
from eros.summary import kinds

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LONGEST_TITLE = 200
_URL = re.compile(r"""(https?://(?:[^\s<>"()\[\]‘’“”«»、。，）」]|\([^\s<>"()]*\))+(?<![.,;:!?'*`]))""")
FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)[ \t]*\r?\n(\w[\w-]* *[:=].*?)\n\1[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
_FRONT_TITLE = re.compile(r"""^title *[:=] *(["']?)(.+?)\1\s*$""", re.MULTILINE)
_FIRST_HEADING = re.compile(r"<h[1-6][^<>]*>(.{0,2000}?)</h[1-6]>", re.DOTALL)
_PLAIN_HEADING = re.compile(r"<(h[1-6])>(.{0,2000}?)</\1>")
# As on GitHub, where "$5 or $6" is no formula.
MATH = dict.fromkeys(["allow_labels", "allow_space", "allow_digits", "allow_blank_lines"], False)
_IN_WORDS = "L", "M", "Nd", "Nl", "Pc"
_METADATA_MEMBER = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_METADATA_TITLE = re.compile(r"<dc:title(?:\s[^<>]*)?>([^<]+)")
_METADATA_LANGUAGE = re.compile(r"<dc:language(?:\s[^<>]*)?>([^<]+)")
# anydoc leaves this unescaped, and it would be read as a link.
_MARK_BEFORE_BRACKET = re.compile(r"(\[\^\d+\])\(")
# PDFium puts U+FFFE in the place of a hyphen that ends a line, and joins the lines.
_BROKEN_WORD = re.compile(r"(?<![\w-])([\w-]*+)\ufffe(?=([\w-]*))")
_ALWAYS_HYPHENATED = frozenset({"self", "well", "non", "half"})
_JOINING_WORDS = frozenset({"of", "the", "to", "in", "and", "by", "a"})  # state-of-the-art


class MissingExtra(ErosError):
    def __init__(self) -> None:
        super().__init__(f"reading this kind of document needs an extra: {install_line('documents')}")


def text_to_html(text: str, kind: str) -> str:
    if kind == kinds.TEXT:
        return _page(_first_line(text), _paragraphs(text))
    title = None
    if front := FRONT_MATTER.match(text):
        text, title = text[front.end() :], _FRONT_TITLE.search(front[2])
    return _from_markdown(text, title[2] if title else "")


def file_to_html(data: bytes, kind: str) -> str:
    """Raises ErosError if the file is damaged or locked, and MissingExtra if nothing here reads it."""
    try:
        return _from_pdf(data) if kind == kinds.PDF else _from_package(data)
    except ModuleNotFoundError:
        raise MissingExtra from None


def _page(title: str, body: str, lang: str = "") -> str:
    return f"<!doctype html><html lang='{escape(lang)}'><title>{escape(title)}</title><body><main>{body}"


def _first_line(text: str) -> str:
    line = re.search(r"[^\W_][^\r\n]*", text)
    return line[0][:_LONGEST_TITLE] if line else ""


def _paragraphs(text: str) -> str:
    paragraphs = re.split(r"\n\s*\n", linked("\n".join(text.splitlines())))
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs).replace("\n", "<br>")


def linked(text: str) -> str:
    """Text as HTML, with each URL in it made a link."""
    return "".join(
        f'<a href="{escape(piece)}">{escape(piece)}</a>' if number % 2 else escape(piece)
        for number, piece in enumerate(_URL.split(text))
    )


def _render_text(renderer: object, tokens: "Sequence[Token]", at: int, options: object, env: object) -> str:
    text = tokens[at].content
    return escape(text) if at and tokens[at - 1].type == "link_open" else linked(text)


def _render_note(renderer: object, tokens: "Sequence[Token]", at: int, options: object, env: object) -> str:
    """A note stays where it is written, under its own label, even if nothing refers to it."""
    if tokens[at].type == "footnote_reference_close":
        return "</div>"
    label = escape(tokens[at].meta["label"])
    if tokens[at].type == "footnote_ref":
        return f'<a href="#fn-{label}">[{label}]</a>'
    if tokens[at + 1].type == "paragraph_open":
        tokens[at + 1].hidden = True  # The label belongs within it.
    return f'<div id="fn-{label}"><p>[{label}] '


def _render_math(renderer: object, tokens: "Sequence[Token]", at: int, options: object, env: object) -> str:
    token = tokens[at]
    tag = "div" if token.block else "span"
    return f'<{tag} class="math">{escape(token.markup + token.content + token.markup)}</{tag}>'


@cache
def _converter() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin
    from mdit_py_plugins.footnote import footnote_plugin

    converter = MarkdownIt("commonmark", {"tasklists": True, "alerts": True})
    converter.enable(["table", "strikethrough"])
    converter.use(footnote_plugin, inline=False, move_to_end=False)
    converter.use(dollarmath_plugin, **MATH)
    converter.add_render_rule("text", _render_text)
    for kind in "footnote_ref", "footnote_reference_open", "footnote_reference_close":
        converter.add_render_rule(kind, _render_note)
    for kind in "math_inline", "math_block":
        converter.add_render_rule(kind, _render_math)
    return converter


def _from_markdown(text: str, title: str, lang: str = "") -> str:
    html = _converter().render(text)
    heading = _FIRST_HEADING.search(html)
    return _page(
        title or _first_line(_without_tags(heading[1] if heading else html)),
        _PLAIN_HEADING.sub(_with_id, html),
        lang,
    )


def _with_id(heading: re.Match[str]) -> str:
    return f'<{heading[1]} id="{heading_id(_without_tags(heading[2]))}">{heading[2]}</{heading[1]}>'


def heading_id(text: str) -> str:
    """The id that code forges give a heading, which is what links within Markdown expect."""
    kept = (each for each in text.lower() if each in " -" or category(each).startswith(_IN_WORDS))
    return "".join(kept).replace(" ", "-")


def _without_tags(html: str) -> str:
    return unescape(re.sub(r"<[^<>]*>", "", html))


def _from_package(data: bytes) -> str:
    import anydoc

    try:
        text = anydoc.to_markdown_bytes(data, ocr="reject")
        with ZipFile(BytesIO(data)) as package:
            member = next(filter(_METADATA_MEMBER.fullmatch, package.namelist()), None)
            metadata = package.open(member).read(MIB).decode(errors="replace") if member else ""
    except (anydoc.ConvertError, BadZipFile) as error:
        raise ErosError(f"the document cannot be read: {error}") from None
    text = _MARK_BEFORE_BRACKET.sub(r"\1\\(", text)
    title, lang = _METADATA_TITLE.search(metadata), _METADATA_LANGUAGE.search(metadata)
    return _from_markdown(text, unescape(title[1]).strip() if title else "", lang[1] if lang else "")


def _from_pdf(data: bytes) -> str:
    import pypdfium2  # type: ignore[import-untyped]

    texts, links = [], []
    try:
        with pypdfium2.PdfDocument(data) as pdf:
            title = pdf.get_metadata_value("Title").strip()
            lang = _pdf_language(pdf)
            for page in pdf:
                texts.append(page.get_textpage().get_text_range())
                links.append("".join(f'<a href="{escape(each)}"></a>' for each in _pdf_links(pdf, page)))
                page.close()
    except (pypdfium2.PdfiumError, UnicodeError) as error:
        raise ErosError(f"the PDF cannot be read: {error}") from None
    texts = _mend_words(texts)
    body = "".join(_paragraphs(text) + anchors for text, anchors in zip(texts, links, strict=True))
    return _page(title or _first_line("\n".join(texts)), body, lang)


def _mend_words(pages: list[str]) -> list[str]:
    """Joins the words that were broken at the end of a line, but keeps a hyphen that belongs to the word."""
    spellings = set(re.findall(r"[\w-]+", " ".join(pages).lower()))

    def mended(broken: re.Match[str]) -> str:
        front, back = broken.groups()
        if (front + back).lower() in spellings:
            return front
        is_real = (
            f"{front}-{back}".lower() in spellings
            or front.lower() in _ALWAYS_HYPHENATED
            or front[-1:].isupper() != back[:1].isupper()  # Anglo-Saxon, X-ray
            or not (front[-1:] + back[:1]).isalpha()  # COVID-19
            or not _JOINING_WORDS.isdisjoint([*front.split("-")[1:], *back.split("-")[:-1]])
        )
        return f"{front}-" if is_real else front

    return [_BROKEN_WORD.sub(mended, page) if "\ufffe" in page else page for page in pages]


def _pdf_language(pdf: Any) -> str:
    from ctypes import c_ushort, sizeof

    from pypdfium2 import raw

    tag = (c_ushort * 64)()
    raw.FPDFCatalog_GetLanguage(pdf, tag, sizeof(tag))
    return bytes(tag).decode("utf-16-le", "replace").rstrip("\0")


def _pdf_links(pdf: Any, page: Any) -> Iterator[str]:
    from ctypes import byref, c_int, create_string_buffer

    from pypdfium2 import raw

    position, link = c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, byref(position), byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            target = create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, target, size)
            yield target.value.decode(errors="replace")
