import re

from tests.support.robot import eros
from tests.support.web import Site, links, page


def figures(output, label):
    return [
        line.removeprefix(f"  {label}").split()
        for line in output.splitlines()
        if line.startswith(f"  {label}")
    ]


def test_without_a_folder_it_shows_savings_on_pydocs_pages():
    output = eros("demo").stdout
    first, again = figures(output, "new or changed pages")
    assert len(set(first)) == 1
    assert int(first[0]) > 36
    assert again == ["1"] * 4
    assert int(figures(output, "web server requests")[0][0]) < int(first[0]) + 5
    assert len(re.findall("x fewer", output)) == 6
    assert re.search('via +"eros"', output)


def test_a_folder_is_neither_written_to_nor_followed_off_the_site(tmp_path):
    def snapshot():
        return {path: (path.lstat().st_mtime_ns, path.read_bytes()) for path in tmp_path.iterdir()}

    with Site(host="127.0.0.2") as elsewhere:
        (tmp_path / "real.html").write_text(
            page("Real", "<h1>Real</h1>" + links(elsewhere.url(), "moved.html"))
        )
        (tmp_path / "moved.html").write_text(f'<meta http-equiv=refresh content="0;url={elsewhere.url()}">')
        (tmp_path / "index.html").symlink_to(tmp_path / "real.html")
        (tmp_path / "robots.txt").write_text(
            f"User-agent: *\rCrawl-delay: 600\rSitemap: {elsewhere.url('/map.xml')}", "utf-16"
        )
        before = snapshot()
        output = eros("demo", tmp_path).stdout
    assert figures(output, "new or changed pages") == [["1"] * 4] * 2
    assert snapshot() == before
    assert not elsewhere.hits


def test_a_folder_with_nothing_to_crawl_is_named(tmp_path):
    assert "no index.html" in eros("demo", tmp_path, status=2).stderr
    (tmp_path / "index.html").write_text(page("Home"))
    (tmp_path / "robots.txt").write_text("User-agent: *\nDisallow: /")
    assert "robots.txt disallows it" in eros("demo", tmp_path, status=1).stderr
