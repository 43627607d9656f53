"""How quickly search answers on the OpenJDK manual, and how well on the Python manual.

python -m benchmarks.search [--keep DIR]
"""

import argparse
import random
import statistics
import subprocess
import time
import zlib
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import manual
from eros.apps.search.index import index_file, reading_index, update
from eros.apps.search.ranking import ALPHA, search
from eros.core import urls
from eros.core.text import amount
from eros.store.location import Location
from eros.store.reader import reading
from tests.support.daemons import PROGRAMS, Daemons

SAMPLE = 300
# Words that nearly every page has cost the most.
HARD = (
    *("the", "java", "class", "string", "java.lang.Object", "returns the value", '"if and only if"'),
    *("method -static", "list site:127.0.0.1/java.base/"),
)
QUESTIONS = (
    *("how do I read a file line by line", "how to sort a list of objects by a field"),
    *("convert a string to an integer", "what is the difference between a set and a list"),
    *("how to make an http request with a timeout", "how can I format a date in a given time zone"),
    *("wait for all threads in a pool to finish", "get the current time in milliseconds"),
    *("what does the hashCode method return", "how do I create a temporary directory"),
    *("when is a null pointer exception thrown", "generate a secure random number"),
    *("parse an xml document from a string", "which class implements a thread safe queue"),
    *("how do I get the name of a class", "run an external process and read its output"),
    *("how to compare two strings ignoring case", "connect to a database and execute a query"),
    *("load a resource from the class path", "how to split a string with a regular expr"),
)


def crawled(name: str, home: Path) -> Location:
    location = Location(home / name)
    if not location.state.exists():
        with TemporaryDirectory() as work, Daemons(Path(work)) as daemons:
            site = daemons.nginx(manual(name)).url
            server = daemons.server(site, "--root", manual(name))
            where = "--eros", server.url, "--state", location.state
            subprocess.run([PROGRAMS / "eros", "crawl", site, "--delay", "0", *where], check=True)
    return location


def milliseconds(location: Location, query: str) -> float:
    """CPU time: the median of three, each from opening the index to having ten snippets."""
    times = []
    for _ in range(3):
        began = time.process_time()
        with reading_index(location) as index:
            search(index, query)
        times.append(1000 * (time.process_time() - began))
    return statistics.median(times)


def speed(location: Location) -> None:
    index_file(location).unlink(missing_ok=True)
    began = time.process_time()
    update(location)
    took, size = time.process_time() - began, index_file(location).stat().st_size
    with reading(location) as reader:
        keywords = [page.keywords for page in reader.pages()]
    print(f"OpenJDK: {len(keywords):,} pages indexed in {took:.1f} CPU seconds, into {amount(size)}")
    chance = random.Random(1)
    drawn = chance.sample([words for words in keywords if words and len(words) > 2], SAMPLE)
    sampled = [" ".join(chance.sample(words, chance.randint(1, 3))) for words in drawn]
    kinds = {"queries of 1 to 3 keywords of a page": sampled, "questions": QUESTIONS, "hard queries": HARD}
    for kind, queries in kinds.items():
        times = sorted(milliseconds(location, query) for query in queries)
        print(
            f"  {len(times)} {kind}: median {statistics.median(times):.1f} ms,"
            f" 95% within {times[ceil(0.95 * len(times)) - 1]:.1f} ms, slowest {times[-1]:.1f} ms"
        )


def functions(root: Path) -> dict[str, str]:
    """The path of each function's page, from the inventory that Sphinx leaves beside a manual."""
    lines = zlib.decompress((root / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode().splitlines()
    entries = (line.split() for line in lines if " py:function " in line)
    return {name: "/" + urls.without_fragment(place) for name, _, _, place, *_ in entries}


def quality(location: Location) -> None:
    update(location)
    sample = random.Random(1).sample(sorted(functions(manual("python")).items()), SAMPLE)
    print(f"Python: the right page is first, of {SAMPLE} functions")
    with reading_index(location) as index:
        for alpha in 0, ALPHA:
            whole, last = (
                sum(
                    [urls.path(hit.url) for hit in search(index, spelt(name), limit=1, alpha=alpha).hits]
                    == [path]
                    for name, path in sample
                )
                for spelt in (str, lambda name: name.rpartition(".")[2])
            )
            print(f"  alpha {alpha:<3}: {whole} by the whole name (os.path.join), {last} by its end (join)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the crawls here, for the next run")
    with TemporaryDirectory() as work:
        home = parser.parse_args().keep or Path(work)
        speed(crawled("openjdk", home))
        quality(crawled("python", home))


if __name__ == "__main__":
    main()
