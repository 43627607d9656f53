"""The systemd units and configuration files in etc/."""

import os
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from eros.core.configuration import read
from eros.robot.options import DaemonOptions
from eros.server.options import ServerOptions
from tests.support.daemons import PROGRAMS, Daemons, listening
from tests.support.parts import free_port, program

ETC = Path(__file__).parent.parent / "etc"
UNITS = sorted(unit.name for unit in ETC.glob("*.service"))


def installed(unit, home):
    """The unit, with our own folders in place of the system's."""
    text = (ETC / unit).read_text().replace("/opt/eros/bin", str(PROGRAMS)).replace("/etc/eros", str(home))
    (home / unit).write_text(text)
    return home / unit


def analyze(*arguments):
    run = subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_understands_every_line(unit, tmp_path):
    analyze("verify", "--recursive-errors=no", installed(unit, tmp_path))


@pytest.mark.parametrize("unit", UNITS)
def test_the_drop_in_for_rendering_fits_and_gives_little_away(unit, tmp_path):
    (tmp_path / f"{unit}.d").mkdir()
    (tmp_path / f"{unit}.d/render.conf").write_text((ETC / "render.conf").read_text())
    analyze("verify", "--recursive-errors=no", installed(unit, tmp_path))
    analyze("security", "--offline=true", "--threshold=25", tmp_path / unit)


@pytest.mark.parametrize("unit", UNITS)
def test_exposure_is_at_most_2(unit):
    analyze("security", "--offline=true", "--threshold=20", ETC / unit)


@pytest.mark.parametrize("unit", UNITS)
def test_its_own_command_starts_reports_ready_logs_for_journald_and_stops(unit, tmp_path):
    (line,) = re.findall(r"^ExecStart=(.*)", installed(unit, tmp_path).read_text(), re.MULTILINE)
    command = shlex.split(line.replace("%S", str(tmp_path)).replace("%i", "blog"))
    port = free_port(socket.SOCK_DGRAM)
    config = (ETC / ("robot.toml" if "robot" in unit else "server.toml")).read_text()
    config = config.replace("https://www.example.org", "http://127.0.0.1:9").replace(
        "/var/www/html", str(ETC)
    )
    Path(command[command.index("--config") + 1]).write_text(
        f'{config}port = {port}\ninterface = "127.0.0.1"\n'
    )

    with Daemons(tmp_path) as daemons, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0eros-test-{port}")
        systemd.settimeout(30)
        environment = os.environ | {"NOTIFY_SOCKET": f"@eros-test-{port}", "JOURNAL_STREAM": "1:1"}
        daemon = daemons.start(*command, env=environment)
        daemon.wait_for(lambda: listening(port, "udp"))
        assert systemd.recv(100) == b"READY=1"
        assert daemon.stop() in (0, -signal.SIGTERM)
    assert [line for line in daemon.log.splitlines() if not line.startswith("<6>")] == []
    assert "robot" in unit or "Eros: udp://" in daemon.log


@pytest.mark.parametrize("name", ["server", "robot"])
def test_every_commented_setting_is_one_that_works(name, tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    for credential in re.findall(
        r"^#LoadCredential=(.*):", (ETC / "eros-robot.service").read_text(), re.MULTILINE
    ):
        (tmp_path / credential).write_text("example.org\tFALSE\t/\tTRUE\t0\tsid\t1\n")
    config = tmp_path / "config.toml"
    config.write_text(re.sub(r"^#(?=\w)", "", (ETC / f"{name}.toml").read_text(), flags=re.MULTILINE))
    assert len(read({"server": ServerOptions, "robot": DaemonOptions}[name], {"config": config}).given) > 10
