"""Whatever befalls a site and its server, a robot that follows the feed holds what a fresh read gives."""

import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from msgspec.structs import replace

from eros.server.catalog import catalog, selection
from eros.server.walk import files
from tests.support.publisher import SITE, PublisherHarness, write
from tests.support.web import links, page

NAMES = ["index.html", "a.html", "b.html", "c.html", "d/index.html", "d/e.html"]
names = st.sampled_from(NAMES)
readers = st.sampled_from(["A", "T"])


def pages(reader):
    """Size and time may lag, by design."""
    return {
        url: replace(each, size=None, modified=None, headers=None)
        for url, each in reader.held.items()
        if each.hash
    }


class Feed(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.patches = [
            patch.multiple(selection, FIRST_BYTES=1, FULL_BYTES=1500),
            patch.object(files.Files, "batch", 2),
        ]
        for each in self.patches:
            each.start()
        self.root = write(self.home / "www", {"robots.txt": ""})
        for name in NAMES:
            self.edit(name, 0, NAMES[1:3] if name == "index.html" else NAMES[3:])
        self.served = PublisherHarness(self.root, self.home / "state")
        self.readers = {kind: self.served.reader(type=kind) for kind in "AT"}
        self.served.feed()
        self.restart(backup=True)
        for reader in self.readers.values():
            reader.read()

    def teardown(self):
        try:
            for kind in self.readers:
                self.refresh(kind)
        finally:
            self.served.stop()
            for each in self.patches:
                each.stop()
            shutil.rmtree(self.home)

    @rule(name=names, version=st.integers(0, 2), linked=st.lists(names, max_size=3))
    def edit(self, name, version, linked):
        html = page(f"{name} {version}", links(*(f"/{each}" for each in linked)))
        write(self.root, {name: html})

    @rule()
    def rebuild_with_new_footers(self):
        for file in self.root.rglob("*.html"):
            file.write_text(file.read_text() + "<footer>Built again</footer>")

    @rule(name=names)
    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)

    @rule(name=names)
    def a_trusted_robot_names_a_page(self, name):
        self.served.named(f"/{name}")

    @rule(seconds=st.sampled_from([0.06, 0.11, 0.16, 5]))
    def another_robot_starts_a_pass(self, seconds):
        self.served.turn(self.served.reader().request, self.served.now())
        self.served.wait(seconds)

    @rule(backup=st.booleans())
    def restart(self, backup):
        self.served.stop()
        if backup:
            self.backup = (self.served.state / catalog.FILE).read_bytes()
        self.served.start()

    @rule(kind=st.sampled_from(["restore", "lose", "month", "rules"]), name=names)
    def upset(self, kind, name):
        """One rule for all that may cause a reset, since a reset hides the faults before it."""
        if kind == "rules":
            write(self.root, {"robots.txt": f"User-agent: *\nDisallow: /{name}"})
        elif kind == "month":
            self.served.wait(catalog.TOMBSTONE_SECONDS + 1)
        else:
            self.replace_catalog(self.backup if kind == "restore" else b"")

    def replace_catalog(self, data):
        self.served.stop()
        (self.served.state / catalog.FILE).write_bytes(data)
        self.served.start()

    @rule(kind=readers)
    def take_one_parcel(self, kind):
        self.readers[kind].take()

    @rule(kind=readers)
    def refresh(self, kind):
        reader = self.readers[kind]
        if reader.heads and reader.heads[-1].end == "more":
            reader.read()  # The end of an earlier read may be as old as its start.
        reader.read()
        fresh = PublisherHarness(self.root, Path(tempfile.mkdtemp(dir=self.home)))
        (newcomer := fresh.reader(type=kind)).read()
        fresh.stop()
        assert pages(reader) == pages(newcomer)
        assert {url: reader.held.get(url) for url, each in newcomer.held.items() if not each.hash} == {
            url: each for url, each in newcomer.held.items() if not each.hash
        }
        assert f"{SITE}/" in reader.held


TestFeed = Feed.TestCase
TestFeed.settings = settings(max_examples=15, stateful_step_count=20)
