from io import BytesIO

import pytest

from eros.core import url_lists
from eros.core.errors import UsageError
from eros.core.url_lists import read_urls

A, B = "http://a.example/", "https://b.example/x?y=1"
URLS = [f"{A}{number}" for number in range(120)]


def read(text, codec="utf-8", name="urls.txt"):
    return list(read_urls(BytesIO(text.encode(codec)), name))


def read_with_warnings(text, name="urls.csv"):
    warnings = []
    return list(read_urls(BytesIO(text.encode()), name, warn=warnings.append)), warnings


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


@pytest.mark.parametrize(
    "notes",
    [
        ['"Launch\n#news"'],
        ['"Launch\n\n# news\n""Quoted"", too\n"'],
        ['"Heroes: the making'],
        ['"Heroes', '"Villains'],
        ['"Heroes', 'A record of 12"'],
        ['"Heroes', "Plain", '""', '"Quoted, with a comma"'],
        ['"Heroes', '"Two\nlines"'],
        ['"Heroes" at war'],
        ['"'],
        ["#N/A", "#123", "#", "#REF!"],
        ["#123"] * len(URLS),
        ["x" * 140_000],
        ['"' + "A story, long. " * 10_000 + '"'],
        ['"' + "A long story\n" * 11_000 + '"'],
    ],
    ids=lambda notes: repr(notes)[:40],
)
@pytest.mark.parametrize("layout", ["{url}|{note}", "{note}|{url}", "{note}|{url}|{note}"])
@pytest.mark.parametrize(("delimiter", "name"), [(",", "a.csv"), (";", "a.csv"), ("\t", "a.tsv")])
def test_no_other_column_loses_a_row(notes, layout, delimiter, name):
    row = (layout.replace("|", delimiter) + "\n").format
    for heading in ("", row(url="url", note="note")):
        for before in (0, 3, len(URLS) - len(notes)):
            column = ["Note"] * before + notes + ["Note"] * len(URLS)
            text = heading + "".join(row(url=url, note=note) for url, note in zip(URLS, column, strict=False))
            assert read_with_warnings(text, name) == (URLS, [])


@pytest.mark.parametrize(
    "text",
    [
        f"{A},1\n{B},2",
        f"{A};1,5\n{B};2,5",
        f"#1,{A}\nname,url\n2,{B}",
        f"{A},\n{B},2",
        f"{A},Home; sweet home\n{B},2",
        f"{A},Title #1\n{B},Title #2",
        f"Pages to crawl,\n{A},1\n{B},2",
        f'url,title\n"{A},Home\n{B}",Other',
        f'a,url,b\n"Heroes,{A},12"\nx,{B},y',
        f"#id,referrer,url\n#1,{B},{A}\n#2,{A},{B}",
        f'# exported, "by hand\nname,url\nHome,{A}\n# later, perhaps\nOther,{B}',
        f"url,title\n{A},Home\n#{A}old,Old\n# {A}older,Older\n{B},Other",
    ],
)
def test_a_csv_file_gives_its_column_of_urls(text):
    assert read_with_warnings(text) == ([A, B], [])


def test_a_url_may_end_in_a_number_outside_a_table():
    pair = [A + "map/1,2", A + "map/3,4"]
    assert read("\n".join(pair)) == read("\n".join(["url", *pair]), name="a.csv") == pair
    assert read_with_warnings("\n".join(map('"{}"'.format, pair))) == (pair, [])
    assert read(f"{A}p;v=1\n{A}q;v=2", name="a.csv") == [f"{A}p;v=1", f"{A}q;v=2"]


@pytest.mark.parametrize(
    "comment", ["#123", f"# see also, {A}old", f"#1,{A}old", f"#\t{A}old", '# a,"b', "# site, url"]
)
def test_a_comment_in_a_plain_list_is_no_row(comment):
    text = f"{comment}\n{A}1,2\n{comment}\n{B}"
    assert read_with_warnings(text, "urls.txt") == ([A + "1,2", B], [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (f"id,url\n1,{A}\n2,#N/A\n3,\n4\n,\n5,{B}", "line 3 and 2 others: passed over"),
        (f"url,id\n{A},1\n#N/A,2\n{B},3", "line 3: passed over"),
        (f"url,visits\n{A},1\n{B},2\nTotal,3", "line 4: passed over"),
        (f"```text\n{A}\n{B}\n```", "line 1 and 1 other: passed over"),
        (f"{A}\n#N/A\n{B}", "line 2: passed over"),
        (f'url,note\n{A},"See\n{A}x\n{A}y, too"\n{B},', "line 2: a URL within a cell"),
        (f"id,url\n1,{A}\n# 2,{B}", "line 3: read as a row"),
        (f"id,url\n1,{A},2\n2,{B}", "line 2: more cells than headings"),
    ],
)
def test_what_is_not_read_or_is_in_doubt_is_reported(text, warning):
    found, (said,) = read_with_warnings(text)
    assert found == [A, B]
    assert said.startswith(f"urls.csv, {warning}")


def test_a_comma_in_a_csv_file_of_one_column_is_kept_and_reported():
    found, (said,) = read_with_warnings(f"{A}\n{B}\n{A}1,2")
    assert found == [A, B, A + "1,2"]
    assert "line 3: a comma was read as part of the URL" in said


def test_a_second_cell_never_joins_a_url_of_a_plain_list():
    with pytest.raises(UsageError, match="line 3: "):
        read(f"{A}\n{A}\n{B}\tTitle")


def test_lines_are_counted_through_cells_of_several_lines():
    with pytest.raises(UsageError, match="line 5: 'soon'"):
        read(f'url,note\n{A},"a\nb"\n{B},"c\nsoon,d')


@pytest.mark.parametrize("opens_at", [0, 10])
@pytest.mark.parametrize(
    ("titled", "usual"),
    [
        ("{title}, {url}", "{title}, {url}"),
        ("{url}, {title}", "{url}, {title}"),
        ("{url}; {title}", "{url}; {title}"),
        ("{url},{title}", "{url}"),
    ],
)
def test_two_stray_quotes_hide_no_rows_that_are_spaced_or_short(titled, usual, opens_at):
    rows = [usual.format(url=url, title="Disk") for url in URLS]
    for number, title in (opens_at, '"5 disks'), (90, 'Disk of 3"'):
        rows[number] = titled.format(url=URLS[number], title=title)
    assert read_with_warnings("\n".join([titled.format(url="url", title="title"), *rows])) == (URLS, [])


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
def test_rows_may_leave_out_the_cells_after_the_url(delimiter, name):
    rows = [f"url{delimiter}title", *URLS[:-1], f"{URLS[-1]}{delimiter}Last"]
    assert read_with_warnings("\n".join(rows), name) == (URLS, [])
