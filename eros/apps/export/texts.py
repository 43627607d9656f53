"""The formats with a text file for each page: `markdown` and `files`."""

import re
from collections.abc import Iterable, Iterator

from msgspec import json

from eros import summary
from eros.apps.export.names import file_name
from eros.apps.export.output import Folder
from eros.core.options import Selectors
from eros.core.records import Record
from eros.core.responses import Response
from eros.core.sections import sections
from eros.core.usage import as_statement
from eros.protocol.line import answers
from eros.store.reader import Snapshot

_FRONT_MATTER = ("url", "title", "description", "lang", "keywords", "modified", "fetched_at", "hash", "usage")
# JSON is YAML, but for these.
_NOT_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*\[\]<|~]|(?<!\w)_|_(?!\w)|&(?=#?\w+;)|^[#>+=-]|#$")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def write_markdown(records: Iterable[Record], folder: Folder, reader: Snapshot) -> None:
    for record in records:
        name = file_name(record.url, ".md")
        if record.has_content:
            text = markdown_of(record, reader.record_options.selectors).strip()
            folder.write(name, f"---\n{_front_matter(record)}---\n\n{text}\n".encode())
        else:
            folder.remove(name)


def write_files(records: Iterable[Record], folder: Folder, reader: Snapshot) -> None:
    for record in records:
        texts = answers(record, reader.record_options.summary) if record.has_content else {}
        if texts and record.usage:
            texts["USAGE"] = f"{as_statement(record.usage)}\n"
        for kind in ("LINKS", "TEXTO", "USAGE"):
            name = f"{kind.lower()}/{file_name(record.url, '.txt')}"
            if kind in texts:
                folder.write(name, f"{kind} {record.url}\n{texts[kind]}".encode())
            else:
                folder.remove(name)


def _front_matter(record: Record) -> str:
    values = ((name, getattr(record, name)) for name in _FRONT_MATTER)
    text = "".join(f"{name}: {json.encode(value).decode()}\n" for name, value in values if value)
    return _NOT_IN_YAML.sub(lambda character: f"\\u{ord(character[0]):04x}", text)


def markdown_of(record: Record, selectors: Selectors) -> str:
    """The best that the crawl has kept."""
    if record.markdown is not None:
        return record.markdown
    if record.body:
        response = Response(record.url, 200, record.headers or (), record.body)
        if (rendered := summary.markdown(response, selectors)) is not None:
            return rendered
    return "\n\n".join(_blocks(record))


def _blocks(record: Record) -> Iterator[str]:
    for section in sections(record):
        if section.path:
            yield f"{'#' * len(section.path)} {_literal(section.path[-1])}"
        yield from map(_literal, filter(str.strip, section.body.splitlines()))


def _literal(line: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line.strip()))
