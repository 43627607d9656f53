"""What highlighters, typesetters and themes write keeps its meaning in the text and in the Markdown."""

import pytest

from tests.summary.samples import SITE, paths, record, response

CODE = "if lit:\n    trim()\n\nrest()"
LINES = CODE.split("\n")


def read(html, **options):
    found = record(f"<!doctype html><body>{html}", markdown=True, select="body", **options)
    return found.text, found.markdown


def each_line(form, between=""):
    return between.join(form.format(n=number, line=line) for number, line in enumerate(LINES, 1))


HIGHLIGHTED = {
    "sphinx": f'<div class="highlight-python3 notranslate"><div class="highlight"><pre><span></span>{CODE}\n',
    "pygments table": '<div class="highlight-python notranslate"><table class="highlighttable"><tr>'
    '<td class="linenos"><div><pre>1\n2\n3\n4</pre></div><td class="code"><div>'
    f"<pre>{CODE}\n</pre></div></table>",
    "pygments spans": '<pre class="code python literal-block">'
    + each_line('<span class="linenos"> {n}</span>{line}\n'),
    "unnamed gutter": f'<table><tr><td><pre>1\n2\n3\n4</pre><td><pre lang="python">{CODE}</pre></table>',
    "prism": f'<pre class="line-numbers language-python"><code>{CODE}<span class="line-numbers-rows"><span>',
    "docusaurus": '<pre class="prism-code language-python"><code>'
    + each_line('<span class="token-line">{line}<br></span>'),
    "highlight.js": f'<pre><code class="hljs python">{CODE}</code></pre>',
    "highlight.js table": '<pre><code class="hljs language-python"><table class="hljs-ln">'
    + each_line('<tr><td class="hljs-ln-numbers"><div></div></td><td class="hljs-ln-code">{line}</td></tr>'),
    "rouge": '<div class="language-python highlighter-rouge"><pre class="highlight"><code><table><tbody><tr>'
    '<td class="rouge-gutter gl"><pre class="lineno">1\n2\n3\n4\n</pre></td>'
    f'<td class="rouge-code"><pre>{CODE}\n'
    "</pre></td></tr></tbody></table></code></pre></div>",
    "chroma table": '<table class="lntable"><tr><td class="lntd"><pre><code>'
    + each_line('<span class="lnt">{n}\n</span>')
    + '</code></pre></td>\n<td class="lntd"><pre>'
    f'<code data-lang="python">{CODE}</code></pre></td></tr></table>',
    "chroma spans": '<pre class="chroma"><code data-lang="python">'
    + each_line('<span class="line"><span class="ln">{n}</span><span class="cl">{line}\n</span></span>'),
    "chroma without classes": '<pre><code class="language-python">'
    + each_line('<span><span style="user-select:none">{n}</span><span>{line}\n</span></span>'),
    "shiki": '<pre class="shiki" data-language="python"><code>'
    + each_line('<span class="line">{line}</span>'),
    "vitepress": '<div class="language-python line-numbers-mode"><pre class="shiki"><code>'
    + each_line('<span class="line">{line}</span>', "\n")
    + '</code></pre><div class="line-numbers-wrapper">'
    + each_line("<span>{n}</span><br>"),
    "expressive code": '<pre data-language="python"><code>'
    + each_line('<div class="ec-line"><div class="gutter">{n}</div><div class="code">{line}</div></div>'),
    "github": f'<div class="highlight highlight-source-python"><pre>{CODE}</pre></div>',
    "gist": '<table class="highlight" data-tagsearch-lang="Python">\n'
    + each_line(' <tr>\n <td class="blob-num"></td>\n <td class="blob-code">{line}</td>\n </tr>\n'),
    "syntaxhighlighter": '<div class="syntaxhighlighter python"><table><tr><td class="gutter">'
    + each_line('<div class="line">{n}</div>')
    + '<td class="code"><div class="container">'
    + each_line('<div class="line"><code>{line}</code></div>', "\n"),
    "hexo": '<figure class="highlight python"><table><tr><td class="gutter"><pre>'
    + each_line('<span class="line">{n}</span><br>')
    + '</pre><td class="code"><pre>'
    + each_line('<span class="line">{line}</span><br>'),
    "prettify": '<pre class="prettyprint lang-python"><ol class="linenums">' + each_line("<li>{line}</li>"),
    "pandoc": f'<pre class="sourceCode python"><code class="sourceCode python">{CODE}',
    "brush": f'<pre class="brush: python; gutter: true">{CODE}',
    "generated classes": '<pre lang="python">' + each_line('<span class="css-1x">{n}</span>{line}\n'),
    "numbers beside": f'<div>{each_line("<span>{n}</span>")}</div><div><pre lang="python">{CODE}</pre></div>',
    "twoslash": '<pre><div class="language-id">python</div>' + each_line('<div class="line">{line}</div>'),
    "linked numbers": '<pre lang="python">' + each_line('<a href="#L{n}">{n}</a>{line}\n'),
}


