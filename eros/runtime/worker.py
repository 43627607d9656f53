"""A worker process: runs the jobs on its standard input, until that closes. It imports no Twisted."""

import gc
import os
import pickle
import signal
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from eros.core.errors import ErosError
from eros.core.limits import GC_THRESHOLD, MIB
from eros.core.steps import Steps, as_steps, together
from eros.runtime.linux import grow_pipe, limit_memory, reuse_memory

LENGTH = struct.Struct("!I")
JOBS_DESCRIPTOR = 0
RESULTS_DESCRIPTOR = 3  # Not the standard output, where a library might print.
# Dense markup takes some 40 times its size to parse.
JOB_MEMORY = 2048 * MIB


class WorkerDied(ErosError):
    """A job crashed its worker, or ran out of time or memory."""


def frame(value: object) -> bytes:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(data)) + data


def main(memory: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches us too; the parent decides.
    limit_memory(memory)
    reuse_memory()
    gc.set_threshold(GC_THRESHOLD)
    for pipe in JOBS_DESCRIPTOR, RESULTS_DESCRIPTOR:
        grow_pipe(pipe, MIB)  # Most frames then pass without either process waiting for the other.
    with (
        suppress(ConnectionError),
        open(JOBS_DESCRIPTOR, "rb") as jobs,
        open(RESULTS_DESCRIPTOR, "wb") as results,
    ):
        os.environ.update(_receive(jobs) or {})
        while batch := _receive(jobs):
            results.write(frame(together([_outcome(*job, is_alone=len(batch) == 1) for job in batch])))
            results.flush()


def _receive(jobs: BinaryIO) -> Any:
    head = jobs.read(LENGTH.size)
    return pickle.loads(jobs.read(*LENGTH.unpack(head))) if len(head) == LENGTH.size else None


def _outcome(
    function: Callable[..., object], arguments: tuple[object, ...], seconds: float, *, is_alone: bool
) -> Steps[object]:
    try:
        # Its signal kills, even inside a C library. The pool then tries each job of the batch alone.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        return (yield from as_steps(function(*arguments)))
    except ErosError as error:
        return error.with_traceback(None)  # Its frames may hold a whole tree.
    except MemoryError:
        if not is_alone:  # The others may hold what it lacks, so it too is a case for trying each alone.
            os._exit(1)
        return WorkerDied("needs too much memory to read")
    except Exception as error:
        import traceback

        failure = WorkerDied(f"could not be read: {type(error).__name__}: {error}"[:200])
        failure.add_note(traceback.format_exc())
        return failure
