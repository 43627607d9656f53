"""How much text an element holds, and how much of that is links or prose."""

from eros.summary.text import BLOCKS
from eros.summary.tree import Element, set_text

# A block with this much text outside its links is prose; one with less is a label, a price or a notice.
_PROSE = 90
# An element with this much text says something, and is more than a notice or a menu's heading.
PASSAGE = 200


class Size:
    """In bytes of UTF-8, so that a sentence in Chinese weighs about as much as one in English."""

    text = linked = prose = 0
    inline = 0  # unlinked text that belongs to a block further up


class Sizes(dict[Element, Size]):
    """Measures an element, and all within it, when it is first asked about."""

    def __missing__(self, root: Element) -> Size:
        sizes = {element: Size() for element in root.iter()}
        for element, size in reversed(sizes.items()):  # Children come before their parents.
            if (text := element.text) and (text := text.strip()):
                length = len(text.encode())
                size.text += length
                size.inline += length
            tail = len(text.strip().encode()) if (text := element.tail) else 0
            if size.text:
                tag = element.tag
                if tag in BLOCKS:
                    if size.inline >= _PROSE or tag == "pre":
                        size.prose += size.inline
                    size.inline = 0
                elif tag == "a" and element.get("href") is not None:
                    size.linked, size.prose, size.inline = size.text, 0, 0
            if (size.text or tail) and (parent := sizes.get(element.getparent())):  # type: ignore[arg-type]
                parent.text += size.text + tail
                parent.inline += size.inline + tail
                parent.linked += size.linked
                parent.prose += size.prose
        self.update(sizes)
        return sizes[root]

    def drop(self, element: Element) -> None:
        """Takes an element out of the page, and out of the sizes of those that hold it."""
        if size := self.pop(element, None):
            for holder in filter(None, map(self.get, element.iterancestors())):
                holder.text -= size.text
                holder.linked = max(holder.linked - size.linked, 0)
                holder.prose = max(holder.prose - size.prose, 0)
        drop(element)


def drop(element: Element) -> None:
    """Leaves an empty element, which still keeps blocks apart. A permalink keeps its id, for its heading."""
    if element.tag != "a":
        element.attrib.pop("id", "")
    set_text(element, "")
    element.tag = "div" if element.tag in BLOCKS else "span"
