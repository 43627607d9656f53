import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eros.core.robots import ROBOTS_BYTES, Robots


def allows(text, path, agent="eros"):
    return Robots.parse(text.encode()).allows("http://example.org" + path, agent)


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow:", "/a", True),
        ("Disallow: /a", "/ab", False),
        ("Disallow: /a", "/A", True),
        ("Disallow: /a\nAllow: /a/b", "/a/b/c", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b/c", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow: /d/\nAllow: /d/index.html", "/d/", False),
        ("Disallow: /*.bak$", "/x.bak.bak", False),
        ("Disallow: /*.bak$", "/x.bak?v=1", True),
        ("Disallow: /a$", "/a$b", True),
        ("Disallow: /a$", "/a#part", False),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /*?", "/a?", False),
        ("Disallow: /a%2Ab", "/a*b", False),
        ("Disallow: /a%2Ab", "/axb", True),
        ("Disallow: /niño", "/ni%c3%b1o", False),
        ("Disallow: /%7ejoe", "/~joe", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /my page", "/my%20page", False),
        ("  DISALLOW\t: /a # staff", "/a", False),
        ("Disallow /a", "/a", False),
        ("Disallow: /", "/robots.txt", True),
    ],
)
def test_the_longest_matching_rule_decides(rules, path, allowed):
    assert allows(f"User-agent: *\n{rules}", path) is allowed


@given(st.text("ab*", max_size=7), st.booleans(), st.text("ab", max_size=8))
def test_wildcards_match_as_a_regular_expression_would(pattern, anchored, path):
    pattern += "$" * anchored
    matches = re.match(pattern.replace("*", ".*"), path)
    assert allows(f"User-agent: *\nDisallow: /{pattern}", f"/{path}") is (matches is None)


def test_a_rule_that_would_make_a_regular_expression_backtrack_for_ever_is_answered():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 1000 + "*b$", "/" + "a" * 8000)


def test_a_url_that_would_take_too_long_to_judge_is_disallowed():
    text = "User-agent: *\n" + "".join(f"Disallow: /*x{number}\n" for number in range(5000))
    assert allows(text, "/" + "a" * 2000)
    assert not allows(text, "/" + "a" * 8000)


@pytest.mark.parametrize(
    ("name", "ours"),
    [("EROS", True), ("eros/1.0", True), ("er", False), ("eros-news", False), ("eros2", False), ("", False)],
)
def test_a_group_is_ours_only_if_it_names_our_whole_token(name, ours):
    text = f"User-agent: *\nDisallow: /all\nUser-agent: {name}\nDisallow: /named"
    assert (allows(text, "/all"), allows(text, "/named")) == (ours, not ours)


def test_all_groups_that_name_us_apply_together():
    text = "User-agent: eros\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: eros\nDisallow: /c"
    assert [allows(text, path) for path in ("/a", "/b", "/c")] == [False, True, False]


def test_the_rules_for_everyone_can_be_asked_for():
    text = "User-agent: eros\nDisallow:\nUser-agent: *\nDisallow: /"
    assert (allows(text, "/"), allows(text, "/", "*")) == (True, False)


@pytest.mark.parametrize("line", ["Eros: udp://example.org", "Sitemap: /map.xml", "Crawl-delay: 1", ""])
def test_other_lines_do_not_split_a_group(line):
    assert not allows(f"User-agent: eros\n{line}\nUser-agent: other\n{line}\nDisallow: /", "/a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    robots = Robots.parse(f"User-agent: *{newline}Disallow: /é{newline}".encode(encoding))
    assert not robots.allows("http://example.org/%C3%A9", "eros")


def test_a_stray_byte_costs_no_other_line():
    robots = Robots.parse(b"# caf\xe9\n" + "User-agent: *\nDisallow: /é".encode())
    assert not robots.allows("http://example.org/%C3%A9", "eros")


@pytest.mark.parametrize(
    ("value", "delay"), [("0.6", 0.6), (".5", 0.5), ("10 seconds", 10), ("-1", None), ("nan", None)]
)
def test_crawl_delay_is_a_number_of_seconds(value, delay):
    assert Robots.parse(f"User-agent: *\nCrawl-delay: {value}".encode()).crawl_delay("eros") == delay


def test_a_crawl_delay_is_for_the_names_just_above_it():
    robots = Robots.parse(b"User-agent: slow\nCrawl-delay: 60\n\nUser-agent: *\nCrawl-delay: 2\nDisallow:")
    assert (robots.crawl_delay("slow"), robots.crawl_delay("eros")) == (60, 2)


def test_sitemaps_and_offers_are_listed_once_each():
    robots = Robots.parse(b"Sitemap: http://a/1\neros: udp://a:1/K # door\nSITEMAP: /2\nSitemap: http://a/1")
    assert (robots.sitemaps, robots.offers) == (("http://a/1", "/2"), ("udp://a:1/K",))


def test_the_hash_of_the_rules_changes_with_the_rules_alone():
    rules = Robots.parse(b"User-agent: *\nDisallow: /a").rules
    assert Robots.parse(b"# new\nEros: udp://a\nuser-agent: *\nDisallow: /a\nCrawl-delay: 1").rules == rules
    assert Robots.parse(b"User-agent: *\nDisallow: /b").rules != rules
    assert Robots.parse(b"User-agent: x\nDisallow: /a").rules != rules


def test_a_rule_that_the_size_limit_cuts_is_dropped():
    start, kept = "User-agent: *\nDisallow: /\n", "\nAllow: /p"
    assert not allows(start.ljust(ROBOTS_BYTES - len(kept), "#") + kept + "ublic", "/private")


@given(
    st.lists(st.sampled_from([b"User-agent:", b"Allow:", b"Eros:", b"*", b"$", b"%", b"\xff", b"\n", b"\0"]))
)
def test_junk_that_disallows_nothing_allows_everything(pieces):
    assert Robots.parse(b"".join(pieces)).allows("http://example.org/", "eros")