@pytest.mark.parametrize("name", HIGHLIGHTED)
def test_code_has_its_lines_and_language_and_no_line_numbers(name):
    assert read(HIGHLIGHTED[name]) == (CODE, f"```python\n{CODE}\n```")


@pytest.mark.parametrize(
    "html",
    [
        '<div class="highlight-box"><pre>1 <span class="mi">2</span></pre></div>',
        '<div class="language-de"><p></p><pre lang="de">1 2</pre></div>',
        '<pre class="language-```">1 2</pre>',
        '<div class="highlight-default notranslate"><pre>1 2</pre></div>',
    ],
)
def test_other_classes_name_no_language_and_other_numbers_stay(html):
    assert read(html)[1] == "```\n1 2\n```"


def test_output_that_counts_its_lines_keeps_the_numbers():
    assert read("<pre><i>1</i> oil\n<i>2</i> gas</pre>")[0] == "1 oil\n2 gas"


def test_a_column_of_line_numbers_beside_prose_is_data():
    html = '<table><tr><td class="line-number">1<td>Harbour<tr><td class="line-number">2<td>Zoo</table>'
    assert read(html)[1] == "| 1 | Harbour |\n| --- | --- |\n| 2 | Zoo |"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<table><tr><td><h1>Oil</h1><p>Buy<ul><li>Rape</ul></table>", "# Oil\n\nBuy\n\n- Rape"),
        ("<table role=presentation><tr><td>a<td>b<tr><td>c<td>d</table>", "a\n\nb\n\nc\n\nd"),
        ("<table><tr><td colspan=2>a<tr><td>b<td><p>c<p>d</table>", "a\n\nb\n\nc\n\nd"),
        (
            "<table><tr><td>a<td>b<tr><td>c<td><table><tr><th>k<th>v<tr><td>1<td>2</table></table>",
            "a\n\nb\n\nc\n\n| k | v |\n| --- | --- |\n| 1 | 2 |",
        ),
        ("<table><tr><th>a<th>b<tr><td>c<td><pre>d\n e</pre></table>", "a\n\nb\n\nc\n\n```\nd\n e\n```"),
        ("<table><tr><td><p>a<td><p>b<tr><td><p>c<td><p>d</table>", "| a | b |\n| --- | --- |\n| c | d |"),
        (
            "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
            "| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |",
        ),
        ("<table><tr><th>a<th>b<tr><td>c</table>", "| a | b |\n| --- | --- |\n| c |  |"),
        ("<table><tr><th colspan=9999>a<th>b<tr><td>c<td>d</table>", "a\n\nb\n\nc\n\nd"),
    ],
)
def test_only_a_grid_of_data_is_a_table(html, markdown):
    assert read(html)[1] == markdown


