"""Real programs that tests need."""

import os
import shutil
import socket

import pytest


def program(name, *folders):
    """The path of a program. A test that lacks it is skipped, except in CI, where it fails."""
    found = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"]))
    if not found:
        missing(f"{name} is not installed")
    return found


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
