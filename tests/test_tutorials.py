"""Types each tutorial's commands into one shell, and compares their output with what the tutorial shows."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from shutil import copytree

import pytest

from tests.support.daemons import PROGRAMS, listening, until
from tests.support.parts import free_port, program

ROOT = Path(__file__).parent.parent
CONSOLE = re.compile(r"^```console\n(.*?)^```$", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.MULTILINE)


def steps(tutorial):
    """Each command, with the output that is shown for it."""
    found = STEP.findall("".join(CONSOLE.findall(tutorial)))
    return [(command.replace("\n> ", "\n").strip(), shown) for command, shown in found]


def matches(shown, printed):
    """A line of just `...` stands for any lines. Elsewhere `...` stands for any part of one line."""
    pattern = "".join(
        r"(?:.*\n)*" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch(pattern, printed))


class Reader:
    """A checkout, a home folder and a shell, in which free ports stand in for the tutorial's."""

    def __init__(self, home):
        self.home = home
        self.ports = {"8000": free_port(), "2180": free_port(), "2100": free_port(socket.SOCK_DGRAM)}
        checkout = home / "checkout"
        for folder in "examples/tutorial", "etc/nginx":
            copytree(ROOT / folder, checkout / folder)
        for path in checkout.rglob("*.conf"):
            path.write_text(self.with_free_ports(path.read_text()))
        self.shell = subprocess.Popen(
            ["bash"],
            stdin=subprocess.PIPE,
            text=True,
            cwd=checkout,
            env={"HOME": str(home), "PATH": f"{PROGRAMS}:{os.environ['PATH']}:/usr/sbin"},
            start_new_session=True,
        )

    def with_free_ports(self, text):
        return re.sub(rf"\b({'|'.join(self.ports)})\b", lambda port: str(self.ports[port[0]]), text)

    def run(self, command):
        """The exit status and the output."""
        status, output = self.home / "status", self.home / "output"
        status.write_text("")
        output.unlink(missing_ok=True)  # A daemon may still have the last one open.
        script = f"(exit $last); {{ {command}\n}} < /dev/null > ~/output 2>&1; last=$?; echo $last > ~/status"
        print(script, file=self.shell.stdin, flush=True)
        return int(until(status.read_text, 60)), output.read_text()

    def is_serving(self):
        return any(listening(self.ports[port], "tcp") for port in ("8000", "2180"))

    def leave(self):
        for pidfile in self.home.glob("*/*.pid"):
            with suppress(FileNotFoundError, ProcessLookupError):
                os.kill(int(pidfile.read_text()), signal.SIGKILL)
        os.killpg(self.shell.pid, signal.SIGKILL)
        self.shell.communicate()


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    reader.leave()


@pytest.mark.parametrize(
    ("name", "needs"), [("tutorial-crawl.md", []), ("tutorial-serve.md", ["nginx", "curl"])]
)
def test_a_tutorial_prints_what_it_shows(name, needs, reader):
    """Every command must succeed, unless the next one shows its status."""
    for needed in needs:
        program(needed)
    tutorial = reader.with_free_ports((ROOT / "docs" / name).read_text())
    assert set(re.findall(r"://([^/:\"'\s]+)", tutorial)) == {"127.0.0.1"}
    typed = steps(tutorial)
    assert len(typed) == tutorial.count("\n$ ") > 0

    for (command, shown), (following, _) in zip(typed, [*typed[1:], ("", "")], strict=True):
        status, printed = reader.run(command)
        assert matches(shown, printed), f"$ {command}\n{printed}"
        assert status == 0 or following == "echo $?", command
        if command.endswith("&"):
            until(reader.is_serving)

    until(lambda: not reader.is_serving())  # The last step stops all that the tutorial started.


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("3 pages in ... s.\ndone\n", True),
        ("...\ndone\n", True),
        ("4 pages in ... s.\ndone\n", False),
        ("3 pages...\n", False),
        ("", False),
    ],
)
def test_only_dots_stand_for_other_output(shown, expected):
    assert matches(shown, "3 pages in 0.6 s.\ndone\n") is expected
