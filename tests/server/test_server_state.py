import sqlite3
from contextlib import closing
from ipaddress import ip_network
from pathlib import Path

import click
import pytest
from msgspec.structs import replace

from eros.core.errors import ErosError
from eros.server.options import ServerOptions
from eros.server.status import Status, StatusFile, read_status
from eros.server.udp.keys import load_key
from eros.server.udp.queue import open_queue
from eros.server.udp.quotas import Limits
from tests.support.robot import parse


def parsed(*arguments):
    return parse("--site", "site.test", *arguments, kind=ServerOptions)


@pytest.mark.parametrize(
    ("arguments", "trusted"),
    [
        ([], [True, False]),
        (["--trust", "none"], [False, False]),
        (["--trust", "10.1.2.3/8"], [False, True]),
        (["--trust", "::1, 10.0.0.0/8", "--trust", "127.0.0.1"], [True, True]),
    ],
)
def test_trust_takes_the_place_of_loopback(arguments, trusted):
    assert [parsed(*arguments).access.trusts(host) for host in ("127.0.0.1", "10.0.0.1")] == trusted


def test_a_file_may_trust_nobody_and_name_the_home_folder(tmp_path):
    (config := tmp_path / "server.toml").write_text('trust = []\nstate = "~/state"')
    options = parsed("--config", str(config))
    assert (options.access.trusted, options.state) == ((), Path.home() / "state")


def test_each_limit_has_a_flag():
    options = parsed("--max-queue", "5", "--max-sender-megabytes", "7", "--allow", "fd00::/8")
    assert options.limits == Limits(queue=5, sender_megabytes=7)
    assert options.access.allowed == (ip_network("fd00::/8"),)


@pytest.mark.parametrize(
    "mistake",
    [
        "--idle=101",
        "--idle=nan",
        "--rescan=-1",
        "--allow=none",
        "--allow=",
        "--root=",
        "--max-queue=0",
        "--interface=eth0",
    ],
)
def test_a_senseless_value_is_refused_by_its_option_s_name(mistake):
    with pytest.raises(click.BadParameter) as raised:
        parsed(mistake)
    assert mistake.partition("=")[0] in raised.value.format_message()


@pytest.mark.parametrize("damage", [b"", b"\xff", b'{"secret": "a", "public": "b"}'])
def test_a_damaged_key_is_named_and_left_alone(tmp_path, damage):
    (tmp_path / "key").write_bytes(damage)
    with pytest.raises(ErosError, match="key is damaged"):
        load_key(tmp_path)
    assert (tmp_path / "key").read_bytes() == damage


def test_a_newer_queue_is_refused_by_name(tmp_path):
    open_queue(tmp_path)[0].close()
    with closing(sqlite3.connect(tmp_path / "queue.db")) as queue:
        queue.execute("PRAGMA user_version = 99")
    with pytest.raises(ErosError, match=r"queue\.db .* version 99"):
        open_queue(tmp_path)


def test_a_damaged_status_is_named(tmp_path):
    (tmp_path / "server.json").write_text("{")
    with pytest.raises(ErosError, match=r"server\.json is damaged"):
        read_status(tmp_path)


async def test_the_status_is_written_only_when_it_has_changed(tmp_path, reactor):
    status = Status(site="s", key="k", robots_line="l", gate_open=True, queued=0, parcels=0)
    file, path = StatusFile(reactor, tmp_path), tmp_path / "server.json"
    await file.write(status)
    path.unlink()
    await file.write(status)
    assert not path.exists()
    await file.write(replace(status, queued=1))
    assert b'"queued":1' in path.read_bytes()
