"""Whatever befalls a site, its server, the network and the robot, a refreshed store equals a fresh crawl."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from eros.server.catalog import selection
from eros.store.location import Location
from tests.support.publisher import write
from tests.support.simulated import World
from tests.support.web import Reply, links, page

SITE = "http://site.test"
NAMES = ["a.html", "b.html", "c.html", "d/e.html", "d/f.html"]
names = st.sampled_from(NAMES)


class Refresh(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.root = self.home / "www"
        self.small_parcels = patch.multiple(selection, FIRST_BYTES=1, FULL_BYTES=1500)
        self.small_parcels.start()
        self.world = None

    @initialize(seed=st.integers(0, 99), loss=st.sampled_from([0, 0.15]))
    def crawl(self, seed, loss):
        self.world = World(self.home, seed=seed, loss=loss, repeat=0.05, delay=0.02, jitter=0.03)
        for name in ["index.html", *NAMES]:
            self.edit(name, 0, NAMES[:2] if name == "index.html" else NAMES[2:4])
            self.world.web.routes[f"{SITE}/{name.removeprefix('index.html')}"] = partial(self.by_http, name)
        self.world.serve(SITE, self.root)
        self.world.crawl(f"{SITE}/")

    def teardown(self):
        try:
            if self.world:
                self.refresh(())
                self.world.close()
        finally:
            self.small_parcels.stop()
            shutil.rmtree(self.home)

    def by_http(self, name):
        file = self.root / name
        return file.read_text() if file.exists() else Reply(status=404)

    @rule(
        name=st.sampled_from(["index.html", *NAMES]),
        version=st.integers(0, 2),
        linked=st.lists(names, max_size=3),
    )
    def edit(self, name, version, linked):
        write(self.root, {name: page(f"{name} {version}", links(*(f"/{each}" for each in linked)))})

    @rule(name=names)
    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)

    @rule(lose_state=st.booleans())
    def restart_the_server(self, lose_state):
        self.world.stop_server()
        if lose_state:
            shutil.rmtree(self.home / "server")
        self.world.serve(SITE, self.root)

    @rule(seconds=st.floats(1, 2.5))
    def stop_the_robot_midway(self, seconds):
        self.world.begin("--refresh")
        self.world.run(seconds)
        self.world.stop()

    @rule(options=st.sampled_from([(), ("--no-eros",), ("--max-pages", 99)]))
    def refresh(self, options):
        self.world.crawl("--refresh", *options)
        held, own = self.pages(), self.world.location
        self.world.location = Location(Path(tempfile.mkdtemp(dir=self.home)))
        self.world.crawl(f"{SITE}/", "--no-eros")
        fresh, self.world.location = self.pages(), own
        assert {url: held.get(url) for url in fresh} == fresh
        # A page that no link reaches any more is kept too, for as long as it is there, and as it is now.
        for url in held.keys() - fresh.keys():
            assert f"<title>{held[url].title}<" in str(self.by_http(url.removeprefix(f"{SITE}/")))

    def pages(self):
        with self.world.reading() as reader:
            doorless = dict.fromkeys(["via", "fetched_at", "modified"])
            return {record.url: replace(record, **doorless) for record in reader.pages()}


TestRefresh = Refresh.TestCase
TestRefresh.settings = settings(max_examples=20, stateful_step_count=12)