def test_the_head_of_a_table_is_first_and_its_foot_last():
    html = (
        "<table><tfoot><tr><td>Sum<td>4</tfoot><tbody><tr><td>Oil<td>4</tbody><thead>"
        "<tr><th>Item<th>Cost</table>"
    )
    assert read(html) == (
        "Item\nCost\nOil\n4\nSum\n4",
        "| Item | Cost |\n| --- | --- |\n| Oil | 4 |\n| Sum | 4 |",
    )


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>6</sup> and 10<sup>−3</sup>", "10^6 and 10^−3"),
        ("2<sup>n+1</sup>, x<sup>2</sup>y, e<sup>x<sup>2</sup></sup>", "2^(n+1), x^(2)y, e^(x^2)"),
        ("CO<sub>2</sub>, 101<sub>2</sub>, x<sub>i</sub>, log<sub>2</sub>8", "CO2, 101_2, x_i, log_(2)8"),
        ("the 21<sup>st</sup>, Lux<sup>®</sup>, 2<sup>e</sup>", "the 21st, Lux®, 2e"),
        ('in 1871<sup><a href="#n">4</a></sup>', "in 1871[4]"),
        ('in 1871<a href="#n"><sup>4</sup></a>', "in 1871[4]"),
        ('in 1871<sup><a href="#n">[4]</a></sup>', "in 1871[4]"),
        ('in 1871<a href="#n" role="doc-noteref">4</a>', "in 1871[4]"),
        ('<a href="#area">5 m<sup>2</sup></a>', "5 m^2"),
        ("<ruby>灯<rp>(</rp><rt>とう</rt><rp>)</rp>\n 台<rt>だい</rt></ruby>へ", "灯台へ"),
        ("<ruby><rb>灯<rt>とう<rb>台<rt>だい</ruby>へ", "灯台へ"),
        (
            '<del>9</del> <s>8</s> <span style="text-decoration: line-through">7</span> 6<s></s>',
            "~~9~~ ~~8~~ ~~7~~ 6",
        ),
    ],
)
def test_marks_within_a_line_keep_their_meaning(html, text):
    found, markdown = read(html)
    assert found == text
    if "<a" not in html:
        assert markdown.replace("\\", "") == text


def test_a_note_mark_stays_a_link():
    assert read('1871<sup><a href="#n">4</a></sup>')[1] == f"1871[\\[4\\]]({SITE}/docs/page.html#n)"


SQUARE = "<msup><mi>r</mi><mn>2</mn></msup>"
ANNOTATED = (
    "<math>"
    f'<semantics>{SQUARE}<annotation encoding="application/x-tex">r^{{2}}</annotation></semantics></math>'
)


@pytest.mark.parametrize(
    "html",
    [
        f"<math>{SQUARE}</math>",
        ANNOTATED,
        f'<span class="katex"><span class="katex-mathml">{ANNOTATED}</span>'
        '<span class="katex-html">r2</span></span>',
        "<mjx-container><svg><text>r2</text></svg><mjx-assistive-mml>"
        f"<math>{SQUARE}</math></mjx-assistive-mml></mjx-container>",
        '<span class="MathJax_Preview">r2</span><span class="MathJax"><nobr>r2</nobr>'
        f"<math>{SQUARE}</math></span>"
        '<script type="math/tex">r^{2}</script>',
        '<span class="mwe-math-element"><span style="display: none">'
        rf'<math alttext="{{\displaystyle r^{{2}}}}">{SQUARE}</math></span>'
        r'<img src="/r.svg" alt="r^2"></span>',
    ],
)
def test_a_formula_comes_once_and_as_tex_in_markdown(html):
    assert read(f"<p>Take {html} here.") == ("Take r^2 here.", "Take $r^{2}$ here.")


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            r'a<script type="math/tex; mode=display">x_1 % why' "\n" r"+ \pi</script>b",
            "a\n\n$$x_1 + \\pi$$\n\nb",
        ),
        (r'<img class="latex" src="/x.png" alt="x_1">', "$x_1$"),
        (
            r'<span class="math">\(x_1\)</span>, <b>so</b> \[y_2\] <code>\(z\)</code>',
            r"$x_1$, **so** $$y_2$$ `\(z\)`",
        ),
        ('<script src="/mathjax.js"></script>$x_1$ costs $5 or $6_', r"$x_1$ costs $5 or $6\_"),
        (r"$x_1$ on a page without formulas", r"$x\_1$ on a page without formulas"),
        ('<math alttext="a<b [c](d)"></math>', "$a< b [c] (d)$"),
        (
            "<math><mfrac><mrow><mi>α</mi><mo>+</mo><mn>1</mn></mrow><msqrt><mi>x</mi>"
            "</msqrt></mfrac></math>",
            r"$\frac{\alpha +1}{\sqrt{x}}$",
        ),
    ],
)
def test_tex_is_written_unescaped_between_dollars(html, markdown):
    assert read(html)[1] == markdown


