import re
import unicodedata
from itertools import product
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from eros.apps.export.names import document_name, ending_for, file_name
from eros.core import urls

AWKWARD = (
    "x X x. x~ x.html X.html x.HTML x.html.md x.md x~.html _index _index.html index.html .x con con.html -x "
    "é e%CC%81 %C3%89 a%2Fb a%2F..%2F.. a-b %00 %5C ~ ? x? x?y x?Y x.html?y deep"
)
SEGMENTS = ["", "l" * 300, "l" * 301, "検" * 100, *AWKWARD.split()]
SITES = [
    "http://h",
    "https://h",
    "https://h:80",
    "http://h:443",
    "https://h.",
    "https://http+h",
    "http://[::1]",
]


def every_url():
    paths = ["/".join(parts) for depth in (1, 2) for parts in product(SEGMENTS, repeat=depth)]
    paths += [f"{'folder/' * 200}{last}" for last in ("x", "a/x", "b/x", "")]
    written = [f"https://h/{path}" for path in paths] + [site + "/x" for site in SITES]
    return {urls.key(urls.typed(url)) for url in written}


def test_no_two_urls_share_a_name_and_no_file_is_where_a_folder_must_be():
    for naming, ending in (file_name, ".md"), (document_name, ".html"):
        names = [unicodedata.normalize("NFD", naming(url, ending)).casefold() for url in every_url()]
        folders = {str(folder) for name in names for folder in Path(name).parents}
        assert len(set(names)) == len(names) > 1000
        assert folders.isdisjoint(names)


@given(st.lists(st.sampled_from([*SEGMENTS, "..", "%2e%2e"]) | st.text(), max_size=12))
def test_every_name_is_one_that_any_file_system_takes(segments):
    url = urls.without_fragment(urls.resolve("https://h/", "https://h/" + "/".join(segments)))
    for name in file_name(url, ".md"), document_name(url, ".html"):
        assert len(name.encode()) < 900
        for part in name.split("/"):
            assert re.fullmatch(r"\w[\w.~+-]*(?<!\.)", part)
            assert len(part.encode()) < 255
            assert part.partition(".")[0] != "con"


def test_spellings_of_one_url_share_its_name():
    assert file_name("https://h/%61%c3%a9", ".md") == file_name("https://h/a%C3%A9", ".md")


def test_a_document_ends_as_its_type_does():
    assert ending_for("https://h/a.php", "text/html") == ".html"
    assert ending_for("https://h/a.jpeg", "image/jpeg") == ".jpeg"
    assert ending_for("https://h/a.jpg", "image/png") == ".png"
    assert ending_for("https://h/a.woff2", "application/octet-stream") == ".woff2"
    assert ending_for("https://h/a.exe", "application/x-msdownload") == ".bin"


def test_the_names_in_the_manual_are_right():
    manual = (Path(__file__).parents[3] / "docs/exports.md").read_text()
    rows = re.findall(r"^\| `(http\S+)` \| `(\S+)` \| `(\S+)` \|$", manual, re.MULTILINE)
    assert len(rows) == 4
    assert rows == [(url, file_name(url, ".md"), document_name(url, ".html")) for url, *_ in rows]
