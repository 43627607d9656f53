from itertools import product

import pytest

from eros.core import urls
from eros.core.errors import UsageError


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("example.org", "http://example.org/"),
        ("localhost:8000/a#top", "http://localhost:8000/a"),
        ("127.0.0.1:8000", "http://127.0.0.1:8000/"),
        ("[::1]:8000/", "http://[::1]:8000/"),
        (" HTTPS://Example.ORG:443/a/../b ", "https://example.org/b"),
        ("//example.org/a", "http://example.org/a"),
        ("http://bücher.example/año", "http://xn--bcher-kva.example/a%C3%B1o"),
    ],
)
def test_what_people_type_is_understood(text, url):
    assert urls.typed(text) == url


@pytest.mark.parametrize(
    "text", ["http://[bad", "ftp://example.org/", "mailto:a@example.org", "", "two words", "/a/b"]
)
def test_what_is_no_web_url_is_refused_by_name(text):
    with pytest.raises(UsageError, match="not an http or https URL") as refusal:
        urls.typed(text)
    assert text in str(refusal.value)


def test_an_overlong_url_is_refused():
    with pytest.raises(UsageError, match="8192"):
        urls.typed("http://example.org/" + "a" * 9000)


def test_a_url_comes_apart():
    url = "https://ann:p%40ss@[::1]:8443/a/b.HTML?next=/c/d.png"
    assert urls.origin(url) == "https://[::1]:8443"
    assert (urls.host(url), urls.port(url), urls.credentials(url)) == ("::1", 8443, ("ann", "p@ss"))
    assert (urls.target(url), urls.extension(url)) == ("/a/b.HTML?next=/c/d.png", "html")
    assert urls.folder(urls.tidy(url)) == "https://[::1]:8443/a/"
    assert urls.origin("http://a/") == "http://a"


@pytest.mark.parametrize(
    ("target", "tidied"),
    [
        ("/a?utm_source=x&id=1&fbclid=y", "/a?id=1"),
        ("/a;jsessionid=AB12.node2?id=1", "/a?id=1"),
        ("/(S(lit3py55t21z5v55vlm25s55))/a.aspx", "/a.aspx"),
        ("/a?PHPSESSID=1", "/a"),
        ("/a?sid=0123456789abcdef0123456789abcdef&t=1", "/a?t=1"),
        ("/a?sid=42", "/a?sid=42"),
        ("/a?PHPSESSID=1;topic=7;all", "/a?topic=7;all"),
        ("/a?topic=7;PHPSESSID=1&&x", "/a?topic=7&&x"),
        ("/a?b=1&a=2&x&C=N;O=D", "/a?b=1&a=2&x&C=N;O=D"),
        ("/@me?to=a@b", "/@me?to=a@b"),
    ],
)
def test_tidying_drops_noise_and_keeps_meaning(target, tidied):
    assert urls.tidy("http://h" + target) == "http://h" + tidied


def test_a_key_evens_out_only_needless_escapes():
    assert urls.key("http://h/%7eteam/%61%2f%c3%a9?q=%26") == "http://h/~team/a%2F%C3%A9?q=%26"
    assert urls.key("http://h/a%7Cb?tag%5B%5D=%7B1%7D") == urls.key("http://h/a|b?tag[]={1}")
    assert urls.key("http://h/%252F") != urls.key("http://h/%2F")


@pytest.mark.parametrize(
    "root", ["http://a.org", "https://a.org:8", "http://A.org", "http://a.org:80", "http://0x7f.1"]
)
def test_a_url_is_serialized_exactly_when_resolving_leaves_it_alone(root):
    for pieces in product(["", "/", ".", "..", "a", "~_-", "%2e", " ", "é", "\\", "?", "\n"], repeat=3):
        for url in root + "".join(pieces), f"{root}/b/{''.join(pieces)}":
            assert urls.is_serialized(url) == (urls.resolve(url, url) == url), url
