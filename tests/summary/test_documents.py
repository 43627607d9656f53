import sys
from io import BytesIO
from zipfile import ZipFile

import pytest

from eros import summary
from eros.summary import kinds
from tests.summary.samples import SITE, paths, record, response

TEXT = "The keeper trims the lamp"
LINK = f"{SITE}/tides"
DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
TITLE = "<dc:title>Lamp &amp; oil</dc:title>"


def zipped(members):
    with ZipFile(data := BytesIO(), "w") as package:
        for name, text in members.items():
            package.writestr(name, text)
    return data.getvalue()


def pdf(title="Lamp & oil", lines=(TEXT,), catalog=""):
    stream = "BT /F 12 Tf 15 TL 50 700 Td " + " T* ".join(f"({line}) Tj" for line in lines) + " ET"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        f"/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI({LINK})>>>>]>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        f"<</Title({title})>>",
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R/Info 5 0 R>>\n%%EOF".encode()


def docx():
    schemas = "http://schemas.openxmlformats.org"
    related = f"{schemas}/officeDocument/2006/relationships"

    def relationship(kind, target):
        return f"""<Relationships xmlns="{schemas}/package/2006/relationships">
            <Relationship Id="r" Type="{related}/{kind}" {target}/></Relationships>"""

    return zipped(
        {
            "[Content_Types].xml": f"""<Types xmlns="{schemas}/package/2006/content-types">
                <Override PartName="/word/document.xml" ContentType="{kinds.DOCX}.main+xml"/></Types>""",
            "_rels/.rels": relationship("officeDocument", 'Target="word/document.xml"'),
            "word/_rels/document.xml.rels": relationship(
                "hyperlink", f'Target="{LINK}" TargetMode="External"'
            ),
            "word/document.xml": f"""<w:document xmlns:w="{schemas}/wordprocessingml/2006/main"
                xmlns:r="{related}"><w:body><w:p><w:hyperlink r:id="r"><w:r><w:t>{TEXT}</w:t></w:r>
                </w:hyperlink></w:p></w:body></w:document>""",
            "docProps/core.xml": f"<coreProperties {DC}>{TITLE}</coreProperties>",
        }
    )


def odt(more=""):
    names = "urn:oasis:names:tc:opendocument:xmlns"
    return zipped(
        {
            "mimetype": kinds.ODT,
            "content.xml": f"""<office:document-content xmlns:office="{names}:office:1.0"
                xmlns:text="{names}:text:1.0" xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>
                <office:text><text:p><text:a xlink:href="{LINK}">{TEXT}</text:a>{more}</text:p></office:text>
                </office:body></office:document-content>""",
            "meta.xml": f"<meta {DC}>{TITLE}</meta>",
        }
    )


def epub():
    return zipped(
        {
            "mimetype": kinds.EPUB,
            "META-INF/container.xml": """<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
                <rootfiles><rootfile full-path="book.opf"/></rootfiles></container>""",
            "book.opf": f"""<package xmlns="http://www.idpf.org/2007/opf"><metadata {DC}>{TITLE}</metadata>
                <manifest><item id="c" href="c.xhtml" media-type="{kinds.XHTML}"/></manifest>
                <spine><itemref idref="c"/></spine></package>""",
            "c.xhtml": f"""<html xmlns="http://www.w3.org/1999/xhtml"><body>
                <p><a href="{LINK}">{TEXT}</a></p></body></html>""",
        }
    )


FILES = {kinds.PDF: pdf, kinds.DOCX: docx, kinds.ODT: odt, kinds.EPUB: epub}


@pytest.mark.parametrize("is_labelled", [True, False])
@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_title_text_keywords_and_links(kind, is_labelled):
    found = record(response(FILES[kind](), kind if is_labelled else None, f"{SITE}/download"), markdown=True)
    assert (found.content_type, found.title, found.links) == (kind, "Lamp & oil", (LINK,))
    assert (found.text.splitlines()[-1], found.keywords[0]) == (TEXT, "lamp")
    assert TEXT in found.markdown


def test_a_file_without_a_title_takes_its_first_line():
    assert record(response(pdf(title=""), kinds.PDF)).title == TEXT


@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_is_skipped_with_the_reason(kind):
    digest = summary.digest(response(FILES[kind]()[:100], kind))
    assert ("cannot be read" in digest.skipped, digest.unreadable) == (True, False)


@pytest.mark.parametrize("kind", FILES)
def test_without_the_extra_the_record_says_what_to_install(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, "anydoc", None)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    source = response(FILES[kind](), kind)
    assert summary.digest(source).unreadable
    assert "pip install 'eros[documents]'" in record(source).skipped


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_text_stays_text(codec):
    text = f"=====\r\nCafé notes\r\n\r\nUse <b> & see ‘{LINK}’, or ({SITE}/a_(b))."
    found = record(response(text.encode(codec), "text/plain"))
    assert (found.title, found.text) == ("Café notes", text.replace("\r\n\r\n", "\n").replace("\r", ""))
    assert paths(found.links) == ["/tides", "/a_(b)"]


def test_markdown_is_read_as_it_renders():
    found = record(
        response(f"# The *lamp*\n\nSee [oil](oil.md) or {LINK}.\n\n## Night & day", kinds.MARKDOWN)
    )
    assert (found.title, paths(found.links)) == ("The lamp", ["/docs/oil.md", "/tides"])
    assert [heading.id for heading in found.headings] == ["the-lamp", "night--day"]


def test_front_matter_gives_the_title_and_is_not_text():
    found = record(response('---\r\nlayout: post\r\ntitle: "Lamp"\r\n---\r\nBody', kinds.MARKDOWN))
    assert (found.title, found.text) == ("Lamp", "Body")


def test_a_pdf_has_the_language_that_it_names():
    source = response(pdf(catalog="/Lang(cy-GB)"), kinds.PDF, content_language="en")
    assert record(source).lang == "cy-GB"


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (("a light-", "house"), "a lighthouse"),
        (("a LIGHT-", "HOUSE"), "a LIGHTHOUSE"),
        (("the Franco-", "German coast"), "the Franco-German coast"),
        (("a well-", "lit room"), "a well-lit room"),
        (("an out-of-", "date chart"), "an out-of-date chart"),
        (("one oil-fed lamp, two oil-", "fed lamps"), "one oil-fed lamp, two oil-fed lamps"),
    ],
)
def test_a_hyphen_that_ends_a_line_of_a_pdf_stays_if_it_belongs_to_the_word(lines, text):
    assert record(response(pdf(lines=lines), kinds.PDF)).text == text


def test_a_footnote_of_one_word_is_text():
    note = """<text:note text:id="n" text:note-class="footnote"><text:note-citation>1</text:note-citation>
        <text:note-body><text:p>Ibid.</text:p></text:note-body></text:note>"""
    found = record(response(odt(note + "(twice)"), kinds.ODT))
    assert (found.text, found.links) == (f"{TEXT}[1](twice)\n[1] Ibid.", (LINK,))


def test_markdown_keeps_its_footnotes_tasks_and_formulas():
    source = "Lit in 1871[^a] by $x_1$ for $5.\n\n- [x] Trim\n\n[^a]: Ibid.\n\n[^spare]: Unused"
    found = record(response(source, kinds.MARKDOWN), markdown=True)
    assert found.text == "Lit in 1871[a] by $x_1$ for $5.\n[x] Trim\n[a] Ibid.\n[spare] Unused"
    assert ("$x_1$" in found.markdown, "- [x] Trim" in found.markdown, found.links) == (True, True, ())
