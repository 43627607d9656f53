"""What a child process starts with. `ps` shows that, and our environment may hold passwords.

The child gets the rest by its pipe, since libraries such as libpq take their settings from it.
"""

import os
from collections.abc import Iterable

_HARMLESS = frozenset({"PATH", "HOME", "LANG", "TZ", "TMPDIR"})
_HARMLESS_PREFIXES = "PYTHON", "LC_", "LD_", "DYLD_", "XDG_", "GLIBC_", "MALLOC_", "OPENSSL_", "SSL_CERT_"


def for_python(folders: Iterable[str]) -> dict[str, str]:
    """Enough for Python to start, and to import from these folders."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _HARMLESS or name.startswith(_HARMLESS_PREFIXES)
    }
    return kept | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, folders))}