TABS = {
    "aria": "<div role=tablist><button role=tab aria-controls=a>Oil</button>"
    "<button role=tab id=t>Gas</button></div>"
    "<div role=tabpanel id=a>Pour</div><div role=tabpanel aria-labelledby=t hidden>Open</div>",
    "in order": "<ul role=tablist><li role=tab>Oil<li role=tab>Gas</ul>"
    "<div><div role=tabpanel>Pour</div><div role=tabpanel hidden>Open</div></div>",
    "bootstrap": '<ul class="nav nav-tabs"><li><a data-toggle="tab" href="#a">Oil</a><li>'
    '<a data-toggle="tab" href="#b">Gas</a></ul>'
    '<div class="tab-pane" id=a>Pour</div><div class="tab-pane" id=b style="display:none">Open</div>',
    "radio": '<input type=radio><input type=radio><div class="tabbed-labels">'
    "<label>Oil</label><label>Gas</label></div>"
    "<div><div>Pour</div><div>Open</div></div>",
}


@pytest.mark.parametrize("name", TABS)
def test_each_tab_opens_with_its_label(name):
    html = f"<h1>Fuel</h1>{TABS[name]}"
    found = record(html, markdown=True)
    assert read(html) == (found.text, found.markdown)
    assert found.text == "Fuel\nOil\nPour\nGas\nOpen"
    assert found.markdown == "# Fuel\n\n**Oil**\n\nPour\n\n**Gas**\n\nOpen"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        (
            '<div class="admonition warning"><p class="admonition-title">Warning<p>Hot</div>',
            "> Warning\n>\n> Hot",
        ),
        ('<div class="admonition danger"><p>Glass<p>Hot</div>', "> **Danger**\n>\n> Glass\n>\n> Hot"),
        (
            '<aside class="callout callout-tip"><div class="callout-tip-body">Hot</div></aside>',
            "> **Tip**\n>\n> Hot",
        ),
        ('<div class="tip"><h3>Tip</h3>Hot</div>', "### Tip\n\nHot"),
        ('<div class="note">Hot</div>', "> **Note**\n>\n> Hot"),
        ('<div class="product-info release-note">Hot</div>', "Hot"),
    ],
)
def test_an_admonition_is_a_quotation_that_names_its_kind(html, markdown):
    assert read(html)[1] == markdown


def test_a_box_beside_a_paragraph_is_on_its_line():
    html = "<ul><li><label><input type=checkbox></label><div><p>Trim</p></div></ul>"
    assert read(html) == ("[ ] Trim", "- [ ] Trim")


def test_a_task_list_keeps_its_boxes():
    html = (
        "<ul><li><input type=checkbox checked> Trim<li><p><label><input type=checkbox>"
        "<i></i>Fill</label></ul>"
    )
    assert read(html) == ("[x] Trim\n[ ] Fill", "- [x] Trim\n- [ ] Fill")


