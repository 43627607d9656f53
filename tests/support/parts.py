"""Real programs that tests need."""

import os
import shutil
import socket

import pytest

# Arguments that keep Chromium from every host but our own.
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def program(name, *folders):
    """The path of a program. A test that lacks it is skipped, except in CI, where it fails."""
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"]))
    if not found:
        missing(f"{name} is not installed")
    return found


def heeding_permissions():
    """What goes before a command, so that a read-only folder is one to it, even if we are root."""
    return [] if os.geteuid() else [program("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-all"]


def make_read_only(folder):
    for path in *folder.iterdir(), folder:
        path.chmod(path.stat().st_mode & 0o555)


def make_writable(folder):
    for path in folder, *folder.iterdir():
        path.chmod(path.stat().st_mode | 0o200)


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
