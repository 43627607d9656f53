"""Tabs. Their labels stand in a row above the panels, so each is moved to the head of its own panel."""

from collections.abc import Iterator
from itertools import islice

from eros.summary.index import TAB_PANELS, PageIndex
from eros.summary.text import HEADINGS
from eros.summary.tree import Element, holds, open_with_label, opening_of, select, set_text

_LONGEST_LABEL = 100
_TABS = "[role=tab], [data-toggle=tab], [data-toggle=pill], [data-bs-toggle=tab], [data-bs-toggle=pill]"
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")

_Pairs = Iterator[tuple[Element, Element]]


def label_panels(index: PageIndex) -> None:
    pairs = [*_radio_tabs(index.elements("label")), *_marked_tabs(index.root, index.matching(TAB_PANELS))]
    for panel, tab in {panel: tab for tab, panel in pairs}.items():
        label = opening_of(tab, _LONGEST_LABEL)
        # The dots of a carousel are tabs too, and so are the headings of some accordions.
        if 0 < len(label) < _LONGEST_LABEL and not holds(tab, *HEADINGS):
            set_text(tab, "")
            tab.attrib.pop("href", "")
            _open_with(panel, label)


def _open_with(panel: Element, label: str) -> None:
    panel.set("role", "tabpanel")  # This keeps it, however short, though it is hidden.
    heading = next(panel.iter(*HEADINGS), None)
    if heading is None or opening_of(heading, _LONGEST_LABEL) != label:
        open_with_label(panel, label)


def _marked_tabs(root: Element, panels: list[Element]) -> _Pairs:
    """ARIA's and Bootstrap's. A tab names its panel, or the panel its tab, or they come in the same order."""
    if not panels:
        return
    tabs = select(root, _TABS)
    by_id = {panel.get("id"): panel for panel in panels}
    by_label = {panel.get("aria-labelledby"): panel for panel in panels}
    unpaired = []
    for tab in tabs:
        names = (each.get(name) for each in (tab, *tab[:1]) for name in _TARGETS)
        named = [by_id.get(name.rpartition("#")[2]) for name in names if name]
        named.append(by_label.get(tab.get("id", "")))
        if (panel := next((each for each in named if each is not None), None)) is not None:
            yield tab, panel
        else:
            unpaired.append(tab)
    if unpaired:
        yield from _in_order(unpaired, panels)


def _in_order(tabs: list[Element], panels: list[Element]) -> _Pairs:
    """Pairs a list of tabs with the panels that stand beside it, or together in an element beside it."""
    lists: dict[Element, list[Element]] = {}
    for tab in tabs:
        holder = next((each for each in tab.iterancestors() if each.get("role") == "tablist"), None)
        if holder is not None:
            lists.setdefault(holder, []).append(tab)
    among = frozenset(panels)
    for holder, members in lists.items():
        for outer in (holder, *islice(holder.iterancestors(), 2)):
            following = [*islice(outer.itersiblings(), len(members))]
            if following and following[0] not in among:
                following = following[0][: len(members) + 1]
            if len(following) == len(members) and among.issuperset(following):
                yield from zip(members, following, strict=True)
                break


def _radio_tabs(all_labels: list[Element]) -> _Pairs:
    """Tabs that need no script: a row of labels, followed by an element with as many panels."""
    for row in dict.fromkeys(label.getparent() for label in all_labels):
        if row is not None and "tab" in row.get("class", "") and (panels := row.getnext()) is not None:
            labels = row.findall("label")
            if len(labels) == len(panels) and all(each.tag in ("label", "input") for each in row):
                yield from zip(labels, panels, strict=True)
