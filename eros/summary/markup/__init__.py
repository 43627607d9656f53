"""Rewrites markup whose meaning would be lost in plain text, such as formulas, tabs and highlighted code."""

from eros.summary.links import adopt_fallback_pictures
from eros.summary.markup import code, formulas, inline, shadow, tables, tabs
from eros.summary.tree import Element

_TAGS = (
    *("template", "ruby", "math", "script", "img", "noscript", "label"),
    *("table", "pre", "thead", "tfoot", "sup", "sub", "input", "br"),
)


class Rewriter:
    """Most pages have few of these things. One search finds out which, so that the rest cost nothing."""

    def __init__(self, root: Element, html: str) -> None:
        self._root = root
        self._html = html
        self._found: dict[str, list[Element]] = {tag: [] for tag in _TAGS}
        for element in root.iter(*_TAGS):
            self._found[element.tag].append(element)

    def before_links(self) -> None:
        if templates := self._found["template"]:
            shadow.resolve_templates(self._root, templates)
        if self._found["ruby"]:
            inline.remove_readings(self._root)

    def before_pruning(self, styles: dict[Element, str]) -> None:
        """These need the scripts, buttons and hidden elements that are about to go."""
        found = self._found
        formulas.unify(found["math"], found["script"], found["img"])
        tabs.label_panels(self._root, found["label"], self._html)
        inline.mark_struck(styles)
        inline.mark_tasks(found["input"])
        adopt_fallback_pictures(found["noscript"])

    def after_pruning(self, roots: list[Element]) -> None:
        """Highlighters put buttons inside code, which must be gone before its lines are joined."""
        found = self._found
        tables.order_rows(found["thead"] + found["tfoot"])
        inline.mark_scripts(found["sup"] + found["sub"])
        code.remove_gutters(found["table"])
        found["pre"] += code.mark_broken_code(found["br"])
        has_note_links = "footnote" in self._html or "doc-noteref" in self._html
        is_by_doxygen = "Doxygen" in self._html[:2000]  # It says so in a meta element.
        for root in roots:
            if has_note_links:
                inline.mark_note_links(root)
            if is_by_doxygen:
                code.mark_fragments(root)
            if found["pre"] or found["table"] or is_by_doxygen:
                code.restore_lines(root)
