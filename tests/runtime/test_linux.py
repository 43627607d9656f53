import fcntl
import os
import struct

import pytest

from eros.core.errors import ErosError
from eros.runtime import linux
from eros.runtime.state import claim, is_claimed


@pytest.mark.parametrize(("quota", "cores"), [("max", 24), ("50000", 1), ("1050000", 11), ("6400000", 24)])
def test_the_cores_are_the_fewer_of_the_affinity_and_the_quota(tmp_path, monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(24)))
    assert linux.cores(tmp_path) == 24
    files = {"proc/self/cgroup": "0::/jobs/crawl\n", "sys/fs/cgroup/jobs/cpu.max": f"{quota} 100000\n"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(content)
    assert linux.cores(tmp_path) == cores


def test_the_lock_of_the_first_release_is_seen(tmp_path):
    with (tmp_path / "lock").open("ab") as lock:
        fcntl.fcntl(lock, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
        assert is_claimed(tmp_path)
        with pytest.raises(ErosError, match="is in use"):
            claim(tmp_path)


def test_elsewhere_a_look_at_the_lock_does_not_turn_its_owner_away(tmp_path, monkeypatch):
    monkeypatch.setattr(linux, "IS_LINUX", False)
    looker, flock = (tmp_path / "lock").open("ab"), fcntl.flock
    flock(looker, fcntl.LOCK_SH)

    def flock_until_the_look_ends(file, how):
        try:
            flock(file, how)
        except BlockingIOError:
            looker.close()
            raise

    monkeypatch.setattr(fcntl, "flock", flock_until_the_look_ends)
    with claim(tmp_path):
        assert looker.closed
        assert is_claimed(tmp_path)
