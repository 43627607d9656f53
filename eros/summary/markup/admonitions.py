"""Notes, tips and warnings. Their kind is often shown by colour alone, so Markdown has to spell it out."""

import re

from eros.summary.tree import Element, holds, open_with_label, opening_of

_KIND = re.compile(
    r"(?<![a-z])(?:note|tip|hint|info|important|attention|caution|warning|danger|error|success|seealso)(?![a-z])"
)
_BOX = re.compile(r"admonition|alert|callout|notice|notecard|custom-block|aside|(?<!\S)hint ")
_PART_OF_BOX = re.compile(r"title|head|icon|content|body")
_BOX_BY_ITSELF = frozenset({"note", "tip", "important", "caution", "warning", "danger"})


def quote_admonitions(root: Element) -> None:
    """Each becomes a quotation that opens with its kind."""
    for box in [*root.iter("div", "aside", "section", "blockquote", "details", "p")]:
        if (kind := _kind(box)) and (opening := opening_of(box, 30)) and not holds(box, "h1"):
            # A heading that the record lists must start a line of the Markdown too.
            box.tag = "div" if holds(box, "h2", "h3") else "blockquote"
            if kind.lower() not in opening.lower() and not _KIND.match(opening.lower()):
                open_with_label(box, kind)


def _kind(box: Element) -> str | None:
    classes = box.get("class", "").lower()
    if not (kinds := _KIND.findall(classes)) or _PART_OF_BOX.search(classes):
        return None
    if not _BOX.search(classes) and _BOX_BY_ITSELF.isdisjoint(classes.split()):
        return None
    # Docusaurus names the kind and then a colour, and GitBook calls every box a hint.
    kind: str = next((each for each in kinds if each != "hint"), "hint")
    return "See also" if kind == "seealso" else kind.capitalize()
