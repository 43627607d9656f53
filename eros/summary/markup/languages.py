"""The language of a block of code, from the marks that highlighters leave on it and around it."""

import re
from itertools import islice

from eros.summary.text import HEADINGS
from eros.summary.tree import Element

_NAME = r"([a-z][\w+#-]{0,29})"
_ATTRIBUTES = (
    "data-language",
    "data-lang",
    "data-code-language",
    "data-tagsearch-lang",
    "data-enlighter-language",
)
_CERTAIN = re.compile(rf"(?:(?<!\S)(?:language|highlight-source|mw-highlight-lang|src)-|\bbrush: *){_NAME}")
# Sphinx's, which is told from a page's own "highlight-box" by the class that comes with it.
_SPHINX = re.compile(rf"(?<!\S)highlight-{_NAME} notranslate")
_PREFIX = re.compile(r"^(?:lang|highlight(?:-text)?|type)-")
_HIGHLIGHTER = re.compile(r"highlight|hljs|code|prettyprint|chroma|literal-block")
# Where a class or `lang` may be anything, only these are taken for a language.
_WELL_KNOWN = re.compile(
    r"apache|asm|awk|bash|c|c\+\+|clojure|cmake|console|cpp|csharp|css|dart|diff|docker|dockerfile|elixir"
    r"|erlang|fortran|go|graphql|groovy|haskell|html|http|ini|java|javascript|js|json|jsx|julia|kotlin"
    r"|latex|lisp|lua|make|makefile|markdown|matlab|nginx|objc|ocaml|perl|php|powershell|py|pycon|python"
    r"|python3|r|rb|ruby|rust|scala|scheme|scss|sh|shell|sql|swift|tex|toml|ts|tsx|typescript|vim|xml"
    r"|yaml|yml|zig|zsh"
)
_SYNONYMS = {"python3": "python", "none": "text", "plain": "text", "plaintext": "text", "undefined": ""}


def language_of(block: Element) -> str:
    """An empty string if the page does not say."""
    for element in (*islice(block.iter("code"), 1), block):
        if name := _named_by(element, is_block=True):
            return _SYNONYMS.get(name, name)
    for wrapper in islice(block.iterancestors(), 8):
        if name := _named_by(wrapper, is_block=False):
            # On an element that also holds prose, it may be the language of the prose.
            if not _WELL_KNOWN.fullmatch(name) and _holds_prose(wrapper):
                break
            if name == "default":  # Sphinx tries Python, and leaves the block plain if that fails.
                return "python" if block.find("span[@class]") is not None else ""
            return _SYNONYMS.get(name, name)
    return ""


def _holds_prose(wrapper: Element) -> bool:
    return any(each.tag == "p" or each.tag in HEADINGS for each in islice(wrapper.iter(), 20))


def _named_by(element: Element, is_block: bool) -> str | None:
    classes = element.get("class", "").lower()
    if marked := _CERTAIN.search(classes) or _SPHINX.search(classes):
        return marked[1]
    for attribute in _ATTRIBUTES:
        if re.fullmatch(_NAME, name := element.get(attribute, "").lower()):
            return name
    if is_block and (marked := re.search(rf"(?<!\S)(?:lang-|sourcecode ){_NAME}", classes)):
        return marked[1]
    if is_block or _HIGHLIGHTER.search(classes):
        names = [*(_PREFIX.sub("", each) for each in classes.split()), element.get("lang", "").lower()]
        return next(filter(_WELL_KNOWN.fullmatch, names), None)
    return None
