"""A Chromium process with no network, spoken to by the DevTools protocol over a pair of pipes."""

import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from tempfile import mkdtemp
from typing import Any

from msgspec import json
from twisted.internet.defer import Deferred
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from eros.core.errors import ErosError
from eros.core.text import printable
from eros.runtime.tasks import Reactor, settle

Message = dict[str, Any]

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_COMMANDS, _REPLIES = 3, 4  # Chromium exits when these close, so it cannot outlive us.
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run"),
    # Prefetches, WebSockets and WebRTC escape interception. They meet a proxy that cannot be found.
    *("--proxy-server=http://refused.invalid", "--proxy-bypass-list=<-loopback>"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--webrtc-ip-handling-policy=disable_non_proxied_udp"),
    *("--block-new-web-contents", "--blink-settings=imagesEnabled=false", "--disable-remote-fonts"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
    *("--disable-gpu", "--disable-breakpad", "--mute-audio", "--password-store=basic", "--use-mock-keychain"),
    "--disable-features=HttpsUpgrades,MediaRouter,OptimizationHints,Translate,AutofillServerCommunication"
    # These make new processes, frames or windows for each page, and cost a quarter of its CPU time.
    ",BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess"
    ",PaintHolding,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
)
# The rest of our environment may hold secrets.
_INHERITED = ("PATH", "LANG", "TZ", "LD_LIBRARY_PATH", "XDG_RUNTIME_DIR", "CHROME_DEVEL_SANDBOX")
_AT_LOW_PRIORITY = (
    "import os, sys; from eros.runtime.linux import lower_priority;"
    " lower_priority(); os.execv(sys.argv[1], sys.argv[1:])"
)


class BrowserError(ErosError):
    """A page could not be rendered."""


def find_chromium(given: str | None) -> str:
    if found := next(
        filter(None, map(shutil.which, [os.path.expanduser(given)] if given else _PROGRAMS)), None
    ):
        return found
    raise ErosError(
        f"--render needs Chromium or Chrome, and {f'{given} is no program' if given else 'PATH has neither'}:"
        " install one (apt install chromium, or brew install --cask google-chrome), or name it with --browser"
    )


class DevTools(ProcessProtocol):
    """`on_event` takes the name and parameters of each event. `failure` says why the browser is gone."""

    def __init__(self, reactor: Reactor, program: str, *, low_priority: bool) -> None:
        self.on_event: Callable[[str, Message], object] = lambda name, parameters: None
        self.failure: BrowserError | None = None
        self.ended: Deferred[None] = Deferred()
        self._waiting: dict[int, Deferred[Message]] = {}
        self._numbers = count(1)
        self._received, self._last_words, self._has_spoken = bytearray(), b"", False
        self._home = mkdtemp(prefix="eros-")
        # Chromium refuses to start its sandbox as root.
        argv = [program, *_FLAGS, f"--user-data-dir={self._home}", *["--no-sandbox"] * (os.geteuid() == 0)]
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= {"HOME": self._home, "TMPDIR": self._home}  # So that a kill leaves nothing elsewhere.
        if low_priority:
            argv = [sys.executable, "-P", "-c", _AT_LOW_PRIORITY, *argv]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        pipes = {0: "w", 1: "r", 2: "r", _COMMANDS: "w", _REPLIES: "r"}
        self._process = reactor.spawnProcess(self, argv[0], argv, env=environment, childFDs=pipes)

    @property
    def memory(self) -> dict[int, int]:
        """The resident bytes of each of its processes, by their ids."""
        import psutil  # A crawl that starts no browser does without it.

        sizes = {}
        with suppress(psutil.Error):
            first = psutil.Process(self._process.pid) if self._process.pid else None
            for process in (first, *first.children(recursive=True)) if first else ():
                with suppress(psutil.Error):
                    sizes[process.pid] = process.memory_info().rss
        return sizes

    def send(self, method: str, session: str | None = None, **parameters: object) -> int:
        """For a command whose result is of no interest."""
        command = {"id": (number := next(self._numbers)), "method": method, "params": parameters}
        if not self.failure:
            command |= {"sessionId": session} if session else {}
            self._process.writeToChild(_COMMANDS, json.encode(command) + b"\0")
        return number

    async def call(self, method: str, session: str | None = None, **parameters: object) -> Message:
        """Raises BrowserError."""
        if self.failure:
            raise self.failure
        self._waiting[self.send(method, session, **parameters)] = result = Deferred[Message]()
        return await result

    def kill(self, reason: str) -> None:
        """Whatever is being asked fails for this reason."""
        if not self.failure:
            self.failure = BrowserError(reason)
            for pid in self.memory:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            self._process.loseConnection()
            while self._waiting:
                settle(self._waiting.popitem()[1], self.failure)

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        if childFD != _REPLIES:
            self._last_words = (self._last_words + data)[-1000:]
            return
        self._has_spoken = True
        self._received += data
        if b"\0" in data:
            *messages, self._received = self._received.split(b"\0")
            for message in messages:
                self._dispatch(message)

    def processEnded(self, reason: Failure) -> None:
        said = printable(" ".join(self._last_words.decode(errors="replace").split()))[-300:]
        self.kill("it crashed the browser" if self._has_spoken else f"the browser did not start: {said}")
        shutil.rmtree(self._home, ignore_errors=True)
        self.ended.callback(None)

    def _dispatch(self, text: bytearray) -> None:
        try:
            message = json.decode(text)
        except ValueError:  # A script's strings may hold half of a surrogate pair.
            self.kill("it gave the browser text that is not Unicode")
            return
        if "id" not in message:
            self.on_event(message["method"], message.get("params", {}))
        elif result := self._waiting.pop(message["id"], None):
            error = message.get("error")
            settle(
                result,
                BrowserError(f"the browser failed: {error['message']}") if error else message["result"],
            )
