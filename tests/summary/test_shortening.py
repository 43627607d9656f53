import pytest
from markdown_it import MarkdownIt

from eros.summary.shortening import shorten
from tests.summary.samples import record

PAGE = (
    '<h1>The lamp</h1><p>Trim <b>the <a href="/w_(1)">long <i>cotton wick</i> daily</a> at<br>dusk</b> with '
    "<code>a ` b</code> snake_case <s>or not</s></p><ol><li>one two"
    "<blockquote><pre>a = 1\n```\nb = 2</pre></blockquote></ol>"
    "<table><tr><th>big key<th>value<tr><td>a | b<td>c</table><p>The end"
)


@pytest.mark.parametrize(
    ("markdown", "words", "opening"),
    [
        ("# One two\n\nthree four", 3, "# One two\n\nthree"),
        ("![a b](http://x/c) [one two](http://x/d) three", 1, "![a b](http://x/c) [one](http://x/d)"),
        ("1. one\n2. two\n3. three", 2, "1. one\n2. two"),
        ("- ```sh\n  one two\n  ```", 1, "- ```sh\n  one\n  ```"),
        ("| one two | x |\n| --- | --- |\n| y | z |", 1, "| one | |\n| --- | --- |"),
        ("one $a_1 + b$ two", 2, "one $a_1 + b$"),
        ("灯台は海の近くにある", 2, "灯台は"),
    ],
)
def test_only_words_that_are_shown_count(markdown, words, opening):
    assert shorten(markdown, words) == opening


def test_at_any_length_the_markdown_renders_to_the_words_of_the_text():
    renderer = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for words in range(1, record(PAGE).word_count):
        found = record(PAGE, words=words, markdown=True)
        again = record(renderer.render(found.markdown + "\n\nAfter"), words=None)
        assert again.text.replace("~~", "") == found.text.replace("~~", "") + "\nAfter"


def test_without_text_the_markdown_is_whole():
    assert record(PAGE, words=0, markdown=True).markdown.endswith("The end")
