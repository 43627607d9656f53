"""How `eros notify` reaches the server: by files in its state directory, which wait while it is stopped."""

import os
import secrets
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from pathlib import Path

from twisted.internet.defer import execute

from eros.core.errors import ErosError
from eros.runtime.tasks import Fatal, Offload, Reactor, TaskService, in_thread, sleep
from eros.server.log import ThrottledLog
from eros.server.status import Tally

# All of one notice is held in the server's memory.
MOST_URLS = 100_000

_POLL_SECONDS = 0.5
_AFTER_FAULT_SECONDS = 60
_SUFFIX = ".notice"


def leave(state: Path, changed: Iterable[str]) -> Path:
    """Returns the file, which the server deletes once it has taken note. Raises ErosError."""
    draft = state / f"{secrets.token_hex(8)}.new"
    try:
        with draft.open("x", encoding="utf-8") as file:
            # The server may be another user. The directory's own mode keeps the rest out.
            os.fchmod(file.fileno(), 0o644)
            file.writelines(f"{url}\n" for url in changed)
            file.flush()
            os.fsync(file.fileno())
        return draft.rename(draft.with_suffix(_SUFFIX))
    except OSError as error:
        raise ErosError(f"cannot leave a notice in {state}: {error.strerror}") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


class NoticeService(TaskService):
    """Hands the URLs of each file to `notify`, and then deletes the file."""

    def __init__(
        self,
        reactor: Reactor,
        state: Path,
        notify: Callable[[Collection[str]], Awaitable[int]],
        tally: Tally,
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        self._reactor, self._state, self._notify, self._tally = reactor, state, notify, tally
        self._warn = ThrottledLog(reactor)

    async def run(self) -> None:
        # The first look is made before the reactor runs, so that no robot gets an old copy ahead of it.
        offload: Offload = execute
        while True:
            try:
                files, changed = await offload(partial(_read_waiting, self._state))
                if files:
                    await self._notify(changed)
                    self._tally.notices["notified"] += len(changed)
                    await in_thread(self._reactor, _remove, files)
            except (ErosError, OSError) as error:
                self._warn("Cannot take a notice", error)
                await sleep(self._reactor, _AFTER_FAULT_SECONDS)
            offload = partial(in_thread, self._reactor)
            await sleep(self._reactor, _POLL_SECONDS)


def _read_waiting(state: Path) -> tuple[list[Path], set[str]]:
    """Some of the files that wait, and their URLs. Raises OSError."""
    files, changed = [], set[str]()
    for name in os.listdir(state):
        if name.endswith(_SUFFIX) and len(changed) < MOST_URLS:
            files.append(state / name)
            changed.update(files[-1].read_text("utf-8", "replace").split())
    return files, changed


def _remove(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
