import os

import pytest

from tests.support.postgres import PASSWORD
from tests.support.robot import eros
from tests.support.web import Site, links, page, prose


def test_every_command_works_on_a_database_and_leaves_the_state_directory_alone(database, tmp_path):
    routes = {
        "/": page("Home", links("/a", "/b")),
        "/a": page("Walrus", prose(2)),
        "/b": page("B", links("/a")),
    }

    def run(*arguments):
        cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        done = eros(*arguments, env=os.environ | cache | {"EROS_DATABASE": database}, cwd=tmp_path)
        assert PASSWORD not in done.stdout + done.stderr
        return done

    with Site(routes) as site:
        run("add", site.url())
        run("crawl", "--delay", 0)
    assert not (tmp_path / "eros-state").exists()
    assert len(run("export").json) == run("status", "--json").json[0]["pages"] == 3
    assert "depth 1" in run("why", site.url("/a")).stdout
    assert run("search", "walrus", "--json").json[0]["url"] == site.url("/a")
    assert run("graph", "rank", "--json").json[0]["url"] == site.url("/a")
    assert run("stats", "--json").json


def test_a_state_that_is_typed_overrules_the_database_of_a_file(database, tmp_path):
    (config := tmp_path / "robot.toml").write_text(f'database = "{database}"')
    assert "no crawl in postgresql://eros@127.0.0.1" in eros("status", "--config", config, status=1).stderr
    assert "no crawl in here" in eros("status", "--config", config, "--state", "here", status=1).stderr
    assert PASSWORD not in eros("status", "--config", config, "--help").stdout


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("postgresql://eros:secret@{}/postgres", 1, "password authentication failed"),
        ("postgresql://eros@{}/postgres?password=secret", 1, "password authentication failed"),
        ("postgresql://eros:secret%zz@{}/postgres", 2, "no escape"),
        ("postgresql://eros:a@secret@{}/postgres", 2, "write @ as %40"),
        ("postgresql://eros:a/secret@{}/postgres", 2, "/ as %2F"),
        ("mysql://eros:secret@{}/postgres", 2, "takes postgresql://"),
    ],
)
def test_a_bad_url_gets_one_line_without_its_password(postgres, url, status, cause):
    said = eros("status", "--database", url.format(f"127.0.0.1:{postgres.port}"), status=status).stderr
    assert cause in said
    assert "secret" not in said
    assert said.count("\n") == 1


def test_a_url_that_lacks_its_option_is_quoted_without_its_password():
    said = eros("status", "postgresql://eros:secret@127.0.0.1/crawl", status=2).stderr
    assert "(postgresql://eros@127.0.0.1/crawl)" in said
