"""Printing to a pipe that is not being read."""

import os
import re

from eros.runtime import output


def test_lines_wait_in_order_up_to_a_limit_and_the_rest_are_counted():
    lines = [f"{number:999}\n" for number in range(3000)]
    ours, theirs = os.pipe()
    with open(ours) as reader, open(theirs, "w") as pipe:
        stream = output.queued(pipe)
        stream.writelines(lines)
        read = []
        while not (line := reader.readline()).startswith("eros:"):
            read.append(line)
        stream.write("after\n")
        assert reader.readline() == "after\n"
    assert read == lines[: len(read)]
    assert len(read) >= output.BACKLOG_BYTES // 1000
    assert len(read) + int(re.sub(r"\D", "", line)) == len(lines)


def test_only_the_latest_progress_line_waits():
    ours, theirs = os.pipe()
    with open(ours, newline="\n") as reader, open(theirs, "w") as pipe:
        stream = output.queued(pipe)
        stream.writelines(["x" * 500_000 + "\n", "\r1", "\r2", "\r3", " done\n"])
        reader.readline()
        assert reader.readline() == "\r3 done\n"
