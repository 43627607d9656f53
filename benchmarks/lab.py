"""Sites, servers and robots as real processes, and what they cost."""

import os
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import psutil

from benchmarks.figures import Unmeasurable
from eros.store.location import Location
from eros.store.reader import reading
from tests.support.daemons import PROGRAMS, Daemon, Daemons
from tests.support.parts import program

SUMMARIES = ("--keywords", "20", "--words", "50", "--parts", "title")
DIRECT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}

_LONGEST_RUN = 900
_WATCH_SECONDS = 0.2


class Run(NamedTuple):
    """A command that has ended.

    `cpu` is user and system time, its children's included; `written` is in bytes.
    """

    cpu: float
    seconds: float
    folder: Path
    written: int

    def pages(self, via: str) -> list[str]:
        return crawled_pages(self.folder, via)


def crawled_pages(state: Path, via: str) -> list[str]:
    """The URLs of a crawl's pages, which must all have come by this door."""
    with reading(Location(state)) as reader:
        doors = {page.url: page.via for page in reader.pages()}
    if set(doors.values()) != {via}:
        raise Unmeasurable(f"the crawl's {len(doors)} pages did not all come by {via}")
    return list(doors)


class Lab(Daemons):
    def folder(self) -> Path:
        return Path(mkdtemp(dir=self._home))

    def web_server(self, root: Path, extra: str = "") -> Daemon:
        return self.nginx(root, f"gzip_comp_level 6; keepalive_requests 1000000; {extra}")

    def sidecar(self, site: str, root: Path, *options: str) -> Daemon:
        """Unless told otherwise it reads the site once, however long the first robot takes."""
        return self.server(site, "--root", root, "--rescan", "3600", *options)

    def publish(self, site: str, root: Path, **watching: object) -> Run:
        """Writes the feed as files, and offers it in robots.txt."""
        (root / "robots.txt").write_text(f"User-agent: *\nDisallow:\n\n# Eros: {site}eros/index.json\n")
        return self.run(PROGRAMS / "eros", "publish", root, "--site", site, **watching)

    def crawl(self, site: str, *options: str, state: Path | None = None, **watching: object) -> Run:
        folder = state or self.folder()
        return self.run(*crawl_command(site, folder, *options), folder=folder, **watching)

    def wget2(self, pages: list[str]) -> Run:
        """Only downloads, on 8 connections, and need not even find the pages."""
        listed = self.folder() / "list"
        listed.write_text("\n".join(pages))
        alone = "--no-config", "--no-hsts", "--no-ocsp", "--quiet", "--force-directories"
        run = self.run(program("wget2"), *alone, "--max-threads=8", "--input-file", listed)
        same_job("wget2", len(list(run.folder.rglob("*.html"))), len(pages))
        return run

    def run(
        self,
        *argv: object,
        folder: Path | None = None,
        watch: Callable[[int], object] = lambda pid: None,
        status: int = 0,
    ) -> Run:
        """`watch` is called with the process id, a few times a second."""
        folder, log = folder or self.folder(), self.folder() / "log"
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        with log.open("wb") as output:
            process = subprocess.Popen(map(str, argv), cwd=folder, env=DIRECT, stdout=output, stderr=output)
        self.callback(process.kill)
        while process.poll() is None and time.monotonic() < began + _LONGEST_RUN:
            watch(process.pid)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_WATCH_SECONDS)
        if process.returncode != status:
            raise Unmeasurable(f"{argv[0]} ended with {process.returncode}: {log.read_text()[-500:]}")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Run(spent, time.monotonic() - began, folder, 512 * (after.ru_oublock - before.ru_oublock))


@contextmanager
def one_core() -> Iterator[None]:
    """Holds whatever is started meanwhile to the lowest-numbered core.

    A virtual machine's cores may be two threads of one. A side that has several processes then slows itself
    down, and is charged up to half as much CPU time again for the same work.
    """
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def crawl_command(site: str, state: Path, *options: str) -> tuple[object, ...]:
    return PROGRAMS / "eros", "crawl", site + "index.html", "--delay", "0", "--state", state, *options


def door(server: Daemon, by_way_of: str | None = None) -> tuple[str, str]:
    """The option that sends a robot to this server, with its key, so that all is sealed."""
    key = re.search(r"Eros: udp://\S+/(\S+)", server.log)[1]
    return "--eros", f"{by_way_of or server.url}/{key}"


def cpu(daemon: Daemon) -> float:
    """So far, with that of its workers, present and past."""
    return sum(_each(daemon.process.pid, lambda process: sum(process.cpu_times()[:4])))


def memory(pid: int) -> int:
    """The resident bytes of a process and its workers."""
    return sum(_each(pid, lambda process: process.memory_info().rss))


def same_job(name: str, done: int, pages: int) -> None:
    """Crawlers differ a little on what is a page: a duplicate, a stub that redirects, a text file."""
    if done < 0.95 * pages:
        raise Unmeasurable(f"{name} got {done:,} pages of {pages:,}")


def _each(pid: int, read: Callable[[psutil.Process], float]) -> list:
    values = []
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in parent, *parent.children(recursive=True):
            values.append(read(process))
    return values
