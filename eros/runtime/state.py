"""A state directory, which one process at a time may own."""

import fcntl
import struct
from pathlib import Path
from typing import BinaryIO

from eros.core.errors import ErosError

_WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)


class StateInUse(ErosError):
    pass


def make_state(state: Path) -> None:
    try:
        state.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is not a directory" if isinstance(error, FileExistsError) else error.strerror
        raise ErosError(f"cannot keep state in {state}: {cause}") from None


def claim(state: Path) -> BinaryIO:
    """Makes the directory if need be. It is ours until the returned file closes, or we die."""
    make_state(state)
    try:
        lock = (state / "lock").open("ab")
    except OSError as error:
        raise ErosError(f"cannot keep state in {state}: {error.strerror}") from None
    try:
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, _WHOLE_FILE)
    except OSError:
        lock.close()
        raise StateInUse(f"the state directory {state} is in use by another EROS process") from None
    return lock


def is_claimed(state: Path) -> bool:
    """Looks without taking the lock, so that it never gets in the way of an owner that is starting."""
    try:
        with (state / "lock").open("rb") as lock:
            (holder,) = struct.unpack_from("h", fcntl.fcntl(lock, fcntl.F_OFD_GETLK, _WHOLE_FILE))
    except OSError:
        return False
    return bool(holder != fcntl.F_UNLCK)
