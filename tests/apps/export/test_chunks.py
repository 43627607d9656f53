import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from eros.apps.export.chunks import MOST_SIZE, chunks
from eros.core.errors import UsageError
from tests.summary.samples import record
from tests.support.robot import eros
from tests.support.web import page

PARSER = MarkdownIt("commonmark").enable("table")
BOTH = pytest.mark.parametrize("markdown", [False, True])


def cut(html, size=MOST_SIZE, markdown=True):
    return list(chunks(record(html, markdown=markdown, select="body"), size))


def sentence(chance):
    return " ".join(f"w{chance.randrange(5000)}" for _ in range(chance.randrange(8, 20))) + "."


def paragraphs(count, seed=0):
    chance = random.Random(seed)
    return [" ".join(sentence(chance) for _ in range(3)) for _ in range(count)]


def article(texts):
    return "<h1>Title</h1>" + "".join(f"<p>{text}</p>" for text in texts)


def blocks(chunk, kind):
    return [token for token in PARSER.parse(chunk["markdown"]) if token.type == kind]


@BOTH
def test_cuts_fall_between_paragraphs(markdown):
    texts = paragraphs(40)
    found = cut(article(texts), 1000, markdown)
    assert [line for chunk in found for line in chunk["text"].split("\n")] == ["Title", *texts]
    assert all(len(chunk["text"]) <= 1000 and chunk["path"] == ("Title",) for chunk in found)
    assert [chunk["position"] for chunk in found] == [*range(len(found))]
    for chunk in found if markdown else ():
        assert chunk["markdown"].removeprefix("# ").replace("\n\n", "\n") == chunk["text"]


@BOTH
@pytest.mark.parametrize(
    ("text", "end"), [(" ".join(paragraphs(9)), "."), ("灯台守は毎晩塔に登る。" * 200, "。")]
)
def test_a_long_paragraph_is_cut_between_sentences(markdown, text, end):
    found = cut(article([text]), 400, markdown)
    assert len(found) > 4
    assert all(chunk["text"].endswith(end) and chunk.get("markdown", end).endswith(end) for chunk in found)


@pytest.mark.parametrize("wrapper", ["", "<blockquote>", "<ul><li>One<ol><li>Two<ul><li>"])
def test_each_piece_of_code_has_its_fences(wrapper):
    code = [f"{'    ' * (n % 3)}call({n})" for n in range(200)] + ["```"]
    found = cut(f'{wrapper}<pre><code class="language-python">' + "\n".join(code), 300)
    fences = [fence for chunk in found for fence in blocks(chunk, "fence")]
    assert {fence.info for fence in fences} == {"python"}
    assert "".join(fence.content for fence in fences).splitlines() == code
    assert all(chunk["markdown"].endswith("````") for chunk in found if blocks(chunk, "fence"))


def test_each_piece_of_a_table_has_its_head_and_a_long_cell_keeps_its_column():
    rows = [f"<tr><td>row{n}<td>{'long ' * 200 if n == 30 else 'short'}" for n in range(60)]
    found = cut("<table><tr><th>Name<th>Note" + "".join(rows), 300)
    names, notes = [], []
    for chunk in found:
        cells = [token.content for token in blocks(chunk, "inline")]
        assert len(blocks(chunk, "table_open")) == 1
        assert cells[:2] == ["Name", "Note"]
        assert cells[2:]
        names += filter(None, cells[2::2])
        notes += " ".join(cells[3::2]).split()
    assert names == [f"row{n}" for n in range(60)]
    assert notes == ["short"] * 30 + ["long"] * 200 + ["short"] * 29


@BOTH
def test_a_heading_is_no_chunk_on_its_own(markdown):
    html = "<h1>Book</h1><h2>Empty</h2><h2 id=a>One</h2><p>Words.<h2>Two</h2><p>More.<h2>Last</h2>"
    assert [(chunk["path"], chunk["text"]) for chunk in cut(html, markdown=markdown)] == [
        (("Book", "One"), "Book\nEmpty\nOne\nWords."),
        (("Book", "Two"), "Two\nMore.\nLast"),
    ]
    (text,) = paragraphs(1)
    for chunk in cut(article([text]) + "<h2>Last</h2>", len(text), markdown):
        assert chunk["text"] not in ("Title", "Last")


def test_linked_headings_and_pictures_make_no_chunks_of_their_own():
    cards = '<div><a href="/a"><h2>One</h2></a></div><div><a href="/b"><h2>Two</h2></a></div>'
    pictures = '<p><img src="a.png" alt="Lamp">' * 20
    assert [chunk["text"] for chunk in cut(f"{cards}<p>Words.{pictures}", 200)] == ["One\nTwo\nWords."]


def test_a_list_of_links_is_not_cut_into_crumbs():
    found = cut("<ul>" + "".join(f'<li><a href="/{"x" * 100}">item{n}</a>' for n in range(300)), 2000)
    assert min(chunk["text"].count("item") for chunk in found) >= 4


@BOTH
def test_an_edit_leaves_the_chunks_of_a_long_section_alone(markdown):
    texts = paragraphs(120)
    before = {chunk["hash"] for chunk in cut(article(texts), 1500, markdown)}
    lost = []
    for at in range(0, 120, 6):
        edited = [*texts[:at], texts[at] + " And more", *paragraphs(1, seed=at + 1), *texts[at + 1 :]]
        lost.append(len(before - {chunk["hash"] for chunk in cut(article(edited), 1500, markdown)}))
    assert len(before) > 25
    assert max(lost) <= 3
    assert sorted(lost)[len(lost) // 2] == 1


WORDS = st.lists(
    st.sampled_from(["lamp", "Wick.", "-", "1.", "a|b", "é" * 70, "`", "```", "#", "灯"]), min_size=1
)
SHAPES = [
    *(
        "<p>{}</p>",
        "<h2>{}</h2>",
        "<h4>{}</h4>",
        "<pre>{}\n{}</pre>",
        "<ul><li>{}",
        "</ul>",
        "<blockquote>{}",
    ),
    *("<table><tr><th>{}<th>b<tr><td>c<td>{}</table>", '<a href="/x">{}</a>', '<img src="a.png" alt="{}">'),
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(SHAPES), WORDS), max_size=12), st.integers(50, 400), st.booleans())
def test_any_page_fits_its_size_and_keeps_all_its_text(parts, size, markdown):
    html = "<p>Start</p>" + "".join(shape.replace("{}", " ".join(words)) for shape, words in parts)
    whole = record(html, markdown=markdown, select="body")
    found = list(chunks(whole, size))
    assert all(max(len(chunk["text"]), len(chunk.get("markdown", ""))) <= size for chunk in found)
    assert re.sub(r"\s", "", "".join(chunk["text"] for chunk in found)) == re.sub(r"\s", "", whole.text)
    if markdown and "<img" not in html:
        assert "".join(chunk["markdown"] for chunk in found).count("é") >= whole.markdown.count("é")


async def test_the_size_is_an_option_of_chunks_alone(bench):
    await bench.crawl({"/": page("Guide", article(paragraphs(5)))}, "--markdown")
    found = eros("export", "--state", bench.location.state, "--format", "chunks", "--chunk-size", 300).json
    assert len(found) >= 5
    assert max(len(chunk["markdown"]) for chunk in found) <= 300
    with pytest.raises(UsageError, match="needs --format chunks"):
        bench.lines("jsonl", chunk_size=300)
