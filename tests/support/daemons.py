"""Real daemons on loopback: nginx and the twistd plugins. Import the `daemons` fixture to use them."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from tests.support.parts import free_port, program

PROGRAMS = Path(sys.executable).parent


def until(probe, seconds=30):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


def listening(port, protocol):
    tables = [Path("/proc/net", protocol + version) for version in ("", "6")]
    rows = [row.split() for table in tables if table.exists() for row in table.read_text().splitlines()[1:]]
    return any(row[1].endswith(f":{port:04X}") and (protocol == "udp" or row[3] == "0A") for row in rows)


class Daemon:
    """A process that a test started. Those that serve also have `port`, `url` and `state`."""

    def __init__(self, argv, log, **options):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [str(word) for word in argv],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, probe):
        until(lambda: probe() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop(self):
        """SIGTERM, as systemd would; returns the exit status."""
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        """SIGKILL. Its workers exit when their input closes."""
        self.process.kill()
        self.process.wait()


class Daemons(ExitStack):
    """Starts processes, and kills them all on leaving."""

    def __init__(self, home):
        super().__init__()
        self._home = home
        self._numbers = count()

    def start(self, *argv, **options):
        daemon = Daemon(argv, self._path("log"), cwd=self._home, **options)
        self.callback(daemon.kill)
        return daemon

    def nginx(self, root, extra="", http=""):
        """Serves a folder. `extra` goes in the server block, `http` before it. `hits()` lists the targets."""
        port, home = free_port(), self._path("nginx")
        home.mkdir()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (home / "conf").write_text(f"""
            daemon off; master_process off; pid {home}/pid; events {{}}
            http {{
                include /etc/nginx/mime.types; default_type application/octet-stream; gzip on;
                {"".join(f"{kind}_temp_path {home};" for kind in kinds)}
                log_format hits "$request_length $bytes_sent $request_uri";
                access_log {home}/hits hits; {http}
                server {{ listen 127.0.0.1:{port}; root {root}; {extra} }}
            }}""")
        nginx = self.start(program("nginx"), "-e", "stderr", "-c", home / "conf")
        nginx.wait_for(lambda: listening(port, "tcp"))
        nginx.port, nginx.url = port, f"http://127.0.0.1:{port}/"

        def log():
            return [line.split(" ", 2) for line in (home / "hits").read_text().splitlines()]

        nginx.hits = lambda: [target for _, _, target in log()]
        nginx.bytes_moved = lambda: sum(int(received) + int(sent) for received, sent, _ in log())
        return nginx

    def twistd(self, plugin, *arguments, port=None, state=None):
        port, state = port or free_port(socket.SOCK_DGRAM), state or self._path("state")
        where = "--interface", "127.0.0.1", "--port", port, "--state", state
        daemon = self.start(PROGRAMS / "twistd", "-n", "--pidfile=", plugin, *where, *arguments)
        daemon.wait_for(lambda: listening(port, "udp"))
        daemon.port, daemon.url, daemon.state = port, f"udp://127.0.0.1:{port}", state
        return daemon

    def server(self, site, *arguments, **where):
        """`twistd eros-server`. Unless told otherwise, it does not give way to the other tests."""
        eager = "--idle", "0", "--priority", "normal"
        server = self.twistd("eros-server", "--site", site, *eager, *arguments, **where)
        server.wait_for(lambda: "Eros: " in server.log)
        return server

    def _path(self, kind):
        return self._home / f"{kind}-{next(self._numbers)}"


@pytest.fixture
def daemons(tmp_path_factory):
    with Daemons(tmp_path_factory.mktemp("daemons")) as made:
        yield made
