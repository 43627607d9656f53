"""`eros.get`, `eros.check`, `Reader.search` and `async for`."""

import asyncio

import psutil
import pytest

import eros
from tests.support.web import Site, links, moved, page


@pytest.fixture
def site():
    zoo = page("Zoo", "<p>The walrus eats clams.")
    with Site({"/": page("Home", links("/zoo", "/gone")), "/zoo": zoo, "/old": moved("/zoo")}) as made:
        yield made


def robots():
    return [each for each in psutil.Process().children() if "eros.cli.child" in " ".join(each.cmdline())]


def test_get_gives_the_page_at_the_end_of_the_redirects(site):
    record = eros.get(site.url("/old"), delay=0, words=2, header={"X-Test": "1"})
    assert (record.url, record.text, site.hits[-1].headers["X-Test"]) == (site.url("/zoo"), "The walrus", "1")
    with pytest.raises(eros.ErosError, match="/gone: HTTP 404"):
        eros.get(site.url("/gone"), delay=0)
    with pytest.raises(eros.UsageError, match="words"):
        eros.get(site.url(), words=-1)


def test_check_gives_the_findings_of_a_site_or_a_folder(site, tmp_path):
    (finding,) = eros.check(site.url(), delay=0)
    assert (finding.url, finding.verdict, finding.sources[0].url) == (site.url("/gone"), "broken", site.url())
    (tmp_path / "index.html").write_text(page("Home", links("missing.html")))
    assert [each.verdict for each in eros.check(tmp_path, offline=True)] == ["broken"]
    (tmp_path / "a.md").write_text("\n[B](b.md)")
    (finding,) = eros.check([tmp_path / "a.md"], tmp_path / "*.md", root_dir=tmp_path)
    assert (finding.url, finding.sources[0].line) == (str(tmp_path / "b.md"), 2)


def test_async_for_lets_other_tasks_run_and_the_crawl_can_be_searched(site, tmp_path):
    async def main():
        other = asyncio.create_task(asyncio.sleep(0.01))
        return [(each.title, other.done()) async for each in eros.crawl(site.url(), delay=0, state=tmp_path)]

    assert sorted(asyncio.run(main())) == [("Home", True), ("Zoo", True)]
    with eros.Reader(tmp_path) as crawl:
        assert [(hit.url, hit.title) for hit in crawl.search("walrus")] == [(site.url("/zoo"), "Zoo")]


def test_a_cancelled_task_has_stopped_its_robot(site):
    site.routes["/zoo"] = site.stall()

    async def main():
        async def loop():
            async for _ in eros.crawl(site.url(), delay=0):
                first.set()

        first, task = asyncio.Event(), asyncio.create_task(loop())
        await first.wait()
        assert robots()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not robots()

    asyncio.run(main())


def test_leaving_an_async_loop_stops_the_robot(site):
    site.routes["/zoo"] = site.stall()

    async def main():
        async for each in eros.crawl(site.url(), delay=0):
            title = each.title
            break
        return title

    assert (asyncio.run(main()), robots()) == ("Home", [])
