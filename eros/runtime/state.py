"""A state directory, which one process at a time may own."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from eros.core.errors import ErosError
from eros.runtime.linux import is_locked, try_lock

DEFAULT_STATE = Path("eros-state")
# By these, a crawl's directory and a server's are told apart.
STORE_FILE = "robot.db"
STATUS_FILE = "server.json"


def make_state(state: Path) -> None:
    try:
        state.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is not a directory" if isinstance(error, FileExistsError) else error.strerror
        raise ErosError(f"cannot keep state in {state}: {cause}") from None


def cache_folder() -> Path:
    """A folder of this user's own. A service's account often has no home, and gets a temporary one."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    with suppress(OSError):
        if home.is_absolute() and _is_made_ours(home / "eros"):
            return home / "eros"
    with suppress(OSError):
        if _is_made_ours(temporary := Path(tempfile.gettempdir(), f"eros-{os.getuid()}")):
            return temporary
    raise ErosError(f"cannot write in {home}: set XDG_CACHE_HOME to a folder of your own")


def _is_made_ours(folder: Path) -> bool:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK)


def refuse_to_share(state: Path, their_file: str) -> None:
    """The two have one default directory, but one lock and one status cannot serve both."""
    if os.path.exists(state / their_file):
        owner = "a crawl" if their_file == STORE_FILE else "an EROS server"
        raise ErosError(f"{state} holds the state of {owner}: give another directory as --state")


def claim(state: Path) -> BinaryIO:
    """Makes the directory if need be. It is ours until the returned file closes, or we die."""
    make_state(state)
    try:
        lock = (state / "lock").open("ab")
    except OSError as error:
        raise ErosError(f"cannot keep state in {state}: {error.strerror}") from None
    if not try_lock(lock):
        lock.close()
        raise ErosError(f"the state directory {state} is in use by another EROS process")
    return lock


def is_claimed(state: Path) -> bool:
    try:
        with (state / "lock").open("rb") as lock:
            return is_locked(lock)
    except OSError:
        return False
