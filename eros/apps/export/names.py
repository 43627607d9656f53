"""The file that a URL gets. It depends on nothing else, and no other URL gets it on any file system.

A segment that is safe everywhere stays as it is. Any other keeps what is readable of it, and gains a `~` and
its hash. No plain name has a `~`, every file has one of `ENDINGS`, and no folder does.
"""

import re
from base64 import b32encode
from hashlib import blake2b
from urllib.parse import unquote

from eros.core import urls

# The first that a type has is the one that it is given.
_TYPES = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".html", ".htm"),
    "text/plain": (".txt",),
    "text/markdown": (".md",),
    "text/css": (".css",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
    "application/x-javascript": (".js", ".mjs"),
    "image/jpeg": (".jpg", ".jpeg"),
    "image/svg+xml": (".svg",),
    "image/x-icon": (".ico",),
    "image/vnd.microsoft.icon": (".ico",),
    "audio/mpeg": (".mp3",),
    "text/vtt": (".vtt",),
    "application/epub+zip": (".epub",),
    "application/vnd.oasis.opendocument.text": (".odt",),
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": (".docx",),
}
_SUBTYPES = "apng avif bmp gif png webp mp4 ogg wav webm otf ttf woff woff2 json pdf xml"
_UNKNOWN = ".bin"
ENDINGS = (
    *dict.fromkeys(ending for endings in _TYPES.values() for ending in endings),
    *(f".{subtype}" for subtype in _SUBTYPES.split()),
    _UNKNOWN,
)

_INDEX = "_index"
# Capitals are not plain, since many file systems ignore case. Windows keeps some names for devices.
_PLAIN = re.compile(rf"(?!{_INDEX}|[.-]|(con|prn|aux|nul|com\d|lpt\d)(\.|$))[a-z0-9_.-]{{1,120}}(?<!\.)")
_READABLE_BYTES = 80
# With the name of the file and that of the export's folder, this fits the 1,024 bytes of macOS.
_FOLDER_BYTES = 600


def file_name(url: str, ending: str) -> str:
    """The URL's path below a folder for its site, with `ending` added."""
    folder, last, query = _split(url)
    return f"{folder}/{_stem(last, query)}{ending}"


def document_name(url: str, ending: str) -> str:
    """The same for the document itself, whose own name may have that ending already."""
    folder, last, query = _split(url)
    if not last and not query:
        return f"{folder}/{_INDEX}{ending}"
    if query or not _PLAIN.fullmatch(last):
        return f"{folder}/{_marked(last.removesuffix(ending), last + query)}{ending}"
    return f"{folder}/{last}" if last.endswith(ending) else f"{folder}/{last}~{ending}"


def ending_for(url: str, content_type: str | None) -> str:
    """A browser learns the type of a file from nothing else."""
    own, subtype = "." + urls.extension(url), "." + (content_type or "").rpartition("/")[2]
    fitting = _TYPES.get(content_type or "") or [each for each in (subtype, own) if each in ENDINGS][:1]
    return own if own in fitting else fitting[0] if fitting else _UNKNOWN


def _split(url: str) -> tuple[str, str, str]:
    path, mark, query = urls.target(urls.key(url)).partition("?")
    _, *segments, last = path.split("/")
    folders = "".join("/" + _folder(segment) for segment in segments)
    if len(folders.encode()) > _FOLDER_BYTES:
        folders = "/" + _marked("deep", path.removesuffix(last))
    return _site(url) + folders, last, mark + query


def _site(url: str) -> str:
    scheme, usual_port = ("", 443) if urls.is_secure(url) else ("http+", 80)
    port = "" if urls.port(url) == usual_port else f"+{urls.port(url)}"
    return scheme + _folder(urls.host(url)) + port


def _folder(name: str) -> str:
    return name if _PLAIN.fullmatch(name) and not name.endswith(ENDINGS) else _marked(name, name)


def _stem(last: str, query: str) -> str:
    if not last and not query:
        return _INDEX
    return last if not query and _PLAIN.fullmatch(last) else _marked(last + query, last + query)


def _marked(shown: str, whole: str) -> str:
    words = re.sub(r"\W+", "-", unquote(shown)).strip("-")
    readable = words.encode()[:_READABLE_BYTES].decode(errors="ignore") or "_"
    return f"{readable}~{b32encode(blake2b(whole.encode(), digest_size=10).digest()).decode().lower()}"
