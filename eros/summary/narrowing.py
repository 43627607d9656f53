"""From a summary to a smaller one, for a robot that wants less than a published feed holds."""

from typing import Any

from msgspec import Struct, msgpack

from eros.core.digest import ANY_ROBOT, Content, Digest, Inventory
from eros.core.options import SummaryOptions
from eros.core.records import Record
from eros.summary.projection import project


def covers(held: SummaryOptions, wanted: SummaryOptions) -> bool:
    """Whether `narrow` can make the one from the other. It knows neither documents nor their dates."""
    if held.type not in ("A", "T") or wanted.type == "T" or held.date or wanted.date:
        return False
    has_words = held.words is None or (wanted.words is not None and wanted.words <= held.words)
    has_content = has_words and held.keywords >= wanted.keywords and held.markdown >= wanted.markdown
    return (has_content or wanted.type == "L") and set(wanted.parts) <= set(held.parts)


def narrow(record: Record, wanted: SummaryOptions) -> Record:
    """The record is taken for a digest that lacks whatever its summary left out."""
    if record.verdict or record.status is None:
        return record
    meta = (record.meta or {}) | ({"description": record.description} if record.description else {})
    parts = {
        "content": Content(**_shared(record, Content) | {"meta": meta}) if record.hash else None,
        "shell_title": None if record.hash else record.title,
        "robots": tuple((ANY_ROBOT, directive) for directive in record.robots or ()),
        "packed_inventory": msgpack.encode(Inventory(**_shared(record, Inventory))),
    }
    return project(Digest(**_shared(record, Digest) | parts), wanted, markdown=record.markdown)


def _shared(record: Record, kind: type[Struct]) -> dict[str, Any]:
    return {
        name: value for name in kind.__struct_fields__ if (value := getattr(record, name, None)) is not None
    }
