"""Templates: a declarative shadow root is shown in its host, and no other template is shown at all."""

from eros.summary.tree import Element, new_element, set_text, unwrap_template


def resolve_templates(templates: list[Element]) -> None:
    shadows: dict[Element, Element] = {}
    for template in templates:
        mode = template.get("shadowrootmode") or template.get("shadowroot") or ""
        if mode.lower() in ("open", "closed") and (host := template.getparent()) is not None:
            shadows.setdefault(host, template)
    # Inner ones come first, so that the slots still found in a template are its own.
    for host, template in reversed(shadows.items()):
        _attach(template, host)
    for template in templates:
        template.node.extract()


def _attach(template: Element, host: Element) -> None:
    """Moves each of the host's children to its slot. Those without one are hidden, as in a browser."""
    slots: dict[str, Element] = {}
    for slot in [*template.iter("slot")]:
        slots.setdefault(slot.get("name", ""), slot)
        slot.tag = "span"

    assigned: dict[str, list[Element]] = {}
    for name, piece in _take_children(host, template):
        assigned.setdefault(name, []).append(piece)
    unassigned = new_element("span", hidden="")
    host.append(unassigned)
    for name, pieces in assigned.items():
        if name in slots and not all(map(_is_space, pieces)):
            set_text(slots[name], "")
            slots[name].extend(pieces)
        else:
            unassigned.extend(pieces)
    unwrap_template(template)


def _take_children(host: Element, template: Element) -> list[tuple[str, Element]]:
    """Each child with the name of its slot. Loose text is wrapped, so that it can be moved like the rest."""
    pieces = [("", _wrapped(host.text))]
    host.text = None
    for child in host:
        if child is not template:
            pieces.append((child.get("slot", ""), child))
        pieces.append(("", _wrapped(child.tail)))
        child.tail = None
    return pieces


def _wrapped(text: str | None) -> Element:
    span = new_element("span")
    set_text(span, text or "")
    return span


def _is_space(piece: Element) -> bool:
    return piece.tag == "span" and len(piece) == 0 and not (piece.text or "").strip()
