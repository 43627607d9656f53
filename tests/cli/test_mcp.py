"""`eros mcp`, asked by the SDK's own client."""

import asyncio
import re
from datetime import UTC, datetime

import pytest

from eros.apps import agents
from eros.apps.search.searching import search_crawl
from eros.core.errors import ErosError
from eros.store.location import Location
from tests.support.daemons import PROGRAMS
from tests.support.robot import eros
from tests.support.web import Site, links, moved, page, prose

mcp = pytest.importorskip("mcp")

READING = {"search": "query limit", "read": "url max_characters part", "changes": "since limit"}
CODE = "\n".join(f"feed(walrus, {number})" for number in range(40))
ZOO = f"""<title>Zoo</title><h1>Zoo</h1><p>{prose("zoo")}
<h2 id=walrus>Walrus</h2><p>The walrus eats <b>clams</b>.<h3 id=feeding>Feeding</h3><pre>{CODE}</pre>
<h2 id=seal>Seal</h2><p>The seal eats fish. {prose("seal")}"""


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    routes = {
        "/": page("Home", links("/zoo", "/old", "/news", "/to-zoo")),
        "/zoo": ZOO,
        "/to-zoo": moved("/zoo"),
    }
    with Site(routes | {"/old": page("Old"), "/news": page("News")}) as site:
        eros("crawl", site.url(), "--delay", 0, "--markdown", "--state", state)
        between = datetime.now(UTC).isoformat()
        site.routes |= {"/old": None, "/news": page("Later news", links("/new")), "/new": page("New")}
        eros("crawl", "--refresh", "--delay", 0, "--state", state)
        yield site, state, between


def ask(state, *calls, options=()):
    """The arguments of each tool, and the result of each call."""

    async def session():
        arguments = ["mcp", "--state", str(state), *options]
        async with mcp.Client(
            mcp.StdioServerParameters(command=str(PROGRAMS / "eros"), args=arguments)
        ) as client:
            tools = (await client.list_tools()).tools
            names = {tool.name: " ".join(tool.input_schema["properties"]) for tool in tools}
            return names, [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


def test_an_agent_searches_reads_and_asks_what_changed_without_a_request(crawled):
    site, state, between = crawled
    site.hits.clear()
    names, (found, section, changed, unknown) = ask(
        state,
        ("search", {"query": "walrus clams"}),
        ("read", {"url": site.url("/to-zoo#walrus")}),
        ("changes", {"since": between}),
        ("read", {"url": site.url("/elsewhere")}),
    )
    assert (names, site.hits) == (READING, [])
    assert found.structured_content["hits"][0]["section"] == site.url("/zoo#walrus")
    markdown = section.content[0].text.partition("\n\n")[2]
    assert markdown == f"## Walrus\n\nThe walrus eats **clams**.\n\n### Feeding\n\n```\n{CODE}\n```"
    assert {(each["url"], each["change"]) for each in changed.structured_content["changes"]} == {
        (site.url("/old"), "gone"),
        (site.url("/news"), "changed"),
        (site.url("/new"), "new"),
    }
    assert (unknown.is_error, "the crawl has not met" in unknown.content[0].text) == (True, True)


def test_a_long_page_comes_in_parts_that_fit_and_lose_nothing(crawled):
    site, state, _ = crawled

    def read(part):
        return agents.read(Location(state), site.url("/zoo"), 500, part).partition("\n\n")

    count = int(read(1)[0].partition("part: 1 of ")[2].split()[0])
    parts = [read(part)[2] for part in range(1, count + 1)]
    assert all(len(part) <= 500 and part.count("```") % 2 == 0 for part in parts)
    assert all(line in "\n".join(parts) for line in [*CODE.splitlines(), "The seal eats fish."])
    assert "sections: #walrus #feeding #seal" in read(1)[0]
    with pytest.raises(ErosError, match=f"it has {count}"):
        read(count + 1)


@pytest.mark.parametrize("options", [[], ["--markdown"]])
def test_a_hits_link_gives_the_part_with_its_match(tmp_path, options):
    entries = "".join(f"<dt>option_{n}<dd><p>Sets <b>dial{n}x</b> - {prose(n, 90)}." for n in range(12))
    routes = {
        "/": page("Home", links("/options", "/plain", "/odd")),
        "/options": page("Options", f"<h2 id=all>All</h2><dl>{entries}</dl><h2 id=end>End</h2><p>Finale."),
        "/plain": page("Plain", f"<h2 id=a>One</h2><p>{prose('one', 400)}<h2>Two</h2><p>A lemur leaps."),
        "/odd": page("Odd", f"<p>{prose('odd', 400)}<h2 id=/pets>Pets</h2><p>A ferret hides."),
    }
    with Site(routes) as site:
        eros("crawl", site.url(), "--delay", 0, "--state", tmp_path, *options)
    location = Location(tmp_path)
    for word in "dial10x", "lemur", "ferret":
        (hit,) = search_crawl(location, word).hits
        head, _, markdown = agents.read(location, hit.link, 1000, None).partition("\n\n")
        assert word in markdown
        assert head.startswith(f"url: {hit.section}\n")
        assert "note:" not in head


def test_an_agents_url_is_trusted_as_a_link_is(crawled, tmp_path):
    site, state, _ = crawled
    site.routes |= {"/more/": page("More", links("a")), "/more/a": page("More of it")}
    (secrets := tmp_path / "urls.txt").write_text(site.url())
    with Site({"/": page("Private")}) as private:
        names, (fetched, added, *refused) = ask(
            state,
            ("fetch", {"url": site.url("/more/a")}),
            ("crawl", {"url": site.url("/more/")}),
            ("fetch", {"url": private.url()}),
            ("crawl", {"url": private.url()}),
            ("fetch", {"url": secrets.as_uri()}),
            ("fetch", {"url": site.url().replace("//", "//name:password@")}),
            ("fetch", {"url": site.url("/zoo")}),
            options=["--allow-crawl", "--delay", "0", "--exclude", "*/zoo"],
        )
    assert names == READING | {"fetch": "url max_characters part", "crawl": "url max_pages"}
    assert "title: More of it" in fetched.content[0].text
    assert added.structured_content["new_pages"] == 2
    assert ([each.is_error for each in refused], private.hits) == ([True] * 5, [])


def test_it_needs_a_crawl_and_takes_no_credentials(tmp_path):
    assert "there is no crawl" in eros("mcp", "--state", tmp_path, status=1).stderr
    offered = eros("mcp", "--help").stdout
    assert "--contact" in offered
    assert not re.search("--(auth|header|cookies|login|eros) ", offered)
