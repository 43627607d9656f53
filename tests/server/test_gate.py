import os

import pytest
from twisted.internet.defer import CancelledError, Deferred

from eros.server.gate import Gate, Idleness

HERTZ = os.sysconf("SC_CLK_TCK")
WORKER = 77


def states(gate, samples):
    return [gate.observe(idle) or gate.is_open for idle in samples]


def test_one_sample_moves_the_gate_neither_way():
    assert states(Gate(50), [1, 0, 1, 1, 0, 1, 0, 0]) == [False] * 3 + [True] * 4 + [False]


def test_the_gate_does_not_flap_around_its_threshold():
    assert states(Gate(50), [0.45, 0.45, 0.5, 0.5, 0.45, 0.45]) == [False] * 3 + [True] * 3


def test_a_threshold_of_zero_never_closes():
    assert states(Gate(0), [0, 0, 0]) == [True] * 3


@pytest.mark.parametrize(("samples", "slowdown"), [([], 1), ([1, 1], 1), ([0.7, 0.9], 1.95), ([0, 0], 8)])
def test_pauses_grow_as_the_machine_gets_busy(samples, slowdown):
    states(gate := Gate(50), samples)
    assert gate.slowdown == pytest.approx(slowdown, abs=0.01)


def test_all_who_still_wait_are_woken():
    gate = Gate(50)
    gone, *waiting = (Deferred.fromCoroutine(gate.opened()) for _ in range(3))
    gone.addErrback(lambda failure: failure.trap(CancelledError)).cancel()
    assert not any(each.called for each in waiting)
    states(gate, [1, 1])
    assert all(each.called for each in waiting)


class Machine:
    """The files of a machine with four cores, after so many seconds and CPU seconds."""

    def __init__(self, root, quota="max"):
        self.root = root
        self.write("proc/self/cgroup", "0::/web.slice/eros.service\n")
        self.write("sys/fs/cgroup/web.slice/cpu.max", f"{quota} 100000\n")
        self.after(0)
        self.idleness = Idleness(lambda: [WORKER], root, lambda: self.seconds)

    def after(self, seconds, others=0, neighbours=0, server=0, worker=0, ended_workers=0, disk=0):
        self.seconds = seconds
        group = neighbours + server + (worker or 0) + ended_workers
        busy = others + group
        self.write("proc/stat", f"cpu  {ticks(busy, 0, 0, 4 * seconds - busy - disk, disk, 0, 0, 0, 9, 9)}\n")
        self.write("sys/fs/cgroup/web.slice/cpu.stat", f"usage_usec {round(group * 1e6)}\nuser_usec 1\n")
        for process, used in (("self", (server, 0, ended_workers, 0)), (WORKER, (worker or 0, 0, 0, 0))):
            self.write(f"proc/{process}/stat", f"1 (a) b) S {'0 ' * 10}{ticks(*used)} 20 0\n")
        if worker is None:
            (self.root / f"proc/{WORKER}/stat").unlink()
        return self

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)


def ticks(*seconds):
    return " ".join(str(round(each * HERTZ)) for each in seconds)


def test_our_own_work_and_waits_for_the_disk_count_as_idle(tmp_path):
    machine = Machine(tmp_path).after(1, others=1, server=0.5, worker=1, disk=1)
    assert machine.idleness() == pytest.approx(0.75)


def test_a_worker_that_exits_changes_nothing(tmp_path):
    machine = Machine(tmp_path)
    machine.after(1, worker=1).idleness()
    assert machine.after(2, others=2, worker=None, ended_workers=1).idleness() == pytest.approx(0.5)


def test_a_used_up_quota_is_busy_though_the_host_is_not(tmp_path):
    machine = Machine(tmp_path, quota=100_000).after(1, neighbours=0.8, worker=0.2)
    assert machine.idleness() == pytest.approx(0.2)


def test_a_busy_host_is_busy_though_our_quota_is_unused(tmp_path):
    assert Machine(tmp_path, quota=100_000).after(1, others=4).idleness() == pytest.approx(0)
