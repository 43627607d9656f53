"""Rewrites markup whose meaning would be lost in plain text, such as formulas, tabs and highlighted code."""

from eros.summary.index import NOTE_LINKS, PageIndex
from eros.summary.links import adopt_fallback_pictures
from eros.summary.markup import code, formulas, inline, shadow, tables, tabs
from eros.summary.tree import Element


def as_shown(root: Element) -> PageIndex:
    """The page without what a browser leaves out of it, which may have links too."""
    index = PageIndex(root)
    if not index.nodes("template", "ruby"):
        return index
    shadow.resolve_templates(index.elements("template"))
    inline.remove_readings(root)
    return PageIndex(root)


def before_pruning(index: PageIndex) -> None:
    """These need the scripts, buttons and hidden elements that are about to go."""
    formulas.unify(index.elements("math"), index.nodes("script"), index.nodes("img"))
    tabs.label_panels(index)
    inline.mark_struck(index.having("style"))
    inline.mark_tasks(index.nodes("input"))
    if index.nodes("img"):
        adopt_fallback_pictures(index.elements("noscript"))


def after_pruning(index: PageIndex, roots: list[Element], html: str) -> None:
    """Highlighters put buttons inside code, which must be gone before its lines are joined."""
    tables.order_rows(index.elements("thead", "tfoot"))
    inline.mark_scripts(index.elements("sup") + index.elements("sub"))
    code.remove_gutters(index.elements("table"))
    has_code = code.mark_broken_code(index.nodes("br")) or index.nodes("pre", "table")
    # A number that --select asks for by itself is the content, and no mark on it.
    inline.mark_note_links([link for link in index.matching(NOTE_LINKS) if link not in roots])
    is_by_doxygen = "Doxygen" in html[:2000]  # It says so in a meta element.
    for root in roots:
        if is_by_doxygen:
            code.mark_fragments(root)
        if has_code or is_by_doxygen:
            code.restore_lines(root)
