from io import BytesIO

import pytest

from eros.core import url_lists
from eros.core.errors import UsageError
from eros.core.url_lists import read_urls

A, B = "http://a.example/", "https://b.example/x?y=1"


def read(text, codec="utf-8"):
    return list(read_urls(BytesIO(text.encode(codec)), "urls.txt"))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_and_line_ends_make_no_difference(codec, newline):
    lines = [A, "", "# added on Monday, twice", f"  {B} ", "http://a.example/año"]
    assert read(newline.join(lines), codec) == [A, B, "http://a.example/a%C3%B1o"]


@pytest.mark.parametrize(
    "text",
    [
        f'"{A}"\n"{B}"',
        f"'{A}',\n'{B}',",
        f"<{A}>\n“{B}”",
        f"a.example\n{B}#top",
        f"{A}  # home, sweet home\n{B}\t# other",
        f"\t{A}\n{B}\n",
        f"URL\n{A}\n{B}",
        f"Exported on Monday\n\nstart_url\n{A}\n{B}",
        f"{A},,\n,,\n{B},,",
        f'name,url\n"Home, sweet\nhome",{A}\nNone yet,\nOther,{B}',
        f"name,url\nNone yet,\nHome,{A}\nOther,{B}",
        f"Adresse;Größe\n{A};1,5\n{B};2",
        f"sep=;\nPages to crawl;\n;\nurl;title\n{A};Home\n{B};Other",
        f"{A}\tHome\n{B}\tOther",
        f"{A},Home page\n{B},Other page",
        f"Home,{A}\nOther,{B}",
        f"#,file,link\n1,a.html,{A}\n# later\n2,b.html,{B}",
        f"referrer,url\n{B},{A}\n{A},{B}",
    ],
)
def test_a_list_is_read_however_it_was_laid_out(text):
    assert read(text) == [A, B]


@pytest.mark.parametrize("url", [A + "map/1,2", A + "p;v=1", A + "it's'", A + "web/http://b.example/"])
def test_punctuation_in_a_url_is_kept(url):
    assert read(f"{url}\n{url}") == read(f"url\n{url}\n{url}") == [url, url]


@pytest.mark.parametrize("host", ["localhost", "intranet:8080", "127.0.0.1:81", "[::1]:81", "www.a.example"])
def test_a_host_needs_no_scheme(host):
    assert read(f"{host}/docs") == [f"http://{host}/docs"]


@pytest.mark.parametrize(
    "line", ["hello", "not a url", "ftp://a.example/", "/docs/", "http://[", "me@a.example", f"{A} {B}"]
)
@pytest.mark.parametrize("before", [0, 2])
def test_a_line_that_is_no_url_is_named(line, before):
    with pytest.raises(UsageError, match=rf"^urls\.txt, line {before + 1}: "):
        read(f"{A}\n" * before + f"{line}\n{B}")


def test_a_bad_cell_is_named_even_in_the_first_row():
    with pytest.raises(UsageError, match="line 2: 'soon'"):
        read(f"name,url\nHome,soon\nOther,{B}")


def test_two_columns_of_urls_are_not_guessed_between():
    with pytest.raises(UsageError, match="line 2: several columns"):
        read(f"from,to\n{A},{B}")


def test_an_error_shows_no_password_and_no_control_character():
    with pytest.raises(UsageError) as refusal:
        read("ftp://me:secret@a.example/\x1b[2J")
    assert "secret" not in str(refusal.value)
    assert "\x1b" not in str(refusal.value)


def test_a_workbook_is_refused_as_no_text():
    with pytest.raises(UsageError, match="not a text file"):
        list(read_urls(BytesIO(b"PK\x03\x04\x14\x00\x06\x00"), "urls.xlsx"))


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_list_of_many_blocks_reads_like_a_short_one(monkeypatch, codec):
    monkeypatch.setattr(url_lists, "MIB", 33)
    text = "".join(f"{A}año/{number}\r\n" for number in range(100))
    assert read(text, codec) == [f"{A}a%C3%B1o/{number}" for number in range(100)]
    with pytest.raises(UsageError, match="line 101"):
        read(text + "no URL", codec)


def test_an_empty_list_has_no_urls():
    assert read("") == read("# none\n\n") == read("url\n") == read("name,url\n") == []


def test_a_list_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(url_lists, "LIST_BYTES", 10)
    with pytest.raises(UsageError, match="larger than"):
        read(A)
