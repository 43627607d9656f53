"""Giving way to every other process. A worker does this before it imports anything large."""

import os
from contextlib import suppress


def yield_to_everyone() -> None:
    # A sandbox may refuse any one of these; the others still help.
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    with suppress(OSError):
        # SCHED_IDLE ranks us only within our scheduling group, so we make one and rank that too.
        os.setsid()
        with open("/proc/self/autogroup", "w") as group:
            group.write("19")
    import psutil

    with suppress(OSError, psutil.Error):
        psutil.Process().ionice(psutil.IOPRIO_CLASS_IDLE)
