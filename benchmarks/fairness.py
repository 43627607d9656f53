"""The share of a bottleneck that a pull takes beside one TCP download."""

import random
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread

from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import DIRECT, Lab, crawl_command
from benchmarks.path import SITE, NetworkPath
from eros.core.limits import MIB

MEGABITS = 20
# Seconds of round trip and of queue: a queue of one round trip, a short one, and a bloated one.
PATHS = ((0.02, 0.02), (0.05, 0.01), (0.02, 0.2))
CONTROLS = ("cubic", "bbr")
SETTLING, SECONDS = 3, 8

_TEXTS = 16


def measure(lab: Lab) -> Iterator[Figure]:
    site, root = f"http://{SITE}/", heavy_site(lab.folder())
    path = lab.enter_context(NetworkPath())
    with path.at(path.site):
        lab.web_server(root, f"listen {SITE}:80;")
        # With room for the parcels that each killed robot leaves behind.
        room = "--max-outbox", "100", "--max-sender-outbox", "100"
        server = lab.sidecar(site, root, "--interface", SITE, *room)
    options = "--eros", f"udp://{SITE}:{server.port}", "--type", "T", "--words", "0"
    with path.at(path.robot):
        lab.crawl(site, *options)
    for round_trip, queue in PATHS:
        path.round_trip = round_trip
        path.narrow(MEGABITS, queue)
        for control in CONTROLS:
            with path.at(path.robot):
                robot = lab.start(*crawl_command(site, lab.folder(), *options), env=DIRECT)
            download = Download(path, control)
            time.sleep(SETTLING)
            before = _pulled(robot.process.pid), download.received
            time.sleep(SECONDS)
            if robot.process.poll() is not None:
                raise Unmeasurable(f"the robot ended too soon: {robot.log}")
            ours, theirs = _pulled(robot.process.pid) - before[0], download.received - before[1]
            robot.kill()
            download.close()
            if ours < theirs / 100:
                raise Unmeasurable("the robot hardly pulled at all, which would pass for fairness")
            name = f"Share beside {control}, {round_trip * 1000:g} ms round trip, {queue * 1000:g} ms queue"
            detail = f"{ours * 8e-6 / SECONDS:.1f} Mbit/s beside {theirs * 8e-6 / SECONDS:.1f}"
            yield Figure(name, 100 * ours / (ours + theirs), 50, detail, unit="%", ceiling=True)


def heavy_site(root: Path) -> Path:
    """Pages that do not compress, so that a robot is pulling nearly all the time."""
    chance = random.Random(1)
    for number in range(_TEXTS):
        noise = chance.randbytes(2 * MIB).hex()
        (root / f"{number}.html").write_text(f"<title>{number}</title><p>Page {number}<!--{noise}-->")
    (root / "index.html").write_text(
        "".join(f"<a href={number}.html>{number}</a>" for number in range(_TEXTS))
    )
    return root


def _pulled(pid: int) -> int:
    """Bytes of the datagrams that have reached this process's namespace, taking each to be a full one."""
    rows = Path(f"/proc/{pid}/net/snmp").read_text().splitlines()
    names, values = (row.split() for row in rows if row.startswith("Udp:"))
    return 1200 * int(values[names.index("InDatagrams")])


class Download:
    """An endless TCP flow from the site to the robot."""

    def __init__(self, path: NetworkPath, control: str) -> None:
        self.received = 0
        with path.at(path.site):
            listener = socket.create_server((SITE, 0))
        with listener, path.at(path.robot):
            try:
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, control.encode())
            except FileNotFoundError:
                raise Unmeasurable(f"this kernel's TCP has no {control}") from None
            self._receiver = socket.create_connection(listener.getsockname())
            self._sender = listener.accept()[0]
        for end in self._send, self._receive:
            Thread(target=end, daemon=True).start()

    def close(self) -> None:
        self._receiver.shutdown(socket.SHUT_RDWR)

    def _send(self) -> None:
        with self._sender, suppress(OSError):
            while True:
                self._sender.sendall(bytes(MIB))

    def _receive(self) -> None:
        with self._receiver, suppress(OSError):
            while data := self._receiver.recv(MIB):
                self.received += len(data)
