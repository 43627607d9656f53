"""`twistd eros-server` as a real process, on real sockets."""

import os
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from eros.cli.server_status import describe, metrics
from eros.client import Order, UDPClient
from eros.core.addresses import Address
from eros.protocol.discovery import Offer
from eros.protocol.messages import Ask, Token, decode, encode, new_id
from eros.protocol.requests import Request
from eros.runtime.state import is_claimed
from eros.runtime.udp import listen
from eros.server.status import read_status
from eros.store.location import Location
from tests.support.daemons import PROGRAMS, until
from tests.support.parts import free_port

SITE = "https://site.test"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "www").mkdir()
    (tmp_path / "www/index.html").write_text("<title>Walrus</title><p>It eats clams. <a href=b.html>B</a>")
    return tmp_path / "www"


@pytest.fixture
def person():
    with socket.socket(type=socket.SOCK_DGRAM) as made:
        made.bind(("127.0.0.1", 0))
        made.settimeout(30)
        yield made


def type_line(person, port):
    person.sendto(b"u#127.0.0.1:%d /index.html L 0 0 00\n" % person.getsockname()[1], ("127.0.0.1", port))


async def test_the_logged_line_is_all_that_a_robot_needs_and_status_tells_of_it(daemons, root, reactor):
    server = daemons.server(SITE, "--root", root)
    offer = Offer.parse(server.log.partition("Eros: ")[2])
    port = listen(reactor, 0, "127.0.0.1")
    order = Order.new(Address("127.0.0.1", offer.port), offer.key, Request(SITE, "tusk", urls=(SITE + "/",)))
    (record,) = (await UDPClient(reactor, port).ask(order)).records
    port.close()
    assert record.title == "Walrus"

    until(lambda: read_status(server.state).page_bytes)
    status = read_status(server.state)
    assert (status.running, status.robots_line, status.key) == (True, f"Eros: {offer}", offer.key)
    assert (status.requests, status.page_bytes) == ({"tusk": 1}, (root / "index.html").stat().st_size)
    assert "requests    1 tusk\n" in describe(status)
    scraped = text_string_to_metric_families(metrics(status))
    samples = {sample.name: sample for family in scraped for sample in family.samples}
    assert samples["eros_server_sent_bytes_total"].value == status.bytes_sent > 0
    assert samples["eros_server_requests_total"].labels == {"site": SITE, "robot": "tusk"}

    assert server.stop() == -signal.SIGTERM
    assert (read_status(server.state).running, read_status(server.state).requests) == (False, {"tusk": 1})
    assert "Traceback" not in server.log
    assert (server.state / "key").stat().st_mode & 0o077 == 0


def test_the_worker_has_the_lowest_priority_by_default(daemons, root, person):
    server = daemons.twistd("eros-server", "--site", SITE, "--root", root, "--idle", 0)
    server.wait_for(lambda: "Eros: " in server.log)
    type_line(person, server.port)
    (worker,) = until(psutil.Process(server.process.pid).children)
    assert until(lambda: os.sched_getscheduler(worker.pid)) == os.SCHED_IDLE


def test_a_queued_request_survives_kill_9(daemons, root, person):
    server = daemons.server(SITE, "--root", root, "--idle", "100")
    type_line(person, server.port)  # The gate starts closed, and needs a second of utter idleness to open.
    with closing(sqlite3.connect(server.state / "queue.db")) as queue:
        until(lambda: queue.execute("SELECT * FROM requests").fetchall())
    server.kill()
    assert read_status(server.state).queued == 1
    daemons.server(SITE, "--root", root, port=server.port, state=server.state)
    assert person.recv(2000) == b"LINKS https://site.test/index.html\nhttps://site.test/b.html\n"


def test_a_server_in_the_background_answers(daemons, root, person, tmp_path):
    port, pidfile = free_port(socket.SOCK_DGRAM), tmp_path / "pid"
    options = "--site", SITE, "--root", root, "--interface", "127.0.0.1", "--port", port, "--idle", 0
    state = tmp_path / "state"
    starter = daemons.start(
        PROGRAMS / "twistd", "--pidfile", pidfile, "eros-server", *options, "--state", state
    )
    assert starter.process.wait(30) == 0, starter.log
    try:
        type_line(person, port)
        assert person.recv(2000).startswith(b"LINKS")
    finally:
        os.kill(int(pidfile.read_text()), signal.SIGTERM)
    until(lambda: not is_claimed(state))


def test_replies_come_from_the_address_that_was_asked(daemons, root, person):
    server = daemons.server(SITE, "--root", root, "--interface", "0.0.0.0", "--allow", "127.0.0.0/8")
    person.sendto(encode(Ask(new_id())), ("127.0.0.2", server.port))
    reply, source = person.recvfrom(2000)
    assert (type(decode(reply)), source) == (Token, ("127.0.0.2", server.port))
    line = b"u#127.0.0.1:%d /index.html L 0 0 00" % person.getsockname()[1]
    person.sendto(line, ("127.0.0.3", server.port))
    assert person.recvfrom(2000)[1] == ("127.0.0.3", server.port)


@pytest.mark.parametrize(
    ("mistake", "cause", "status"),
    [
        (["--root", "absent"], "absent", 2),
        (["--idle", "lots"], "--idle", 2),
        (["--port", "{taken}"], "cannot listen on UDP port {taken}", 1),
    ],
)
def test_a_mistake_gets_one_line(root, person, tmp_path, mistake, cause, status):
    taken = person.getsockname()[1]
    command = [PROGRAMS / "twistd", "-n", "--pidfile=", "eros-server", "--site", SITE, "--root", root]
    command += ["--interface", "127.0.0.1", "--port", "0", *(word.format(taken=taken) for word in mistake)]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    (line,) = (run.stdout + run.stderr).splitlines()
    assert cause.format(taken=taken) in line
    assert run.returncode == status


def test_the_state_of_a_crawl_is_left_alone(root, tmp_path):
    Location(state := tmp_path / "eros-state").open().close()
    command = [PROGRAMS / "twistd", "-n", "--pidfile=", "eros-server", "--site", SITE, "--root", root]
    command += ["--interface", "127.0.0.1", "--port", "0"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (run.returncode, "eros-state holds the state of a crawl" in run.stderr) == (1, True)
    assert [file.name for file in state.iterdir()] == ["robot.db"]


def test_a_mistake_in_the_background_is_named_without_a_traceback(tmp_path):
    command = [PROGRAMS / "twistd", "eros-server", "--site", SITE, "--root", "absent"]
    command += ["--interface", "127.0.0.1", "--port", "0"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert (run.returncode, "--root absent is not a folder" in run.stderr) == (1, True)
    until(lambda: "is not a folder" in (tmp_path / "twistd.log").read_text())
    assert "Traceback" not in (tmp_path / "twistd.log").read_text()