@pytest.mark.parametrize(
    "html",
    [
        '<img alt=Lamp src="data:image/gif;base64,AAAA" data-src="/lamp.jpg">',
        '<img alt=Lamp src="/grey.gif" data-lazy-src="/lamp.jpg">',
        '<img alt=Lamp data-srcset="/small.jpg 100w, /lamp.jpg 900w">',
        '<img alt=Lamp src="/lamp.jpg" srcset="/double.jpg 2x" data-lazy="true">',
        '<picture><source srcset="/lamp.jpg"><img alt=Lamp src="/blank.gif"></picture>',
        '<img alt=Lamp src="data:,"><noscript><img alt=Lamp src="/lamp.jpg"></noscript>',
    ],
)
def test_a_picture_that_loads_late_has_its_real_url(html):
    assert read(f"<p>See</p>{html}")[1] == f"See\n\n![Lamp]({SITE}/lamp.jpg)"


def test_a_shadow_root_is_read_with_its_slots_filled():
    found = record(
        '<x-card>Lit <b slot="when">at dusk</b><i slot="none">Unseen</i><template shadowrootmode="open">'
        '<h2><slot name="when">Never</slot></h2><x-in><template shadowrootmode="closed">'
        "<p><slot></slot>daily</p>"
        '</template><slot></slot></x-in><slot name="who"><a href="/ann">by Ann</a></slot>'
        "<template><p>Inert</p></template></template></x-card>"
    )
    assert (found.text, paths(found.links)) == ("at dusk\nLit daily\nby Ann", ["/ann"])


def test_characters_that_xml_forbids_fail_nothing():
    bad = "&#1;&#xFFFE;\f"
    html = (
        f"<pre>{bad}a<br></pre>1<sup>{bad}2<b></b>{bad}</sup>"
        f"<ruby>{bad}<rt>b</rt>{bad}</ruby><div class=note>{bad}c</div>"
        f'<math alttext="{bad}d"><mi>{bad}</mi></math><p class="math">{bad}\\(e\\){bad}</p>'
        f"<p>{bad}<template shadowrootmode=open>f<slot></slot></template>{bad}"
    )
    assert all(letter in read(html)[1] for letter in "acdef")


@pytest.mark.parametrize(
    ("html", "stated", "lang"),
    [("<p>Far", "pt-BR", "pt-BR"), ("<html lang=es><p>Far", "pt", "es"), ("<p>Far", "pt, es", None)],
)
def test_content_language_counts_if_the_page_names_none(html, stated, lang):
    assert record(response(html, content_language=stated)).lang == lang


@pytest.mark.parametrize(
    "html",
    [
        '<table><tr><th colspan="2">a.py<tr><td class="linenos"><pre>1\n2</pre>'
        '<td class="code"><pre>a\n  b</pre></table>',
        "<dl><dt>a.py<dd><code>a<br>&nbsp; b</code></dl>",
        '<p>a.py</p><a href="/a.py"><pre>a\n  b</pre></a>',
    ],
)
def test_code_under_a_title_or_in_a_link_is_a_block(html):
    assert read(html) == ("a.py\na\n  b", "a.py\n\n```\na\n  b\n```")


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("3<sup>1</sup>/<sub>2</sub> cups", "3 1/2 cups"),
        ("$12<sup>99</sup>", "$12.99"),
        ("12<sup>99</sup>", "12^99"),
    ],
)
def test_fractions_and_cents_are_no_exponents(html, text):
    assert read(html) == (text, text)


def test_a_link_that_is_only_an_icon_is_left_out():
    assert read('<p>Lamps<a href="/edit"><svg></svg></a>')[1] == "Lamps"


def test_a_figure_needs_no_description():
    assert read('<figure><img alt="" data-src="/a.png"></figure>')[1] == f"![]({SITE}/a.png)"


def test_a_note_mark_that_a_selector_picks_by_itself_stays_bare():
    html = '<p>In 1871<a class="footnote" href="#n">4</a></p>'
    assert (record(html, select="p").text, record(html, select="a").text) == ("In 1871[4]", "4")
