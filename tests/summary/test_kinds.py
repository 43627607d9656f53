import random

import pytest

from eros import summary
from tests.summary.samples import SITE, record, response

HTML = "<!doctype html><title>Faro</title><p>Señal"
NOISE = random.Random(1).randbytes(2000)
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE
GENERIC = "application/octet-stream"


@pytest.mark.parametrize(
    ("label", "name", "body", "kind"),
    [
        (None, "a", HTML, "text/html"),
        ("Text/HTML;;charset=UTF-8", "a", HTML, "text/html"),
        ("html", "a.php", "\ufeff<meta charset=utf-8><p>x", "text/html"),
        (GENERIC, "a", HTML.encode("utf-16"), "text/html"),
        ("text/plain", "a", HTML, "text/html"),
        ("application/pdf", "a.pdf", HTML, "text/html"),
        ("text/xml", "a", '<?xml version="1.0"?>\n<!-- c --><html xmlns="x">', "text/html"),
        ("text/html", "a", "BM is a band", "text/html"),
        ("text/html", "a", "<p>A stray \0 in an ordinary page, which is still a page", "text/html"),
        ("text/plain", "a.txt", HTML, "text/plain"),
        (None, "README", "Read me", "text/plain"),
        (GENERIC, "a.md", "<div>Logo</div>\n\n# Title", "text/markdown"),
        ("text/plain", "a.md", "# Title", "text/markdown"),
        (GENERIC, "a.key", "secret", GENERIC),
        ("text/html", "a", PNG, "image/png"),
        ("text/html", "a", NOISE, GENERIC),
        ("text/html", "a", b"%PDF-1.4\n", "application/pdf"),
        ("text/html", "a", '<?xml version="1.0"?><rss version="2.0"></rss>', "application/xml"),
        ("image/svg+xml", "a", "<svg/>", "image/svg+xml"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_the_label_is_believed_unless_it_is_missing_or_plainly_wrong(label, name, body, kind):
    assert record(response(body, label, f"{SITE}/{name}")).content_type == kind


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_page_reads_the_same_however_it_was_saved(codec):
    found = record(response(f"{HTML} del año, según él".encode(codec)))
    assert (found.title, found.text) == ("Faro", "Señal del año, según él")


@pytest.mark.parametrize(
    ("label", "name", "status", "is_wanted"),
    [
        ("text/html; charset=utf-8", "a.iso", 200, True),
        (None, "a", 200, True),
        (GENERIC, "a.md", 200, True),
        ("application/zip", "a.docx", 200, True),
        ("application/x-gzip", "sitemap.xml.gz", 200, True),
        ("text/html", "a", 403, True),
        ("text/html", "a", 404, False),
        (GENERIC, "a.iso", 200, False),
        ("application/zip", "a", 200, False),
        ("audio/mpeg", "a.html", 200, False),
    ],
)
def test_only_a_possible_document_is_worth_its_download(label, name, status, is_wanted):
    assert summary.wanted(response("", label, f"{SITE}/{name}", status)) is is_wanted


def test_a_body_that_was_let_go_has_its_stated_type_and_size():
    found = record(response("", "video/mp4", content_length="5000"))
    assert (found.skipped, found.content_type, found.size) == ("not a document: video/mp4", "video/mp4", 5000)


def test_type_t_carries_what_is_no_document():
    assert record(response(PNG, "image/png"), type="T").body == PNG


def test_only_known_endings_name_a_document():
    names = "a.HTML", "a.md", "a.php", "html", "a.html.bak"
    assert [*map(summary.type_of_file, names)] == ["text/html", "text/markdown", None, None, None]
