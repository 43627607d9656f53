"""Tables: the order of their rows, and which of them Markdown can show as tables."""

from eros.summary.text import HEADINGS
from eros.summary.tree import Element, holds, new_element, opening_of

_GROUPS = ("thead", "tbody", "tfoot")
_CELLS = ("td", "th")
# A cell with more text than this is a column of the page.
_LONGEST_CELL = 1000
# A few spans could otherwise ask for millions of empty cells.
_MOST_CELLS_PER_WRITTEN = 10


def order_rows(groups: list[Element]) -> None:
    """A browser shows a table's first `thead` at the top and its first `tfoot` at the bottom."""
    for table in dict.fromkeys(group.getparent() for group in groups):
        if table is not None and table.tag == "table":
            head, foot = table.find("thead"), table.find("tfoot")
            if head is not None and (first := next(table.iterchildren("tr", *_GROUPS))) is not head:
                first.addprevious(head)
            if foot is not None:
                table.append(foot)


def fit_to_markdown(root: Element) -> None:
    """Each table becomes a plain grid, or else a series of blocks."""
    for table in [*root.iter("table")]:
        rows = {row: [*row.iterchildren(*_CELLS)] for row in table.findall("*/tr")}
        grid = [cells for cells in rows.values() if cells]
        if not grid or _is_layout(table, grid) or not _fill_gaps(grid):
            for part in [table, *table.iterchildren("caption", *_GROUPS), *rows]:
                part.tag = "div"
            for cells in grid:
                for cell in cells:
                    cell.tag = "div"
        else:
            # A table in Markdown has one row of headers.
            for group in table.iterchildren(*_GROUPS):
                group.tag = "tbody"
            for cells in grid[1:]:
                for cell in cells:
                    cell.tag = "td"
    # --select may have picked a part of a table.
    if root.tag in ("tr", *_GROUPS, *_CELLS):
        for part in [root, *root, *root.findall("tr/*")]:
            part.tag = "div"


def _is_layout(table: Element, grid: list[list[Element]]) -> bool:
    if table.get("role") in ("presentation", "none"):
        return True
    if any("\n" in code.text_content()[1:-1] for code in table.iter("pre")):
        return True
    cells = [cell for row in grid for cell in row]
    is_one_column = len(cells) == len(grid)
    if (
        any(cell.tag == "th" for cell in cells)
        or next(table.iterchildren("thead", "caption"), None) is not None
    ):
        return holds(table, "h1") or (is_one_column and holds(table, "p", "ul", "ol", "table"))
    if is_one_column or len(grid) == 1 or holds(table, "table", "form", *HEADINGS):
        return True
    if len(grid) > 2 and len(set(map(len, grid))) == 1:
        return any(len(opening_of(cell, _LONGEST_CELL)) == _LONGEST_CELL for cell in cells)
    return holds(table, "ul", "ol", "dl", "blockquote", "hr", "pre") or any(map(_is_long, cells))


def _is_long(cell: Element) -> bool:
    return len(cell.findall("p")) > 1 or len(opening_of(cell, _LONGEST_CELL)) == _LONGEST_CELL


def _fill_gaps(grid: list[list[Element]]) -> bool:
    """Adds empty cells for spans and short rows, so that columns line up. False if it takes too many."""
    most = allowance = 100 + _MOST_CELLS_PER_WRITTEN * sum(map(len, grid))
    covered: set[tuple[int, int]] = set()
    gaps, widths = [], []
    for y, cells in enumerate(grid):
        x = 0
        for cell in cells:
            while (x, y) in covered:
                gaps.append(cell)
                x += 1
            width, height = _span(cell, "colspan"), min(_span(cell, "rowspan"), len(grid) - y)
            if width * height > 1:
                if (allowance := allowance - width * height) < 0:
                    return False
                covered.update((x + across, y + down) for across in range(width) for down in range(height))
            x += 1
        widths.append(x)
    columns = max(widths)
    if columns * len(grid) > most:
        return False
    for cells, width in zip(grid, widths, strict=True):
        for _ in range(columns - width):
            cells[-1].addnext(new_element("td"))
    for cell in gaps:
        cell.addprevious(new_element("td"))
    return True


def _span(cell: Element, attribute: str) -> int:
    written = cell.attrib.pop(attribute, "").strip()
    return max(int(written[:4]), 1) if written.isdecimal() else 1
