"""The key that robots seal their requests to."""

import os
import re
from pathlib import Path

from msgspec import DecodeError, json

from eros.core.errors import ErosError
from eros.protocol.messages import KEY
from eros.protocol.seal import ServerKey


def load_key(state: Path) -> ServerKey:
    """Makes one if there is none, so deleting the file is how a key is replaced."""
    path = state / "key"
    try:
        if not path.exists():
            _save(ServerKey.generate(), path)
        key = json.decode(path.read_bytes(), type=ServerKey)
        if re.fullmatch(KEY, key.secret) and re.fullmatch(KEY, key.public):
            return key
    except OSError as error:
        raise ErosError(f"cannot keep a key in {path}: {error.strerror}") from None
    except (DecodeError, UnicodeError):
        pass
    raise ErosError(f"{path} is damaged: restore it, or delete it to get a new key")


def _save(key: ServerKey, path: Path) -> None:
    """Whole or not at all, and for its owner's eyes alone."""
    draft = path.with_suffix(".new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(json.encode(key) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
